//! Who in this process waits for another worker's answer to a lookup.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::SyncSender;

use dashmap::DashMap;

use crate::runtime::task::questions::Answer;

#[derive(Default)]
pub struct Askers {
    /// Numbers are not reused, so a late answer finds nobody.
    next: AtomicU64,
    waiting: DashMap<u64, SyncSender<Answer>>,
}

/// The asker is forgotten when this is dropped.
pub struct Ticket<'a> {
    pub number: u64,
    askers: &'a Askers,
}

impl Askers {
    pub fn admit(&self, asker: SyncSender<Answer>) -> Ticket<'_> {
        let number = self.next.fetch_add(1, Relaxed);
        self.waiting.insert(number, asker);
        Ticket { number, askers: self }
    }

    pub fn deliver(&self, ticket: u64, answer: Answer) {
        if let Some((_, asker)) = self.waiting.remove(&ticket) {
            drop(asker.try_send(answer));
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.askers.waiting.remove(&self.number);
    }
}
