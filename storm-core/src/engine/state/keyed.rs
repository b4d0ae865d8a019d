//! Data by key, which can be saved, restored, and put back as it was before the current call.

use std::borrow::Borrow;
use std::ops::Range;

use bytes::Bytes;

use super::content::Content;
use super::log::Log;
use super::prefetch::Pass;
use super::table::{Slot, Table};
use crate::checkpoint::lookup::{Found, owner, routing_hash};
use crate::codec::conversion::Conversion;
use crate::codec::encoder::Encoder;
use crate::codec::{self, Error, Schema, schema_of};
use crate::{Key, Tuple};

/// What state can be kept by: a [`Key`] that is a [`Tuple`] and can be compared.
#[diagnostic::on_unimplemented(
    message = "state cannot be kept by `{Self}`",
    label = "not a key of state",
    note = "for your own type, write `#[tuple(key)]` and `#[derive(PartialEq)]` on it"
)]
pub trait StateKey: Tuple + Key + PartialEq {}

#[diagnostic::do_not_recommend]
impl<K: Tuple + Key + PartialEq> StateKey for K {}

/// A journal that has grown past this, as in a call that went through every key, is freed.
const JOURNAL_KEPT: usize = 1_024;

/// A table is prefetched for the next few calls if the last few looked at it this often.
const IN_USE: usize = 16;

pub struct Keyed<K, C: Content> {
    table: Table<K, C::Data>,
    log: Log,
    content: C,
    journal: Journal<K, C>,
    last_pass: Option<Pass>,
}

/// What undoes the current call, oldest first.
struct Journal<K, C: Content> {
    is_on: bool,
    undos: Vec<Undo<C>>,
    /// The key of each. Those of earlier calls stay behind them, so that their memory is reused.
    keys: Vec<K>,
}

enum Undo<C: Content> {
    Was(Option<C::Data>),
    Change(C::Change),
}

/// Takes note of how to undo a change to a part of one key's data.
pub struct Recorder<'a, K, C: Content> {
    key: &'a K,
    content: &'a C,
    journal: &'a mut Journal<K, C>,
}

impl<K: StateKey, C: Content> Recorder<'_, K, C> {
    #[inline]
    pub fn record(&mut self, change: impl FnOnce(&C) -> C::Change) {
        self.journal.record(self.key, || Undo::Change(change(self.content)));
    }
}

impl<K: StateKey, C: Content> Journal<K, C> {
    #[inline(always)]
    fn record(&mut self, key: &K, undo: impl FnOnce() -> Undo<C>) {
        if self.is_on {
            self.push(key, undo);
        }
    }

    #[inline]
    fn push(&mut self, key: &K, undo: impl FnOnce() -> Undo<C>) {
        let next = self.undos.len();
        if matches!(self.undos.last(), Some(Undo::Was(_))) && self.keys[next - 1] == *key {
            return;
        }
        match self.keys.get_mut(next) {
            Some(spare) => spare.clone_from(key),
            None => self.keys.push(key.clone()),
        }
        self.undos.push(undo());
    }
}

impl<K: StateKey, C: Content> Keyed<K, C> {
    pub fn new(content: C) -> Self {
        let journal = Journal { is_on: false, undos: Vec::new(), keys: Vec::new() };
        Self { table: Table::default(), log: Log::default(), content, journal, last_pass: None }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &C::Data)> {
        self.table.iter().map(|(key, data)| (key, data))
    }

    #[inline(always)]
    pub fn get<Q: Key + PartialEq + ?Sized>(&self, key: &Q) -> Option<&C::Data>
    where
        K: Borrow<Q>,
    {
        self.table.find(self.table.hash(key), key).map(|slot| &self.table.entry(slot).1)
    }

    pub fn content(&self) -> &C {
        &self.content
    }

    pub fn look_up(&self, mut key: &[u8]) -> Result<Found, Error> {
        let key: K = codec::decode(&mut key)?;
        let slot = self.table.find(self.table.hash(&key), &key);
        let show = |slot| {
            let mut bytes = Vec::new();
            self.content.show(&self.table.entry(slot).1, &mut Encoder::new(&mut bytes))?;
            Ok(bytes)
        };
        let is_checkpointed = self.table.is_committed(&key, slot);
        Ok(Found { value: slot.map(show).transpose()?, is_checkpointed })
    }

    /// Decides which passes of [`prefetch`](Self::prefetch) are worth their cost for the next few calls.
    /// Returns the last.
    #[inline]
    pub fn plan_prefetch(&mut self) -> Option<Pass> {
        self.last_pass = self.useful_pass().filter(|_| self.table.lookups.take() >= IN_USE);
        self.last_pass
    }

    #[inline(always)]
    fn useful_pass(&self) -> Option<Pass> {
        let pass = if C::IS_INCREMENTAL { Pass::Contents } else { Pass::Entries };
        self.table.is_large(C::IS_INCREMENTAL).then_some(pass)
    }

    #[inline(always)]
    pub fn prefetch(&self, key: &K, pass: Pass) {
        if self.last_pass >= Some(pass) {
            self.fetch(key, pass);
        }
    }

    /// Makes the passes over these keys, whether or not it has been in use.
    pub fn prefetch_all(&self, keys: &[K]) {
        for pass in [Pass::Entries, Pass::Contents] {
            if self.useful_pass() >= Some(pass) {
                keys.iter().for_each(|key| self.fetch(key, pass));
            }
        }
    }

    #[inline(always)]
    fn fetch(&self, key: &K, pass: Pass) {
        match pass {
            Pass::Entries => self.table.prefetch(key),
            Pass::Contents if C::IS_INCREMENTAL => {
                // A lookup that counted would keep the table in use for ever.
                let lookups = self.table.lookups.get();
                self.get(key).map(C::prefetch);
                self.table.lookups.set(lookups);
            }
            Pass::Contents => {}
        }
    }

    /// For any change to the key's data, if it has some.
    #[inline(always)]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut C::Data> {
        let slot = self.table.find(self.table.hash(key), key)?;
        Some(self.edit_at(slot, key))
    }

    /// For any change to the key's data.
    #[inline(always)]
    pub fn edit(&mut self, key: &K, create: impl FnOnce() -> C::Data) -> &mut C::Data {
        let hash = self.table.hash(key);
        match self.table.find(hash, key) {
            Some(slot) => self.edit_at(slot, key),
            None => {
                let slot = self.insert(hash, key, create());
                self.table.touch(slot)
            }
        }
    }

    /// For changes that are recorded one by one, and so need no copy of the whole.
    #[inline]
    pub fn patch<'a>(&'a mut self, key: &'a K) -> (&'a mut C::Data, Recorder<'a, K, C>)
    where
        C::Data: Default,
    {
        let hash = self.table.hash(key);
        let slot = self.table.find(hash, key);
        let slot = slot.unwrap_or_else(|| self.insert(hash, key, C::Data::default()));
        let Self { table, content, journal, .. } = self;
        (table.touch(slot), Recorder { key, content, journal })
    }

    #[inline]
    pub fn set(&mut self, key: &K, data: C::Data) {
        let hash = self.table.hash(key);
        match self.table.find(hash, key) {
            Some(slot) => {
                let former = std::mem::replace(self.table.touch(slot), data);
                self.journal.record(key, || Undo::Was(Some(former)));
            }
            None => _ = self.insert(hash, key, data),
        }
    }

    pub fn take(&mut self, key: &K) -> Option<C::Data> {
        let slot = self.table.find(self.table.hash(key), key)?;
        self.journal.record(key, || Undo::Was(Some(self.content.copy(&self.table.entry(slot).1))));
        Some(self.table.remove(slot))
    }

    pub fn remove(&mut self, key: &K) {
        if let Some(slot) = self.table.find(self.table.hash(key), key) {
            let former = self.table.remove(slot);
            self.journal.record(key, || Undo::Was(Some(former)));
        }
    }

    #[inline(always)]
    fn edit_at(&mut self, slot: Slot, key: &K) -> &mut C::Data {
        let data = self.table.touch(slot);
        self.journal.record(key, || Undo::Was(Some(self.content.copy(data))));
        data
    }

    #[inline(never)]
    fn insert(&mut self, hash: u64, key: &K, data: C::Data) -> Slot {
        self.journal.record(key, || Undo::Was(None));
        self.table.insert(hash, key.clone(), data)
    }

    /// The changes so far stand.
    #[inline(always)]
    pub fn keep_changes(&mut self) {
        self.journal.undos.clear();
    }
}

/// Which task is being restored.
#[derive(Clone, Copy)]
pub struct Heir {
    pub index: usize,
    pub count: usize,
    /// The same at each restore from one store, so that a part's entries come in their tables' order.
    pub seed: u64,
    /// Whether every task has every key.
    pub is_shared: bool,
}

impl Heir {
    fn owns<K: StateKey>(self, key: &K) -> bool {
        owner(routing_hash(key), self.count) == self.index
    }
}

/// A [`Keyed`] of any types.
pub trait AnyKeyed {
    fn schemas(&self) -> Vec<Schema>;
    /// Starts from the `inherited` ones of the former tasks' logs.
    fn restore(
        &mut self,
        logs: &[Vec<Bytes>],
        inherited: Range<usize>,
        heir: Heir,
        conversion: Option<&Conversion>,
    ) -> Result<(), Error>;
    /// Does a slice of the work. With the last, returns how many parts to keep, and the next part.
    fn save(&mut self) -> Result<Option<(usize, Vec<Bytes>)>, Error>;
    fn saved_parts(&self) -> usize;
    /// The checkpoint that it last saved for is complete.
    fn commit(&mut self);
    /// How many entries it has, and how many have changed or gone since it was saved.
    fn census(&self) -> [usize; 2];
    fn set_journaling(&mut self, is_on: bool);
    fn undo(&mut self);
}

impl<K: StateKey, C: Content> AnyKeyed for Keyed<K, C> {
    fn schemas(&self) -> Vec<Schema> {
        [schema_of::<K>()].into_iter().chain(self.content.schemas()).collect()
    }

    fn restore(
        &mut self,
        logs: &[Vec<Bytes>],
        inherited: Range<usize>,
        heir: Heir,
        conversion: Option<&Conversion>,
    ) -> Result<(), Error> {
        let (former, logs) = (logs.len(), &logs[inherited]);
        let takes_all = heir.is_shared || former == heir.count;
        let most = logs.iter().try_fold(0, |most, log| Ok(Log::entries_in(log)?.max(most)))?;
        let expected = if takes_all { most } else { most * former / heir.count };
        (self.table, self.log) = (Table::new(heir.seed, expected), Log::default());
        let mut records = 0;
        for part in logs.iter().flatten() {
            let is_wanted = |key: &K| takes_all || heir.owns(key);
            records += Log::replay(part, &mut self.table, (&self.content, conversion), is_wanted)?;
        }
        // A log has one schema, so a converted table is written anew.
        if let ([log], true, None) = (logs, former == heir.count, conversion) {
            self.log = Log::resume(&mut self.table, log, records);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<Option<(usize, Vec<Bytes>)>, Error> {
        self.log.save(&mut self.table, &self.content)
    }

    fn saved_parts(&self) -> usize {
        self.log.len()
    }

    fn commit(&mut self) {
        self.table.commit();
    }

    fn census(&self) -> [usize; 2] {
        [self.len(), self.table.unsaved()]
    }

    fn set_journaling(&mut self, is_on: bool) {
        let journal = &mut self.journal;
        journal.is_on = is_on;
        journal.undos.clear();
        if journal.keys.len() > JOURNAL_KEPT {
            (journal.undos, journal.keys) = Default::default();
        }
    }

    fn undo(&mut self) {
        let Self { table, journal: Journal { undos, keys, .. }, .. } = self;
        while let Some(undo) = undos.pop() {
            let key = &keys[undos.len()];
            let hash = table.hash(key);
            match (undo, table.find(hash, key)) {
                (Undo::Change(change), slot) => {
                    C::undo(table.touch(slot.expect("later changes have been undone")), change);
                }
                (Undo::Was(former), slot) => {
                    // As a new entry, it is saved whole.
                    slot.map(|slot| table.remove(slot));
                    former.map(|data| table.insert(hash, key.clone(), data));
                }
            }
        }
    }
}
