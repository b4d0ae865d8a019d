//! The tuples that a bolt task has taken but not settled.
//!
//! Each is a [`Claim`] on part of its trees' debt. A claim may be settled on any thread, so verdicts
//! collect here until the task posts them.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use slab::Slab;

use super::acks::TreeUpdate;
use super::span::Roots;
use crate::engine::{Nanos, Outbox, Root, Shares};
use crate::hook::BoltInfo;
use crate::{Anchor, AnyTuple, Context, Failure, Reason, Source};

pub struct Claims {
    ctx: Context,
    book: Mutex<Book>,
}

struct Book {
    /// The trees of the open claims: the user's, then those that are kept alive.
    open: [Slab<Roots>; 2],
    events: Vec<Event>,
    serials: u64,
    shares: Shares,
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

pub(crate) enum Event {
    /// A tuple with this share has joined the tree.
    Joined(Root, u64),
    Settled(Settled),
}

pub(crate) struct Settled {
    serial: u64,
    pub roots: Roots,
    pub share: u64,
    pub verdict: Result<(), Failure>,
    pub was_held: bool,
    pub receipt: Receipt,
    pub latency: Nanos,
}

/// What metrics and hooks need to know when a claim is settled.
#[derive(Default)]
pub(crate) struct Receipt {
    pub input: usize,
    /// Whether an ack counts in the metrics. Of two claims on one tuple, only one does.
    pub counted: bool,
    /// How many tuples its latency stands for; zero if it is not timed.
    pub weight: u32,
    pub began: Nanos,
    pub observed: Option<Box<Observed>>,
}

/// A copy of a tuple, for hooks.
pub(crate) struct Observed {
    /// Locked only so that a `Tracked` can be shared though tuples need not be `Sync`.
    pub tuple: Mutex<Box<dyn AnyTuple>>,
    pub source: Source,
}

impl Observed {
    pub fn info(&mut self, ctx: &Context, latency: Nanos) -> BoltInfo<'_> {
        let (task, latency) = (ctx.task_id(), Duration::from_nanos(latency));
        BoltInfo { task, source: &self.source, tuple: &**self.tuple.get_mut(), latency }
    }
}

impl Claims {
    pub(crate) fn new(ctx: Context, seed: u64) -> Arc<Self> {
        let shares = Shares::from_seed(seed);
        let book = Book { open: Default::default(), events: Vec::new(), serials: 0, shares };
        Arc::new(Self { ctx, book: Mutex::new(book) })
    }

    /// Opens a claim on a new share, which the caller must XOR out of its own.
    pub(crate) fn claim(self: &Arc<Self>, roots: Roots, receipt: Receipt, keeper: Keeper) -> Claim {
        let mut book = self.book.lock();
        book.serials += 1;
        let shelf = usize::from(keeper != Keeper::User);
        Claim {
            key: (shelf, book.open[shelf].insert(roots.clone())),
            serial: book.serials,
            share: book.shares.draw().into(),
            holdings: self.clone(),
            roots,
            receipt,
            // Only the end of the run drops an async call.
            verdict: (keeper == Keeper::Call).then(|| Err(Failure::new(Reason::Killed, None))),
            delegate: None,
            is_held: false.into(),
            died: OnceLock::new(),
        }
    }

    pub(crate) fn swap_events(&self, empty: &mut Vec<Event>) {
        std::mem::swap(&mut self.book.lock().events, empty);
    }

    /// A failing call has usually dropped its input on the way out. This gives that failure its
    /// real cause, and returns whether there was one.
    pub(crate) fn blame(&self, serial: u64, cause: &Failure) -> bool {
        self.book.lock().events.iter_mut().rev().any(|event| match event {
            Event::Settled(Settled { serial: settled, verdict: Err(failure), .. })
                if *settled == serial =>
            {
                if failure.fault.is_none() {
                    *failure = cause.clone();
                }
                true
            }
            _ => false,
        })
    }

    /// The trees of the open claims, or of only those that are to be kept alive.
    pub fn roots(&self, only_kept_alive: bool) -> Vec<Root> {
        let shelves = &self.book.lock().open[usize::from(only_kept_alive)..];
        shelves.iter().flatten().flat_map(|(_, roots)| roots.as_slice()).copied().collect()
    }

    /// How many untracked tuples are unsettled.
    pub fn untracked(&self) -> usize {
        self.book.lock().open.iter().flatten().filter(|(_, roots)| roots.is_none()).count()
    }

    /// After the task has ended, counts as lost the untracked tuples that were never acked.
    pub fn write_off(&self) {
        let dropped = Failure::new(Reason::Dropped, Some(self.ctx.spec().name.clone()));
        let (unsettled, mut events) = (self.untracked(), Vec::new());
        self.swap_events(&mut events);
        let mut tally = self.ctx.0.record.tally.lock();
        for event in events {
            if let Event::Settled(Settled { roots: Roots::None, verdict: Err(why), .. }) = event {
                tally.lose(1, &why);
            }
        }
        tally.lose(unsettled as u64, &dropped);
    }
}

/// The duty to settle one tuple. Dropping it delivers its verdict.
pub struct Claim {
    holdings: Arc<Claims>,
    key: (usize, usize),
    pub(crate) serial: u64,
    pub(crate) roots: Roots,
    pub(crate) share: AtomicU64,
    receipt: Receipt,
    verdict: Option<Result<(), Failure>>,
    /// The serial of the claim that an async call handed to the user.
    delegate: Option<u64>,
    is_held: AtomicBool,
    died: OnceLock<Arc<AtomicBool>>,
}

impl Claim {
    pub(crate) fn component(&self) -> Arc<str> {
        self.holdings.ctx.spec().name.clone()
    }

    #[inline]
    pub(crate) fn settle(mut self, verdict: Result<(), Failure>) {
        self.verdict = Some(verdict);
    }

    /// Splits off a claim for the user to settle, while this one lasts until the call ends.
    pub(crate) fn delegate(&mut self) -> Claim {
        let kept = Receipt { input: self.receipt.input, ..Receipt::default() };
        let receipt = std::mem::replace(&mut self.receipt, kept);
        let mut claim = self.holdings.claim(self.roots.clone(), receipt, Keeper::User);
        *self.share.get_mut() ^= *claim.share.get_mut();
        self.delegate = Some(claim.serial);
        claim
    }

    /// The verdict of a call that failed, given that its delegate may have failed already.
    pub(crate) fn verdict_after(&self, failure: Failure) -> Result<(), Failure> {
        let covered = self.delegate.is_some_and(|serial| self.holdings.blame(serial, &failure));
        if covered { Ok(()) } else { Err(failure) }
    }

    pub(crate) fn reset_timeout(&self) {
        self.holdings.ctx.host().still_working();
        self.post(&[TreeUpdate::Extend(Duration::ZERO)]);
    }

    pub(crate) fn hold_for(&self, time: Duration) {
        let mut notes = vec![TreeUpdate::Extend(time)];
        notes.extend((!self.is_held.swap(true, Relaxed)).then_some(TreeUpdate::Hold));
        self.died_flag(&mut notes);
        self.post(&notes);
    }

    pub(crate) fn is_dead(&self) -> bool {
        let mut notes = Vec::new();
        let died = self.died_flag(&mut notes);
        self.post(&notes);
        died.load(Relaxed)
    }

    fn died_flag(&self, notes: &mut Vec<TreeUpdate>) -> &AtomicBool {
        self.died.get_or_init(|| {
            let died = Arc::<AtomicBool>::default();
            notes.push(TreeUpdate::Watch(Some(died.clone())));
            died
        })
    }

    /// Posts at once, because the task may be in the very call that needs more time.
    fn post(&self, notes: &[TreeUpdate]) {
        let mut outbox = Outbox::default();
        notes.iter().for_each(|note| outbox.note(&self.roots, note));
        outbox.post(self.holdings.ctx.host());
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let host = self.holdings.ctx.host();
        let dropped = |claim: &Self| Err(Failure::new(Reason::Dropped, Some(claim.component())));
        let settled = Settled {
            serial: self.serial,
            verdict: self.verdict.take().unwrap_or_else(|| dropped(self)),
            roots: std::mem::take(&mut self.roots),
            share: *self.share.get_mut(),
            was_held: *self.is_held.get_mut(),
            latency: if self.receipt.weight > 0 {
                host.now().saturating_sub(self.receipt.began)
            } else {
                0
            },
            receipt: std::mem::take(&mut self.receipt),
        };
        let mut book = self.holdings.book.lock();
        book.open[self.key.0].remove(self.key.1);
        book.events.push(Event::Settled(settled));
        let is_first = book.events.len() == 1;
        drop(book);
        if is_first {
            host.signal().notify();
        }
    }
}

/// Adds `share` to the debt of every tree of the anchors, once each, and returns those trees.
pub(crate) fn join_trees<'a>(mut anchors: impl Iterator<Item = Anchor<'a>>, share: u64) -> Roots {
    let Some(Anchor(first)) = anchors.next() else { return Roots::None };
    let Some(Anchor(second)) = anchors.next() else {
        first.share.fetch_xor(share, Relaxed);
        return first.roots.clone();
    };
    let claims = [first, second].into_iter().chain(anchors.map(|anchor| anchor.0));
    let mut trees: Vec<(Root, &Claim)> = claims
        .flat_map(|claim| claim.roots.as_slice().iter().map(move |&root| (root, claim)))
        .collect();
    trees.sort_by_key(|&(root, _)| root);
    trees.dedup_by_key(|&mut (root, _)| root);
    for &(root, claim) in &trees {
        if let Roots::One(_) = claim.roots {
            claim.share.fetch_xor(share, Relaxed);
        } else {
            // Its share is owed to all its trees, some of which another anchor may cover. This
            // event reaches the ledger before the claim's own ack, so the tree cannot end early.
            claim.holdings.book.lock().events.push(Event::Joined(root, share));
            claim.holdings.ctx.host().signal().notify();
        }
    }
    match trees[..] {
        [] => Roots::None,
        [(root, _)] => Roots::One(root),
        _ => Roots::Many(Arc::new(trees.iter().map(|&(root, _)| root).collect())),
    }
}
