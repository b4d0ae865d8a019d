//! Aggregates the values of each key before they are shuffled.
//!
//! The table is emptied before each barrier, so no checkpoint has it. The engine undoes a failed call's
//! emits, and this step undoes that call's changes to the table.

use hashbrown::HashTable;
use storm_core::{Context, DynOutputs, Key, KeyHasher, StateKey, Tuple};
use storm_grouping::KeyBy;

use super::keyed::Keyed;
use super::step::{Buffer, Call, MOST_GATHERED, Release, Step};
use super::stream::Stream;
use super::wire::Wire;
use crate::aggregate::Aggregate;

/// These bound its memory. A value that would pass either goes straight through.
const MOST_KEYS: usize = 100_000;
const MOST_CHANGES: usize = 1 << 14;
/// Fewer values than this say nothing about how often keys repeat.
const SAMPLE: usize = 1_024;
/// When keys hardly repeat, so many times as many values go straight through before it tries again.
const BYPASSED: usize = 64;

/// Which of a key's values may be combined, and what is emitted for them.
pub(super) trait Division<K, T, Acc>: Clone + Send + 'static {
    type Cell: Key + Copy + PartialEq + Send;
    type Part: Tuple;

    fn cell_of(&mut self, value: &T) -> Self::Cell;
    fn part(key: K, cell: Self::Cell, acc: Acc) -> Self::Part;
}

impl<K: StateKey, T: 'static> Keyed<K, T> {
    /// It keeps what it has combined until there is a release of at least this kind.
    #[track_caller]
    pub(super) fn combine<A: Aggregate<T>, D: Division<K, T, A::Acc>>(
        self,
        name: &str,
        (aggregate, division): (A, D),
        until: Release,
    ) -> Stream<D::Part> {
        let (flow, key) = (self.flow(), self.key);
        let (group, port, step) = self.stream.begin_step(&format!("combine {name}"));
        let (parts, stream) = group.add_stream(&mut flow.plan().builder);
        port.attach(Box::new(move || {
            let (key, aggregate, division) = (key.clone(), aggregate.clone(), division.clone());
            let (table, seeded, serial, growths, journal, combined, bypassed) = Default::default();
            let plan = CombinePlan { key, aggregate, step, stream, until };
            Box::new(Combine {
                plan,
                division,
                table,
                seeded,
                serial,
                growths,
                journal,
                combined,
                bypassed,
            })
        }));
        Stream::on_wire(&flow, Wire::new(group.label, vec![parts]))
    }
}

struct CombinePlan<K, T, A> {
    key: KeyBy<T, K>,
    aggregate: A,
    step: usize,
    stream: usize,
    until: Release,
}

struct Combine<K, T, A: Aggregate<T>, D: Division<K, T, A::Acc>> {
    plan: CombinePlan<K, T, A>,
    division: D,
    table: HashTable<(K, D::Cell, A::Acc)>,
    seeded: KeyHasher,
    /// The latest call that has given it a value.
    serial: u64,
    /// Counts the times that its buckets have moved.
    growths: usize,
    /// If calls are undone: the buckets that the latest has changed, each with what it had before.
    journal: Option<Vec<(usize, Option<A::Acc>)>>,
    /// How many values are in the table, and how many more are to go straight through.
    combined: usize,
    bypassed: usize,
}

#[inline(always)]
fn hash(seeded: &KeyHasher, key: &impl Key, cell: &impl Key) -> u64 {
    let mut hasher = seeded.clone();
    key.write_key(&mut hasher);
    cell.write_key(&mut hasher);
    hasher.finish()
}

impl<K: StateKey, T: 'static, A: Aggregate<T>, D: Division<K, T, A::Acc>> Combine<K, T, A, D> {
    #[inline(always)]
    fn alone(&self, value: T) -> A::Acc {
        let mut acc = self.plan.aggregate.start();
        self.plan.aggregate.add(&mut acc, value);
        acc
    }

    #[inline(always)]
    fn enter(&mut self, call: &mut Call) {
        call.step = self.plan.step;
        if std::mem::replace(&mut self.serial, call.serial) != call.serial {
            self.journal.iter_mut().for_each(Vec::clear);
        }
    }

    #[inline(always)]
    fn has_room(&self) -> bool {
        self.journal.as_ref().is_none_or(|journal| journal.len() < MOST_CHANGES)
    }

    #[inline(always)]
    fn find(&self, key: &K, cell: D::Cell) -> Option<usize> {
        let buckets = self.table.iter_hash_buckets(hash(&self.seeded, key, &cell));
        buckets.into_iter().find(
            #[inline(always)]
            |&at| self.table.get_bucket(at).is_some_and(|it| it.0 == *key && it.1 == cell),
        )
    }

    #[inline(never)]
    fn add(&mut self, value: T, outputs: &mut DynOutputs) {
        let cell = self.division.cell_of(&value);
        let may_change = self.bypassed == 0 && self.has_room();
        match may_change.then(|| self.find(&self.plan.key.key(&value), cell)).flatten() {
            Some(bucket) => self.add_at(bucket, value),
            None => self.add_alone(cell, value, outputs),
        }
    }

    #[inline(always)]
    fn add_at(&mut self, bucket: usize, value: T) {
        let (.., acc) = self.table.get_bucket_mut(bucket).expect("it was found");
        if let Some(journal) = &mut self.journal {
            journal.push((bucket, Some(acc.clone())));
        }
        self.plan.aggregate.add(acc, value);
        self.combined += 1;
    }

    /// Takes a value whose key and cell have no entry, or whose entry may not change.
    #[inline(never)]
    fn add_alone(&mut self, cell: D::Cell, value: T, outputs: &mut DynOutputs) {
        let key = self.plan.key.key(&value).into_owned();
        let acc = self.alone(value);
        if self.bypassed > 0 || !self.has_room() || self.table.len() >= MOST_KEYS {
            self.bypassed = self.bypassed.saturating_sub(1);
            return outputs.stream(self.plan.stream).emit(D::part(key, cell, acc));
        } else if self.table.len() == self.table.capacity() {
            self.grow();
        }
        let Self { table, seeded, journal, .. } = self;
        let own = hash(seeded, &key, &cell);
        let entry = table.insert_unique(own, (key, cell, acc), |it| hash(seeded, &it.0, &it.1));
        journal.iter_mut().for_each(|journal| journal.push((entry.bucket_index(), None)));
        self.combined += 1;
    }

    /// This moves the buckets that the journal names.
    #[cold]
    fn grow(&mut self) {
        self.growths += 1;
        let Self { table, seeded, journal, .. } = self;
        let changes = journal.as_deref_mut().unwrap_or_default();
        let changed = changes.iter().filter_map(|(bucket, _)| table.get_bucket(*bucket));
        let keys: Vec<_> = changed.map(|(key, cell, _)| (key.clone(), *cell)).collect();
        table.reserve(1, |it| hash(seeded, &it.0, &it.1));
        for ((bucket, _), (key, cell)) in changes.iter_mut().zip(keys) {
            let is_same = |it: &(K, D::Cell, A::Acc)| it.0 == key && it.1 == cell;
            *bucket =
                table.find_bucket_index(hash(seeded, &key, &cell), is_same).expect("it has moved");
        }
    }
}

impl<K: StateKey, T: 'static, A: Aggregate<T>, D: Division<K, T, A::Acc>> Step<T>
    for Combine<K, T, A, D>
{
    fn push(&mut self, value: T, outputs: &mut DynOutputs, call: &mut Call) {
        self.enter(call);
        self.add(value, outputs);
    }

    fn takes_lists(&self) -> bool {
        true
    }

    /// Each stage goes through all the values, so that their misses of the cache overlap. That makes
    /// word count 40% faster.
    fn push_list(&mut self, values: &mut Vec<T>, outputs: &mut DynOutputs, call: &mut Call) {
        self.enter(call);
        let (mut buckets, growths) = ([None; MOST_GATHERED], self.growths);
        for ((key, value), bucket) in
            self.plan.key.keys(values).iter().zip(&*values).zip(&mut buckets)
        {
            let cell = self.division.cell_of(value);
            *bucket = self.find(key, cell).map(|bucket| bucket as u32);
        }
        for (value, bucket) in values.drain(..).zip(&buckets) {
            match bucket.filter(|_| self.growths == growths && self.has_room()) {
                Some(bucket) => self.add_at(bucket as usize, value),
                None => self.add(value, outputs),
            }
        }
    }

    fn each_buffer(&mut self, visit: &mut dyn FnMut(&mut dyn Buffer)) {
        visit(self);
    }
}

impl<K: StateKey, T: 'static, A: Aggregate<T>, D: Division<K, T, A::Acc>> Buffer
    for Combine<K, T, A, D>
{
    fn prepare(&mut self, ctx: &Context) {
        ctx.refuse_requests();
        self.seeded.write_number(ctx.seed());
        self.journal = ctx.undoes_calls().then(Vec::new);
    }

    fn undo(&mut self, serial: u64) {
        let journal = self.journal.as_mut().filter(|_| self.serial == serial);
        for (bucket, former) in journal.into_iter().flat_map(|it| it.drain(..).rev()) {
            let Ok(entry) = self.table.get_bucket_entry(bucket) else { continue };
            match former {
                Some(acc) => entry.into_mut().2 = acc,
                None => drop(entry.remove()),
            }
        }
    }

    fn release(&mut self, release: Release, outputs: &mut DynOutputs) {
        let keys = self.table.len();
        if keys == 0 || (release < self.plan.until && keys < MOST_KEYS) {
            return;
        }
        let combined = std::mem::take(&mut self.combined);
        if combined >= SAMPLE && keys * 3 > combined * 2 {
            self.bypassed = combined * BYPASSED;
        }
        let (out, seeded) = (outputs.stream(self.plan.stream), &self.seeded);
        self.table.drain().for_each(|(key, cell, acc)| out.emit(D::part(key, cell, acc)));
        // Draining costs as much as the table has room for.
        self.table.shrink_to(8 * keys.max(SAMPLE), |it| hash(seeded, &it.0, &it.1));
    }
}
