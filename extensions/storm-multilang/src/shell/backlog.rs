//! The tuples that a bolt's child has been sent and has not settled.
//!
//! They are numbered in order. A child reads in order too, so any mention of a tuple, or an answer
//! to a heartbeat sent after it, shows that all before it have been read.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use storm_core::{Fault, Secrets, Tracked};

/// Enough to keep a fast child busy, and little to wait behind a slow one. Tuples that the child
/// has read do not count, since it may be gathering a batch.
const MOST_UNREAD: u64 = 64;
const MOST_UNSETTLED: usize = 100_000;

#[derive(Default)]
pub struct Backlog {
    entries: BTreeMap<u64, Entry>,
    sent: u64,
    read: u64,
    /// When the child last settled its oldest tuple. While it does, the others are only queued.
    moved_at: Duration,
}

pub struct Entry {
    pub receipt: Tracked<()>,
    /// Why it must fail even if the child acks it.
    pub failure: Option<Fault>,
    read_at: Option<Duration>,
    /// Keeps its redacted values hidden.
    _secrets: Option<Arc<Secrets>>,
}

impl Backlog {
    /// The number of the latest tuple.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    pub fn push(&mut self, receipt: Tracked<()>, secrets: Option<Arc<Secrets>>) {
        self.sent += 1;
        self.entries
            .insert(self.sent, Entry { receipt, failure: None, read_at: None, _secrets: secrets });
    }

    pub fn has_unread(&self) -> bool {
        self.read < self.sent
    }

    pub fn is_full(&self) -> bool {
        self.sent - self.read >= MOST_UNREAD || self.entries.len() >= MOST_UNSETTLED
    }

    pub fn has_untracked(&self) -> bool {
        self.entries.values().any(|entry| entry.receipt.trees().is_empty())
    }

    pub fn oldest(&self) -> Option<&Tracked<()>> {
        self.entries.values().next().map(|entry| &entry.receipt)
    }

    pub fn get(&self, id: u64) -> Option<&Entry> {
        self.entries.get(&id)
    }

    pub fn mark_failed(&mut self, id: u64, fault: &Fault) {
        self.entries.entry(id).and_modify(|entry| entry.failure = Some(fault.clone()));
    }

    pub fn mark_read(&mut self, up_to: u64, now: Duration) {
        if self.read < up_to && up_to <= self.sent {
            let newly_read = self.entries.range_mut(self.read + 1..=up_to);
            newly_read.for_each(|(_, entry)| entry.read_at = Some(now));
            self.read = up_to;
        }
    }

    pub fn take(&mut self, id: u64, now: Duration) -> Option<Entry> {
        self.mark_read(id, now);
        if self.entries.keys().next() == Some(&id) {
            self.moved_at = now;
        }
        self.entries.remove(&id)
    }

    /// Fails the tuples that the child seems to have forgotten.
    pub fn expire(&mut self, timeout: Duration, now: Duration) {
        while let Some(oldest) = self.entries.first_entry()
            && oldest.get().read_at.is_some_and(|at| now - at.max(self.moved_at) > timeout)
        {
            oldest.remove().receipt.fail_with(Fault::new(format_args!(
                "the child has kept a tuple for {timeout:?}; it must ack or fail every tuple \
                 within `message_timeout`"
            )));
        }
    }

    /// Fails every tuple. If they may be at fault, those that the child can have reached use a try.
    pub fn fail_all(&mut self, cause: &Fault, may_be_at_fault: bool) {
        let excuse = Fault::transient(cause);
        for (id, entry) in std::mem::take(&mut self.entries) {
            let is_suspect = may_be_at_fault && id <= self.read + 1;
            let fault = if is_suspect { cause } else { &excuse };
            entry.receipt.fail_with(entry.failure.unwrap_or_else(|| fault.clone()));
        }
    }
}
