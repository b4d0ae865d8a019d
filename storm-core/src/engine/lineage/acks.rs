//! What tasks tell the ledgers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use storm_acker::Root;

use super::gaps;
use super::reply::Reply;
use super::span::Roots;
use crate::time::Nanos;
use crate::{Failure, Fault};

/// News of some trees. A ledger applies the updates before the acks.
#[derive(Default, Serialize, Deserialize)]
pub struct AckBatch {
    #[serde(skip)]
    pub posted: Nanos,
    pub(crate) updates: Vec<(Root, TreeUpdate)>,
    /// Trees, each with a share that is paid to it.
    #[serde(with = "gaps::acks")]
    pub(crate) acks: Vec<(Root, u64)>,
    /// Trees that are only waiting their turn.
    #[serde(with = "gaps")]
    pub(crate) alive: Vec<Root>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum TreeUpdate {
    Fail(Failure),
    /// Restart the timeout, this long from now.
    Extend(Duration),
    Hold,
    Release,
    Reply(Reply),
    /// Between processes this is empty, and the network stands in for it.
    Watch(#[serde(skip)] Option<Arc<dyn Watcher>>),
}

/// Is told when a tree fails.
pub trait Watcher: Send + Sync {
    fn died(&self);
}

impl Watcher for AtomicBool {
    fn died(&self) {
        self.store(true, Relaxed);
    }
}

impl AckBatch {
    #[inline(always)]
    pub(crate) fn ack(&mut self, roots: &Roots, share: u64) {
        match roots {
            Roots::None => {}
            Roots::One(root) => self.ack_one(*root, share),
            Roots::Many(roots) => self.ack_all(roots, share),
        }
    }

    #[inline(always)]
    pub(crate) fn ack_one(&mut self, root: Root, share: u64) {
        self.acks.push((root, share));
    }

    #[inline]
    pub(crate) fn ack_all(&mut self, roots: &[Root], share: u64) {
        self.acks.extend(roots.iter().map(|&root| (root, share)));
    }

    pub(crate) fn fail(&mut self, roots: &Roots, failure: &Failure) {
        let shared = roots.as_slice().len() > 1;
        self.update(roots, &TreeUpdate::Fail(Failure { shared, ..failure.clone() }));
    }

    pub(crate) fn update(&mut self, roots: &Roots, update: &TreeUpdate) {
        self.updates.extend(roots.as_slice().iter().map(|&root| (root, update.clone())));
    }

    pub fn watchers(&mut self) -> impl Iterator<Item = (Root, &mut Option<Arc<dyn Watcher>>)> {
        self.updates.iter_mut().filter_map(|(root, update)| match update {
            TreeUpdate::Watch(watcher) => Some((*root, watcher)),
            _ => None,
        })
    }

    /// The trees on which a `hold_for` begins (`true`), or may end.
    pub fn holds(&self) -> impl Iterator<Item = (Root, bool)> {
        self.updates.iter().filter_map(|(root, update)| match update {
            TreeUpdate::Hold => Some((*root, true)),
            TreeUpdate::Release | TreeUpdate::Fail(_) => Some((*root, false)),
            _ => None,
        })
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.acks.is_empty() && self.updates.is_empty() && self.alive.is_empty()
    }

    /// Moves it out, and leaves room for as many acks again.
    fn take(&mut self) -> Self {
        let acks = Vec::with_capacity(self.acks.len().next_power_of_two());
        std::mem::replace(self, Self { acks, ..Self::default() })
    }
}

/// Sorts news of trees into a batch for each ledger.
#[derive(Default)]
pub struct Outbox {
    by_ledger: Vec<AckBatch>,
    /// The ledgers whose batches are not empty.
    used: Vec<usize>,
}

impl Outbox {
    /// Empties a batch that may be about any ledgers.
    pub(crate) fn add(&mut self, mixed: &mut AckBatch) {
        for (root, update) in mixed.updates.drain(..) {
            self.batch_for(root).updates.push((root, update));
        }
        for acks in mixed.acks.chunk_by(|(a, _), (b, _)| a.ledger() == b.ledger()) {
            match acks {
                &[(root, share)] => self.batch_for(root).ack_one(root, share),
                _ => self.batch_for(acks[0].0).acks.extend_from_slice(acks),
            }
        }
        mixed.acks.clear();
    }

    /// Restarts the timeouts of trees that are only waiting their turn.
    pub fn keep_alive(&mut self, roots: impl Iterator<Item = Root>) {
        roots.for_each(|root| self.batch_for(root).alive.push(root));
    }

    /// Fails trees whose tuples are known to be lost, through no fault of theirs.
    pub fn write_off(&mut self, roots: impl Iterator<Item = Root>, outage: &Fault) {
        let fail = TreeUpdate::Fail(Failure::outage(outage.clone()));
        roots.for_each(|root| self.batch_for(root).updates.push((root, fail.clone())));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    /// Hands over each ledger's batch, stamped with the time.
    pub fn drain(&mut self, now: Nanos, mut post: impl FnMut(usize, AckBatch)) {
        for ledger in self.used.drain(..) {
            let mut batch = self.by_ledger[ledger].take();
            batch.posted = now;
            // A backlog is reported on every tick, and must not fill the slow link that caused it.
            batch.alive.sort_unstable();
            batch.alive.dedup();
            post(ledger, batch);
        }
    }

    /// The caller must add to it.
    #[inline(always)]
    fn batch_for(&mut self, root: Root) -> &mut AckBatch {
        if self.by_ledger.get(root.ledger()).is_none_or(AckBatch::is_empty) {
            self.begin_batch(root.ledger());
        }
        &mut self.by_ledger[root.ledger()]
    }

    #[cold]
    fn begin_batch(&mut self, ledger: usize) {
        if self.by_ledger.len() <= ledger {
            self.by_ledger.resize_with(ledger + 1, AckBatch::default);
        }
        self.used.push(ledger);
    }
}
