//! Messages from tasks to the ledgers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::pile::Roots;
use super::{Host, Nanos, Root};
use crate::Failure;

/// Messages for one ledger. Its notes are applied before its acks.
#[derive(Default)]
pub struct Mail {
    pub(crate) posted: Nanos,
    pub(crate) notes: Vec<(Root, Note)>,
    pub(crate) acks: Vec<Ack>,
}

/// Pays one share to each of some consecutive trees.
#[derive(Clone, Copy)]
pub(crate) struct Ack {
    pub first: Root,
    pub trees: usize,
    pub share: u64,
}

impl Mail {
    fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.acks.is_empty()
    }
}

#[derive(Clone)]
pub(crate) enum Note {
    Fail(Failure),
    /// Restart the timeout, this long from now.
    Extend(Duration),
    Hold,
    Release,
    /// Set this flag if the tree fails.
    Watch(Arc<AtomicBool>),
}

/// Gathers mail, by ledger.
#[derive(Default)]
pub struct Outbox {
    mail: Vec<Mail>,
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
            Some(last) if last.share == share && last.first.plus(last.trees) == root => {
                last.trees += 1
            }
            Some(last) if last.first == root && last.trees == 1 => last.share ^= share,
            _ => acks.push(Ack { first: root, trees: 1, share }),
        }
    }

    #[inline(always)]
    pub(crate) fn ack_series(&mut self, first: Root, share: u64, trees: usize) {
        self.mail_for(first).acks.extend(std::iter::once_with(|| Ack { first, trees, share }));
    }

    pub(crate) fn fail(&mut self, roots: &Roots, failure: &Failure) {
        let shared = roots.as_slice().len() > 1;
        self.note(roots, &Note::Fail(Failure { shared, ..failure.clone() }));
    }

    pub(crate) fn note(&mut self, roots: &Roots, note: &Note) {
        for &root in roots.as_slice() {
            self.mail_for(root).notes.push((root, note.clone()));
        }
    }

    /// Restarts the timeouts of trees that are only waiting their turn.
    pub fn keep_alive(&mut self, roots: impl Iterator<Item = Root>) {
        for root in roots {
            self.mail_for(root).notes.push((root, Note::Extend(Duration::ZERO)));
        }
    }

    /// Hands over the mail, stamped with the time.
    pub fn drain(&mut self, now: Nanos, mut post: impl FnMut(usize, Mail)) {
        self.is_used = false;
        for (ledger, mail) in self.mail.iter_mut().enumerate() {
            if !mail.is_empty() {
                let next = Mail {
                    acks: Vec::with_capacity(mail.acks.len().next_power_of_two()),
                    ..Mail::default()
                };
                post(ledger, Mail { posted: now, ..std::mem::replace(mail, next) });
            }
        }
    }

    pub(crate) fn post(&mut self, host: &dyn Host) {
        if self.is_used {
            self.drain(host.now(), |ledger, mail| host.post(ledger, mail));
        }
    }

    #[inline(always)]
    fn mail_for(&mut self, root: Root) -> &mut Mail {
        self.is_used = true;
        if self.mail.len() <= root.ledger() {
            self.make_room_for(root);
        }
        &mut self.mail[root.ledger()]
    }

    #[cold]
    fn make_room_for(&mut self, root: Root) {
        self.mail.resize_with(root.ledger() + 1, Mail::default);
    }
}
