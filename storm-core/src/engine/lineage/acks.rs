//! Messages from tasks to the ledgers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::span::Roots;
use crate::engine::exchange::wire::MOST_TUPLES;
use crate::engine::{Host, Nanos, Root};
use crate::{Failure, Fault};

/// Messages for one ledger. Its notes are applied before its acks.
#[derive(Default, Serialize, Deserialize)]
pub struct AckBatch {
    #[serde(skip)]
    pub posted: Nanos,
    pub(crate) notes: Vec<(Root, TreeUpdate)>,
    pub(crate) acks: Vec<Ack>,
    /// Trees that are only waiting their turn.
    #[serde(with = "crate::engine::exchange::wire::gaps")]
    pub(crate) alive: Vec<Root>,
}

/// Pays one share to each of some trees, as [`trees_from`](super::span::trees_from) takes them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Ack {
    pub first: Root,
    pub trees: u32,
    pub picks: u32,
    #[serde(with = "postcard::fixint::le")]
    pub share: u64,
}

impl AckBatch {
    pub fn watchers(&mut self) -> impl Iterator<Item = (Root, &mut Option<Arc<dyn Watcher>>)> {
        self.notes.iter_mut().filter_map(|(root, note)| match note {
            TreeUpdate::Watch(watcher) => Some((*root, watcher)),
            _ => None,
        })
    }

    /// The trees on which a `hold_for` begins (`true`), or may end.
    pub fn holds(&self) -> impl Iterator<Item = (Root, bool)> {
        self.notes.iter().filter_map(|(root, note)| match note {
            TreeUpdate::Hold => Some((*root, true)),
            TreeUpdate::Release | TreeUpdate::Fail(_) => Some((*root, false)),
            _ => None,
        })
    }

    /// Whether a task could have written it.
    pub fn is_plausible(&self) -> bool {
        self.acks.iter().all(|ack| ack.trees as usize <= 16 * MOST_TUPLES)
    }

    fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.acks.is_empty() && self.alive.is_empty()
    }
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

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum TreeUpdate {
    Fail(Failure),
    /// Restart the timeout, this long from now.
    Extend(Duration),
    Hold,
    Release,
    /// Between processes this is empty, and the link stands in for it.
    Watch(#[serde(skip)] Option<Arc<dyn Watcher>>),
}

/// Gathers mail, by ledger.
#[derive(Default)]
pub struct Outbox {
    mail: Vec<AckBatch>,
    is_used: bool,
}

impl Outbox {
    #[inline(always)]
    pub(crate) fn ack(&mut self, roots: &Roots, share: u64) {
        match roots {
            Roots::None => {}
            Roots::One(root) => self.ack_one(*root, share),
            Roots::Many(roots) => roots.iter().for_each(|&root| self.ack_one(root, share)),
        }
    }

    #[inline(always)]
    pub(crate) fn ack_one(&mut self, root: Root, share: u64) {
        let acks = &mut self.mail_for(root).acks;
        match acks.last_mut() {
            Some(Ack { first, trees, picks: 0, share: each })
                if *each == share && first.plus(*trees as usize) == root =>
            {
                *trees += 1
            }
            Some(last) if last.first == root && last.trees == 1 => last.share ^= share,
            _ => acks.push(Ack { first: root, trees: 1, picks: 0, share }),
        }
    }

    #[inline(always)]
    pub(crate) fn ack_series(&mut self, first: Root, share: u64, (trees, picks): (usize, u32)) {
        let ack = || Ack { first, trees: trees as u32, picks, share };
        self.mail_for(first).acks.extend(std::iter::once_with(ack));
    }

    pub(crate) fn fail(&mut self, roots: &Roots, failure: &Failure) {
        let shared = roots.as_slice().len() > 1;
        self.note(roots, &TreeUpdate::Fail(Failure { shared, ..failure.clone() }));
    }

    pub(crate) fn note(&mut self, roots: &Roots, note: &TreeUpdate) {
        for &root in roots.as_slice() {
            self.mail_for(root).notes.push((root, note.clone()));
        }
    }

    /// Restarts the timeouts of trees that are only waiting their turn.
    pub fn keep_alive(&mut self, roots: impl Iterator<Item = Root>) {
        roots.for_each(|root| self.mail_for(root).alive.push(root));
    }

    /// Fails trees whose tuples are known to be lost, through no fault of theirs.
    pub fn write_off(&mut self, roots: impl Iterator<Item = Root>, outage: &Fault) {
        let why = Failure::outage(outage.clone());
        roots
            .for_each(|root| self.mail_for(root).notes.push((root, TreeUpdate::Fail(why.clone()))));
    }

    /// Hands over the mail, stamped with the time.
    pub fn drain(&mut self, now: Nanos, mut post: impl FnMut(usize, AckBatch)) {
        self.is_used = false;
        for (ledger, mail) in self.mail.iter_mut().enumerate() {
            if !mail.is_empty() {
                let next = AckBatch {
                    acks: Vec::with_capacity(mail.acks.len().next_power_of_two()),
                    ..AckBatch::default()
                };
                post(ledger, AckBatch { posted: now, ..std::mem::replace(mail, next) });
            }
        }
    }

    pub(crate) fn post(&mut self, host: &dyn Host) {
        if self.is_used {
            self.drain(host.now(), |ledger, mail| host.post(ledger, mail));
        }
    }

    #[inline(always)]
    fn mail_for(&mut self, root: Root) -> &mut AckBatch {
        self.is_used = true;
        if self.mail.len() <= root.ledger() {
            self.make_room_for(root);
        }
        &mut self.mail[root.ledger()]
    }

    #[cold]
    fn make_room_for(&mut self, root: Root) {
        self.mail.resize_with(root.ledger() + 1, AckBatch::default);
    }
}
