//! The tuples that a bolt task has taken but not settled.
//!
//! A claim may be settled on any thread, so its verdict waits here until the task collects it. Only
//! the task adds and removes entries, so a key is its own until then.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use slab::Slab;
use storm_acker::Root;

use super::held::HeldRange;
use super::retries::Tries;
use super::span::Roots;
use crate::engine::env::TaskEnv;
use crate::time::Nanos;
use crate::{AnyTuple, Failure, Fault, Reason, Source};

pub struct Claims {
    pub(super) env: Arc<TaskEnv>,
    /// Saves the task a lock when nothing has been settled. A wake follows its setting.
    has_events: AtomicBool,
    pub(super) has_shown_life: AtomicBool,
    table: Mutex<Table>,
    /// What a sink holds in bulk, oldest first.
    pub(super) ranges: Mutex<VecDeque<HeldRange>>,
}

#[derive(Default)]
struct Table {
    entries: Slab<Entry>,
    events: Vec<Event<usize>>,
    serials: u64,
}

struct Entry {
    serial: u64,
    /// `None` while the entry is only reserved.
    receipt: Option<Receipt>,
    verdict: Option<Verdict>,
}

/// Names an entry, even after its key has been reused.
#[derive(Clone, Copy)]
pub(crate) struct ClaimId {
    pub key: usize,
    serial: u64,
}

/// What has a claim.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeper {
    User,
    /// A bolt that bounds the wait itself, so the claim is kept alive.
    Queue,
    /// An async call, which has a timeout of its own, so the claim is kept alive.
    Call,
}

/// What the task needs to know when a claim is settled.
pub(crate) struct Receipt {
    pub roots: Roots,
    pub share: u64,
    pub keeper: Keeper,
    pub input: usize,
    /// Whether an ack counts in the metrics. Of two claims on one tuple, only one does.
    pub is_counted: bool,
    /// How many tuples its latency stands for; zero if it is not timed.
    pub weight: u32,
    pub began: Nanos,
    /// Kept if the task has hooks, or the topology is stateful.
    pub copy: Option<Box<Copy>>,
}

/// A tuple as the bolt received it.
pub(crate) struct Copy {
    pub tuple: Box<dyn AnyTuple>,
    pub source: Source,
    pub tries: Tries,
}

pub(crate) struct Verdict {
    pub result: Result<(), Failure>,
    /// The XOR of the shares of the tuples that were anchored to it.
    pub anchored: u64,
    pub was_held: bool,
    pub latency: Nanos,
    /// Where it was given, in a stateful topology.
    pub thread: Option<ThreadId>,
}

pub(crate) enum Event<S> {
    /// A tuple with this share has joined the tree.
    Joined(Root, u64),
    Settled(S),
    /// So many of the oldest tuples in the ranges are settled.
    Released(usize, Result<(), Failure>),
}

impl Table {
    fn insert(&mut self, receipt: Option<Receipt>) -> ClaimId {
        self.serials += 1;
        let serial = self.serials;
        ClaimId { key: self.entries.insert(Entry { serial, receipt, verdict: None }), serial }
    }

    fn entry(&mut self, id: ClaimId) -> Option<&mut Entry> {
        self.entries.get_mut(id.key).filter(|entry| entry.serial == id.serial)
    }

    fn unsettled(&self) -> impl Iterator<Item = &Receipt> {
        let unsettled = self.entries.iter().filter(|(_, entry)| entry.verdict.is_none());
        unsettled.filter_map(|(_, entry)| entry.receipt.as_ref())
    }
}

impl Claims {
    pub(crate) fn new(env: Arc<TaskEnv>) -> Arc<Self> {
        let (has_events, has_shown_life, table, ranges) = Default::default();
        Arc::new(Self { env, has_events, has_shown_life, table, ranges })
    }

    /// Adds an entry, or without a receipt reserves one for a provisional claim.
    pub(super) fn insert(&self, receipt: Option<Receipt>) -> ClaimId {
        self.table.lock().insert(receipt)
    }

    /// Fills a reserved entry, and reserves another.
    pub(super) fn confirm(&self, reserved: ClaimId, receipt: Receipt) -> ClaimId {
        let mut table = self.table.lock();
        table.entries[reserved.key].receipt = Some(receipt);
        table.insert(None)
    }

    /// Splits a claim for the user off that of an async call. It takes `share`, and the metrics.
    pub(super) fn delegate(&self, call: usize, share: u64) -> ClaimId {
        let mut table = self.table.lock();
        let of_call = table.entries[call].receipt.as_mut().expect("calls are not provisional");
        let receipt = Receipt {
            roots: of_call.roots.clone(),
            share,
            keeper: Keeper::User,
            copy: of_call.copy.take(),
            ..*of_call
        };
        (of_call.share, of_call.is_counted, of_call.weight) = (of_call.share ^ share, false, 0);
        // It is as old as the call, for a watermark that waits for both.
        let serial = table.entries[call].serial;
        let entry = Entry { serial, receipt: Some(receipt), verdict: None };
        ClaimId { key: table.entries.insert(entry), serial }
    }

    /// With no result, the claim was dropped.
    pub(super) fn settle(
        &self,
        key: usize,
        result: Option<Result<(), Failure>>,
        anchored: u64,
        was_held: bool,
    ) {
        let mut table = self.table.lock();
        let Entry { receipt, verdict, .. } = &mut table.entries[key];
        let result = result.unwrap_or_else(|| match receipt {
            // Only the end of the run drops an async call.
            Some(Receipt { keeper: Keeper::Call, .. }) => {
                Err(Failure::new(Reason::Killed, Some(self.env.spec().name.clone())))
            }
            _ => Err(self.dropped()),
        });
        let timed = receipt.as_ref().filter(|receipt| receipt.weight > 0);
        let latency = timed.map_or(0, |timed| self.env.now().saturating_sub(timed.began));
        let thread = self.env.is_stateful().then(|| thread::current().id());
        *verdict = Some(Verdict { result, anchored, was_held, latency, thread });
        self.announce(table, Event::Settled(key));
    }

    pub(super) fn join(&self, root: Root, share: u64) {
        self.announce(self.table.lock(), Event::Joined(root, share));
    }

    pub(super) fn release(&self, count: usize, result: Result<(), Failure>) {
        self.announce(self.table.lock(), Event::Released(count, result));
    }

    fn announce(&self, mut table: parking_lot::MutexGuard<'_, Table>, event: Event<usize>) {
        table.events.push(event);
        let is_first = table.events.len() == 1;
        self.has_events.store(true, Release);
        drop(table);
        if is_first {
            self.env.host.signal.notify();
        }
    }

    #[inline]
    pub(super) fn has_events(&self) -> bool {
        self.has_events.load(Acquire)
    }

    /// Moves out what has happened, in order.
    pub(super) fn collect(&self, collected: &mut Vec<Event<(Receipt, Verdict)>>) {
        let Table { entries, events, .. } = &mut *self.table.lock();
        self.has_events.store(false, Relaxed);
        self.has_shown_life.store(true, Relaxed);
        collected.extend(events.drain(..).map(|event| match event {
            Event::Joined(root, share) => Event::Joined(root, share),
            Event::Released(count, result) => Event::Released(count, result),
            Event::Settled(key) => {
                let Entry { receipt, verdict, .. } = entries.remove(key);
                Event::Settled(receipt.zip(verdict).expect("its call has ended"))
            }
        }));
    }

    /// A failing call has usually dropped its input on the way out. This gives that failure its
    /// real cause, and returns whether there was one.
    pub(crate) fn blame(&self, id: ClaimId, cause: &Failure) -> bool {
        let mut table = self.table.lock();
        let entry = table.entry(id);
        let Some(Entry { verdict: Some(Verdict { result: Err(failure), .. }), .. }) = entry else {
            return false;
        };
        if failure.fault.is_none() {
            *failure = cause.clone();
        }
        true
    }

    pub(super) fn failure_of(&self, id: ClaimId) -> Option<Failure> {
        self.table.lock().entry(id)?.verdict.as_ref()?.result.clone().err()
    }

    /// Makes the verdict on a claim count for nothing.
    pub(crate) fn disown(&self, id: ClaimId) {
        let mut table = self.table.lock();
        let receipt = table.entry(id).and_then(|entry| entry.receipt.as_mut());
        let copy = receipt.and_then(|receipt| {
            receipt.is_counted = false;
            receipt.copy.take()
        });
        drop((table, copy));
    }

    /// How many events wait to be collected.
    pub(crate) fn event_count(&self) -> usize {
        self.table.lock().events.len()
    }

    /// Makes failures of the acks that this thread has given since there were so many events.
    pub(crate) fn take_back_acks(&self, since: usize) {
        let Table { entries, events, .. } = &mut *self.table.lock();
        let fault = Fault::transient("the call that acked it failed, and its emits were undone");
        for event in events.iter().skip(since) {
            if let &Event::Settled(key) = event
                && let Some(Verdict { result: result @ Ok(()), thread, .. }) =
                    &mut entries[key].verdict
                && *thread == Some(thread::current().id())
            {
                *result = Err(Failure::from_fault(fault.clone(), self.env.name()));
            }
        }
    }

    /// Whether the task has collected the verdict on every claim.
    pub(crate) fn are_collected(&self) -> bool {
        self.are_collected_up_to(u64::MAX)
    }

    /// A number that tells the claims so far from later ones.
    pub(crate) fn last_serial(&self) -> u64 {
        self.table.lock().serials
    }

    /// Whether the task has collected the verdict on every claim up to that one.
    pub(crate) fn are_collected_up_to(&self, serial: u64) -> bool {
        let table = self.table.lock();
        table.entries.iter().all(|(_, entry)| entry.receipt.is_none() || entry.serial > serial)
    }

    /// Whether a claim has been settled or had its timeout reset since this was last asked, or is one
    /// that never times out.
    pub(crate) fn show_life(&self) -> bool {
        self.has_shown_life.swap(false, Relaxed)
            || self.table.lock().unsettled().any(|receipt| receipt.keeper != Keeper::User)
    }

    /// The trees of the unsettled claims, or of only those that are to be kept alive.
    pub fn roots(&self, only_kept_alive: bool) -> Vec<Root> {
        let mut roots = Vec::from_iter(self.ranges.lock().iter().flat_map(HeldRange::roots));
        let table = self.table.lock();
        let wanted = table.unsettled().filter(|it| !only_kept_alive || it.keeper != Keeper::User);
        roots.extend(wanted.flat_map(|receipt| receipt.roots.as_slice()));
        roots
    }

    /// How many untracked tuples are unsettled.
    pub fn untracked(&self) -> usize {
        self.table.lock().unsettled().filter(|receipt| receipt.roots.is_none()).count()
    }

    /// After the task has ended, counts as lost the untracked tuples that were never acked.
    pub fn write_off(&self) {
        let in_ranges: usize = self.ranges.lock().iter().map(HeldRange::untracked).sum();
        let (table, dropped) = (self.table.lock(), self.dropped());
        let mut counters = self.env.record.counters.lock();
        counters.lose(in_ranges as u64, &dropped);
        for (_, Entry { receipt, verdict, .. }) in &table.entries {
            if receipt.as_ref().is_some_and(|receipt| receipt.roots.is_none()) {
                match verdict.as_ref().map(|verdict| &verdict.result) {
                    Some(Ok(())) => {}
                    Some(Err(why)) => counters.lose(1, why),
                    None => counters.lose(1, &dropped),
                }
            }
        }
    }

    fn dropped(&self) -> Failure {
        Failure::new(Reason::Dropped, Some(self.env.name()))
    }
}
