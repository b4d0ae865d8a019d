//! The pending trees of one spout stream: its ledger, with the metrics and hooks around it.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use storm_acker::Ledger;

use super::acks::{Ack, TreeUpdate};
use crate::engine::{AckBatch, Nanos, Root, Shares, Watcher};
use crate::hook::SpoutInfo;
use crate::{Context, Failure, Reason};

/// The ids that a spout has yet to be told about.
pub struct Outcomes<Id> {
    pub acked: Vec<Id>,
    pub failed: Vec<(Id, Failure)>,
}

#[derive(Default)]
pub enum Trees<Id> {
    /// The stream's ids are not the spout's, or the stream is closed.
    #[default]
    Untracked,
    /// Acking is off, so every id is acked at once.
    Instant(Stream, Vec<Id>),
    Tracked(Box<Tracker<Id>>),
}

pub struct Stream {
    ctx: Context,
    index: usize,
}

pub struct Tracker<Id> {
    stream: Stream,
    /// Each tree's id, and when it was emitted.
    ledger: Ledger<(Id, Nanos)>,
    /// When the current batch was begun.
    now: Nanos,
    last_expiry: u64,
    watchers: HashMap<Root, Vec<Arc<dyn Watcher>>>,
}

impl<Id: Send + 'static> Trees<Id> {
    pub fn new(ctx: &Context, index: usize, seed: u64) -> Self {
        let (layout, stream) = (&ctx.0.layout, Stream { ctx: ctx.clone(), index });
        if !ctx.config().settings().acking {
            return Self::Instant(stream, Vec::new());
        }
        // The extra quarter covers the time between a tuple's last keep-alive and a call that
        // takes nearly the whole timeout.
        let timeout = layout.message_timeout(ctx.task_id());
        let lifetime = layout.beats(timeout.saturating_add(timeout / 4));
        let number = layout.placement(ctx.task_id()).first_ledger + index;
        let ledger = Ledger::new(number, lifetime, Shares::from_seed(seed));
        Self::Tracked(Box::new(Tracker {
            stream,
            ledger,
            now: 0,
            last_expiry: 0,
            watchers: HashMap::new(),
        }))
    }

    /// Opens a tree for `id`, if this stream tracks any. Clocks are read once per batch.
    #[inline(always)]
    pub fn open(&mut self, id: Id, starts_batch: bool) -> Option<(Root, u64)> {
        match self {
            Self::Tracked(tracker) => {
                if starts_batch {
                    tracker.read_clocks();
                }
                return Some(tracker.ledger.open((id, tracker.now)));
            }
            Self::Instant(_, ids) => ids.push(id),
            Self::Untracked => {}
        }
        None
    }

    /// Applies the mail and expires trees.
    pub fn receive(&mut self, outcomes: &mut Outcomes<Id>) {
        match self {
            Self::Tracked(tracker) => tracker.receive(outcomes),
            Self::Instant(stream, ids) if !ids.is_empty() => {
                stream.acked(ids, 0);
                outcomes.acked.append(ids);
            }
            _ => {}
        }
    }

    /// Fails every pending tree, and tracks no more.
    pub fn abandon(&mut self, outcomes: &mut Outcomes<Id>) {
        self.receive(outcomes);
        if let Self::Tracked(mut tracker) = std::mem::take(self) {
            for (root, tree) in tracker.ledger.drain() {
                tracker.failed(root, tree, Failure::new(Reason::Killed, None), outcomes);
            }
        }
    }
}

impl Stream {
    fn info<'a>(&self, id: &'a dyn Any, latency: Nanos) -> SpoutInfo<'a> {
        let (task, stream) = (self.ctx.task_id(), self.ctx.spec().streams[self.index].name);
        SpoutInfo { task, stream, id, latency: Duration::from_nanos(latency) }
    }

    fn acked<Id: Any>(&self, ids: &[Id], latency: Nanos) {
        if ids.is_empty() {
            return;
        }
        let mut tally = self.ctx.0.record.tally.lock();
        tally.outputs[self.index].acked += ids.len() as u64;
        tally.ack_latency.record(latency, ids.len() as u64);
        drop(tally);
        if self.ctx.has_hooks() {
            for id in ids {
                self.ctx.call_hooks(&mut |hook| hook.spout_ack(&self.info(id, latency)));
            }
        }
    }
}

impl<Id: Send + 'static> Tracker<Id> {
    #[cold]
    fn read_clocks(&mut self) {
        self.now = self.stream.ctx.host().now();
        self.ledger.set_time(self.stream.ctx.host().beat());
    }

    fn receive(&mut self, outcomes: &mut Outcomes<Id>) {
        // Keep-alives are posted before their beat is announced, so the beat is read first.
        let beat = self.stream.ctx.host().beat();
        self.ledger.set_time(beat);
        for AckBatch { posted, notes, acks, alive } in
            self.stream.ctx.host().collect_mail(self.stream.index)
        {
            alive.into_iter().for_each(|root| self.ledger.reset_timeout(root, 0));
            for (root, note) in notes {
                self.apply(root, note, outcomes);
            }
            self.apply_acks(&acks, posted, &mut outcomes.acked);
        }
        if std::mem::replace(&mut self.last_expiry, beat) != beat && self.ledger.pending() > 0 {
            self.expire(outcomes);
        }
    }

    fn apply_acks(&mut self, acks: &[Ack], posted: Nanos, acked: &mut Vec<Id>) {
        let Self { stream, ledger, watchers, .. } = self;
        let mut done =
            Completions { stream, watchers, posted, recorded: acked.len(), began: 0, acked };
        for &Ack { first, trees, picks, share } in acks {
            if picks != 0 {
                ledger.ack_picked(first, picks, share, |root, tree| done.add(root, tree));
            }
            for root in (0..trees as usize).map(|at| first.plus(at)) {
                if let Some(tree) = ledger.ack(root, share) {
                    done.add(root, tree);
                }
            }
        }
        done.record();
    }

    fn apply(&mut self, root: Root, note: TreeUpdate, outcomes: &mut Outcomes<Id>) {
        match note {
            TreeUpdate::Fail(why) => {
                if let Some(tree) = self.ledger.fail(root) {
                    self.failed(root, tree, why, outcomes);
                }
            }
            TreeUpdate::Extend(Duration::ZERO) => self.ledger.reset_timeout(root, 0),
            TreeUpdate::Extend(time) => {
                self.ledger.reset_timeout(root, self.stream.ctx.0.layout.beats(time))
            }
            TreeUpdate::Hold => self.ledger.hold(root),
            TreeUpdate::Release => self.ledger.release(root),
            TreeUpdate::Watch(watcher) if self.ledger.is_open(root) => {
                self.watchers.entry(root).or_default().extend(watcher)
            }
            TreeUpdate::Watch(watcher) => watcher.iter().for_each(|watcher| watcher.died()),
        }
    }

    fn expire(&mut self, outcomes: &mut Outcomes<Id>) {
        let expired = self.ledger.expire();
        if expired.is_empty() {
            return;
        }
        let roots: Vec<_> = expired.iter().map(|&(root, _)| root).collect();
        let host = self.stream.ctx.host();
        let (holders, outage) = (host.holders(&roots), host.outage());
        let why = |holder: Option<Arc<str>>| match (holder, &outage) {
            (None, Some(outage)) => Failure::outage(outage.clone()),
            (holder, _) => Failure::new(Reason::Timeout, holder),
        };
        host.warn(format!("{} of its tuples {}", roots.len(), why(holders[0].clone())));
        for ((root, tree), holder) in expired.into_iter().zip(holders) {
            self.failed(root, tree, why(holder), outcomes);
        }
    }

    fn failed(
        &mut self,
        root: Root,
        (id, began): (Id, Nanos),
        why: Failure,
        outcomes: &mut Outcomes<Id>,
    ) {
        let Stream { ctx, index } = &self.stream;
        self.watchers.remove(&root).into_iter().flatten().for_each(|watcher| watcher.died());
        ctx.0.record.tally.lock().outputs[*index].fail(why.reason);
        if ctx.has_hooks() {
            let info = self.stream.info(&id, ctx.host().now() - began);
            ctx.call_hooks(&mut |hook| hook.spout_fail(&info, &why));
        }
        outcomes.failed.push((id, why));
    }
}

/// The trees that one mail completes. Those of one batch share a latency, and are recorded together.
struct Completions<'a, Id> {
    stream: &'a Stream,
    watchers: &'a mut HashMap<Root, Vec<Arc<dyn Watcher>>>,
    posted: Nanos,
    acked: &'a mut Vec<Id>,
    /// How many of `acked` are recorded, and when the batch of the rest was begun.
    recorded: usize,
    began: Nanos,
}

impl<Id: Any> Completions<'_, Id> {
    #[inline(always)]
    fn add(&mut self, root: Root, (id, began): (Id, Nanos)) {
        if began != self.began {
            self.record();
            self.began = began;
        }
        self.acked.push(id);
        if !self.watchers.is_empty() {
            self.watchers.remove(&root);
        }
    }

    #[inline(always)]
    fn record(&mut self) {
        self.stream.acked(&self.acked[self.recorded..], self.posted.saturating_sub(self.began));
        self.recorded = self.acked.len();
    }
}

/// [`Trees`] of any id type.
pub trait AnyTrees: Any {
    /// How many ids are pending, and how many of those count towards `max_pending`.
    fn pending(&self) -> (usize, usize);
}

impl<Id: 'static> AnyTrees for Trees<Id> {
    #[inline]
    fn pending(&self) -> (usize, usize) {
        match self {
            Self::Tracked(tracker) => {
                (tracker.ledger.pending(), tracker.ledger.pending() - tracker.ledger.held())
            }
            Self::Instant(_, ids) => (ids.len(), 0),
            Self::Untracked => (0, 0),
        }
    }
}
