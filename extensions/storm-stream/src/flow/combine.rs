//! Aggregates the values of each key before they are shuffled.
//!
//! It holds them only until the task next sends its output, so no checkpoint or watermark sees it. The
//! engine undoes a failed call's emits, but not this step's table. So a value waits in a list until a
//! later call begins, and a call never emits what an earlier one added.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use storm_core::{DynOutputs, KeyHasher, StateKey};

use super::step::{Buffer, Call, Step};
use crate::aggregate::Aggregate;

/// The list goes into the table once it is this long, and so stays in cache.
const LISTED: usize = 256;
/// What one call adds beyond this is emitted, so that memory is bounded.
const MOST_LISTED: usize = 1 << 14;
/// Fewer values than this say nothing about how often keys repeat.
const SAMPLE: usize = 1_024;
/// When keys hardly repeat, so many times as many values go straight through before it tries again.
const BYPASSED: usize = 64;

pub(super) struct Combine<K, V, A: Aggregate<V>, F> {
    split: F,
    aggregate: A,
    step: usize,
    stream: usize,
    /// With each key's hash.
    listed: Vec<(u64, K, V)>,
    /// The last call that listed any, and how long the list was before it.
    last_call: (u64, usize),
    table: HashTable<(u64, K, A::Acc)>,
    /// How many values have left the list, and how many of those are in the table. A panic parts them.
    taken: usize,
    combined: usize,
    bypassed: usize,
}

impl<K: StateKey, V, A: Aggregate<V>, F> Combine<K, V, A, F> {
    pub fn new(split: F, aggregate: A, step: usize, stream: usize) -> Self {
        let (listed, last_call, table, taken, combined, bypassed) = Default::default();
        Self { split, aggregate, step, stream, listed, last_call, table, taken, combined, bypassed }
    }

    #[inline(never)]
    fn combine(&mut self) {
        let count = self.listed.len();
        self.taken += count;
        for (hash, key, value) in self.listed.drain(..) {
            let entry = match self.table.entry(hash, |it| it.0 == hash && it.1 == key, |it| it.0) {
                Entry::Occupied(entry) => entry,
                Entry::Vacant(entry) => entry.insert((hash, key, self.aggregate.start())),
            };
            self.aggregate.add(&mut entry.into_mut().2, value);
        }
        self.combined += count;
    }

    #[inline]
    fn pass_on(&self, key: K, value: V, outputs: &mut DynOutputs) {
        let mut acc = self.aggregate.start();
        self.aggregate.add(&mut acc, value);
        outputs.stream(self.stream).emit((key, acc));
    }
}

impl<T, K: StateKey, V: Send, A: Aggregate<V>, F> Step<T> for Combine<K, V, A, F>
where
    F: FnMut(T) -> (K, V) + Send,
{
    fn push(&mut self, tuple: T, outputs: &mut DynOutputs, call: &mut Call) {
        call.step = self.step;
        let (key, value) = (self.split)(tuple);
        if self.bypassed > 0 {
            self.bypassed -= 1;
            return self.pass_on(key, value, outputs);
        }
        if self.last_call.0 != call.serial {
            if self.listed.len() >= LISTED {
                self.combine();
            }
            self.last_call = (call.serial, self.listed.len());
        } else if self.listed.len() >= MOST_LISTED {
            return self.pass_on(key, value, outputs);
        }
        self.listed.push((KeyHasher::hash(&key), key, value));
    }

    fn each_buffer(&mut self, visit: &mut dyn FnMut(&mut dyn Buffer)) {
        visit(self);
    }
}

impl<K: StateKey, V, A: Aggregate<V>, F> Buffer for Combine<K, V, A, F> {
    fn undo(&mut self, serial: u64) {
        if self.last_call.0 == serial {
            self.listed.truncate(self.last_call.1);
        }
    }

    fn release(&mut self, outputs: &mut DynOutputs) {
        self.combine();
        assert!(self.taken == self.combined, "a sum does not fit its type; sum a wider one");
        let (combined, keys) = (self.combined, self.table.len());
        (self.taken, self.combined) = (0, 0);
        if combined == 0 {
            return;
        } else if combined >= SAMPLE && keys * 3 > combined * 2 {
            self.bypassed = combined * BYPASSED;
        }
        let out = outputs.stream(self.stream);
        self.table.drain().for_each(|(_, key, acc)| out.emit((key, acc)));
        // Draining costs as much as the table has room for.
        self.table.shrink_to(8 * keys.max(SAMPLE), |it| it.0);
    }
}
