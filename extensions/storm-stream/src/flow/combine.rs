//! Aggregates the values of each key before they are shuffled.
//!
//! The table is emptied before each barrier, so no checkpoint has it. The engine undoes a failed call's
//! emits, and this step undoes that call's changes to the table.

use hashbrown::HashTable;
use storm_core::{Context, DynOutputs, Key, KeyHasher, StateKey, Tuple};
use storm_grouping::KeyBy;

use super::keyed::Keyed;
use super::step::{Buffer, Call, Release, Step};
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
            let (table, seeded, journal, combined, bypassed) = Default::default();
            let plan = CombinePlan { key, aggregate, step, stream, until };
            Box::new(Combine { plan, division, table, seeded, journal, combined, bypassed })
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
    /// Only if calls are undone.
    journal: Option<Journal<A::Acc>>,
    /// How many values are in the table, and how many more are to go straight through.
    combined: usize,
    bypassed: usize,
}

/// The buckets that one call has changed, each with what it had before.
struct Journal<Acc> {
    serial: u64,
    changes: Vec<(usize, Option<Acc>)>,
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

    /// Takes a value whose key and cell have no entry, or whose entry may not change any more.
    #[inline(never)]
    fn add_alone(&mut self, (key, cell): (K, D::Cell), value: T, outputs: &mut DynOutputs) {
        let acc = self.alone(value);
        let is_journal_full =
            self.journal.as_ref().is_some_and(|it| it.changes.len() >= MOST_CHANGES);
        if is_journal_full || self.table.len() >= MOST_KEYS {
            return outputs.stream(self.plan.stream).emit(D::part(key, cell, acc));
        } else if self.table.len() == self.table.capacity() {
            self.grow();
        }
        let Self { table, seeded, journal, .. } = self;
        let own = hash(seeded, &key, &cell);
        let entry = table.insert_unique(own, (key, cell, acc), |it| hash(seeded, &it.0, &it.1));
        journal.iter_mut().for_each(|journal| journal.changes.push((entry.bucket_index(), None)));
        self.combined += 1;
    }

    /// This moves the buckets that the journal names.
    #[cold]
    fn grow(&mut self) {
        let Self { table, seeded, journal, .. } = self;
        let changes = journal.as_mut().map_or(&mut [][..], |journal| &mut journal.changes);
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
        call.step = self.plan.step;
        let (cell, key) = (self.division.cell_of(&value), self.plan.key.key(&value));
        if self.bypassed > 0 {
            self.bypassed -= 1;
            let part = D::part(key.into_owned(), cell, self.alone(value));
            return outputs.stream(self.plan.stream).emit(part);
        }
        let mut has_room = true;
        if let Some(Journal { serial, changes }) = &mut self.journal {
            if std::mem::replace(serial, call.serial) != call.serial {
                changes.clear();
            }
            has_room = changes.len() < MOST_CHANGES;
        }
        let is_same = |entry: &(K, D::Cell, A::Acc)| entry.0 == *key && entry.1 == cell;
        let entry = self.table.find_entry(hash(&self.seeded, &*key, &cell), is_same);
        let Some(entry) = entry.ok().filter(|_| has_room) else {
            return self.add_alone((key.into_owned(), cell), value, outputs);
        };
        drop(key);
        let (bucket, (.., acc)) = (entry.bucket_index(), entry.into_mut());
        if let Some(journal) = &mut self.journal {
            journal.changes.push((bucket, Some(acc.clone())));
        }
        self.plan.aggregate.add(acc, value);
        self.combined += 1;
    }

    fn each_buffer(&mut self, visit: &mut dyn FnMut(&mut dyn Buffer)) {
        visit(self);
    }
}

impl<K: StateKey, T, A: Aggregate<T>, D: Division<K, T, A::Acc>> Buffer for Combine<K, T, A, D> {
    fn prepare(&mut self, ctx: &Context) {
        self.seeded.write_number(ctx.seed());
        self.journal = ctx.undoes_calls().then(|| Journal { serial: 0, changes: Vec::new() });
    }

    fn undo(&mut self, serial: u64) {
        let journal = self.journal.as_mut().filter(|journal| journal.serial == serial);
        for (bucket, former) in journal.into_iter().flat_map(|it| it.changes.drain(..).rev()) {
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
