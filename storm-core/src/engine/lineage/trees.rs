//! The pending trees of one spout stream: its ledger, with the metrics and hooks around it.

use std::any::Any;
use std::collections::HashMap;
use std::num::NonZero;
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use storm_acker::{Ledger, Root, Shares};

use super::acks::{AckBatch, TreeUpdate, Watcher};
use super::reply::Reply;
use crate::engine::env::TaskEnv;
use crate::hook::SpoutInfo;
use crate::time::Nanos;
use crate::{Failure, Reason};

/// Many trees that complete together go into the latency metric as about this many means.
const SAMPLES: usize = 4;

/// One more than the time at which a tree was opened. Zero then marks an empty place in the ledger.
type Began = NonZero<Nanos>;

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
    /// The topology is stateful, so an id is acked once a checkpoint covers it. These are the ids since
    /// the last barrier, those before it, and those that are covered.
    Checkpointed(Stream, Vec<Id>, Box<[Vec<Id>; 2]>),
    Tracked(Box<Tracker<Id>>),
}

pub struct Stream {
    env: Arc<TaskEnv>,
    index: usize,
}

pub struct Tracker<Id> {
    stream: Stream,
    number: usize,
    /// Each tree's id, and when it was emitted.
    ledger: Ledger<(Id, Began)>,
    /// The generation of the output buffer at the last emit, and when that was first seen.
    generation: u64,
    now: Began,
    last_expiry: u64,
    watchers: HashMap<Root, Vec<Arc<dyn Watcher>>>,
    /// Those that the spout has yet to take.
    replies: Vec<(Root, Reply)>,
}

impl<Id: Send + 'static> Trees<Id> {
    pub fn new(env: &Arc<TaskEnv>, index: usize, wants_outcomes: bool) -> Self {
        let (layout, stream) = (&env.layout, Stream { env: env.clone(), index });
        let makes_requests = env.spec().makes_requests;
        let is_instant = !layout.config.settings().acking || (env.is_stateful() && !wants_outcomes);
        if is_instant && !makes_requests {
            return Self::Instant(stream, Vec::new());
        } else if env.is_stateful() && !makes_requests {
            return Self::Checkpointed(stream, Vec::new(), Box::default());
        }
        // The extra quarter covers the time between a tuple's last keep-alive and a call that
        // takes nearly the whole timeout.
        let timeout = layout.message_timeout(env.id);
        let lifetime = layout.timeout_ticks(timeout.saturating_add(timeout / 4));
        let number = layout.placement(env.id).first_ledger + index;
        // Every ledger opens with the same share, so that the trees of any can form one series.
        let ledger = Ledger::new(number, lifetime, Shares::from_seed(layout.seed));
        Self::Tracked(Box::new(Tracker {
            stream,
            number,
            ledger,
            generation: 0,
            now: Began::MIN,
            last_expiry: 0,
            watchers: HashMap::new(),
            replies: Vec::new(),
        }))
    }

    /// Opens a tree for `id`, if this stream tracks any. Clocks are read once per `generation`.
    #[inline(always)]
    pub fn open(&mut self, id: Id, generation: u64) -> Option<(Root, u64)> {
        match self {
            Self::Tracked(tracker) => {
                if generation != tracker.generation {
                    tracker.read_clocks(generation);
                }
                return Some(tracker.ledger.open((id, tracker.now)));
            }
            Self::Instant(_, ids) | Self::Checkpointed(_, ids, _) => ids.push(id),
            Self::Untracked => {}
        }
        None
    }

    /// Applies the acks and expires trees.
    pub fn receive(&mut self, outcomes: &mut Outcomes<Id>) {
        let (stream, ids) = match self {
            Self::Tracked(tracker) => return tracker.receive(outcomes),
            Self::Instant(stream, ids) => (stream, ids),
            Self::Checkpointed(stream, _, earlier) => (stream, &mut earlier[1]),
            Self::Untracked => return,
        };
        if !ids.is_empty() {
            stream.count_acks(ids.len(), 0);
            stream.show_acks(ids, 0);
            outcomes.acked.append(ids);
        }
    }

    pub fn take_replies(&mut self) -> Vec<(Root, Reply)> {
        match self {
            Self::Tracked(tracker) => std::mem::take(&mut tracker.replies),
            _ => Vec::new(),
        }
    }

    /// The spout has passed a barrier.
    pub fn save(&mut self) {
        if let Self::Checkpointed(_, latest, earlier) = self {
            earlier[0].append(latest);
        }
    }

    /// That barrier's checkpoint is complete.
    pub fn commit(&mut self) {
        if let Self::Checkpointed(_, _, earlier) = self {
            let [saved, covered] = &mut **earlier;
            covered.append(saved);
        }
    }

    /// Fails every pending tree, and tracks no more.
    pub fn abandon(&mut self, outcomes: &mut Outcomes<Id>) {
        // Its replies are about to go, so a request must not be seen to complete.
        if !matches!(self, Self::Tracked(tracker) if tracker.stream.env.spec().makes_requests) {
            self.receive(outcomes);
        }
        if let Self::Tracked(mut tracker) = std::mem::take(self) {
            for (root, tree) in tracker.ledger.drain() {
                tracker.failed(root, tree, Failure::new(Reason::Killed, None), outcomes);
            }
        }
    }
}

impl Stream {
    fn info<'a>(&self, id: &'a dyn Any, latency: Nanos) -> SpoutInfo<'a> {
        let (task, stream) = (self.env.id, self.env.spec().streams[self.index].name);
        SpoutInfo { task, stream, id, latency: Duration::from_nanos(latency) }
    }

    fn count_acks(&self, trees: usize, total_latency: u128) {
        if trees > 0 {
            let mut counters = self.env.record.counters.lock();
            counters.outputs[self.index].acked += trees as u64;
            counters.ack_latency.record_total(total_latency, trees as u64);
        }
    }

    #[inline(never)]
    fn show_acks<Id: Any>(&self, ids: &[Id], latency: Nanos) {
        if self.env.hooks.any() {
            let infos = ids.iter().map(|id| self.info(id, latency));
            self.env.call_hooks(|hook| infos.clone().for_each(|info| hook.spout_ack(&info)));
        }
    }
}

impl<Id: Send + 'static> Tracker<Id> {
    #[cold]
    fn read_clocks(&mut self, generation: u64) {
        self.generation = generation;
        self.now = Began::MIN.saturating_add(self.stream.env.now());
        self.ledger.set_time(self.stream.env.host.timeouts.ticks());
    }

    fn receive(&mut self, outcomes: &mut Outcomes<Id>) {
        // Keep-alives are posted before their tick is announced, so the tick is read first.
        let tick = self.stream.env.host.timeouts.ticks();
        self.ledger.set_time(tick);
        let batches = self.stream.env.host.mailboxes.collect(self.number);
        self.ledger.prefetch(batches.iter().flat_map(|batch| &batch.acks).map(|&(root, _)| root));
        let acks: usize = batches.iter().map(|batch| batch.acks.len()).sum();
        for mut batch in batches {
            batch.alive.iter().for_each(|&root| self.ledger.reset_timeout(root, 0));
            for (root, update) in batch.updates.drain(..) {
                self.apply(root, update, outcomes);
            }
            self.apply_acks(&batch, (acks / SAMPLES).max(1), &mut outcomes.acked);
        }
        if std::mem::replace(&mut self.last_expiry, tick) != tick && self.ledger.pending() > 0 {
            self.expire(outcomes);
        }
    }

    /// Latencies are recorded as the mean of each `chunk` of acks.
    fn apply_acks(&mut self, batch: &AckBatch, chunk: usize, acked: &mut Vec<Id>) {
        let Self { stream, ledger, watchers, .. } = self;
        let (has_hooks, ended) = (stream.env.hooks.any(), batch.posted + 1);
        for acks in batch.acks.chunks(chunk) {
            let (first, mut total) = (acked.len(), 0);
            for &(root, share) in acks {
                if let Some((id, began)) = ledger.ack(root, share) {
                    let latency = ended.saturating_sub(began.get());
                    total += u128::from(latency);
                    acked.push(id);
                    if has_hooks {
                        stream.show_acks(&acked[acked.len() - 1..], latency);
                    }
                }
            }
            stream.count_acks(acked.len() - first, total);
        }
        if !watchers.is_empty() {
            let ended = batch.acks.iter().filter(|&&(root, _)| !ledger.is_open(root));
            ended.for_each(|(root, _)| drop(watchers.remove(root)));
        }
    }

    fn apply(&mut self, root: Root, update: TreeUpdate, outcomes: &mut Outcomes<Id>) {
        match update {
            TreeUpdate::Fail(why) => {
                if let Some(tree) = self.ledger.fail(root) {
                    self.failed(root, tree, why, outcomes);
                }
            }
            TreeUpdate::Extend(Duration::ZERO) => self.ledger.reset_timeout(root, 0),
            TreeUpdate::Extend(time) => {
                self.ledger.reset_timeout(root, self.stream.env.layout.timeout_ticks(time))
            }
            TreeUpdate::Hold => self.ledger.hold(root),
            TreeUpdate::Release => self.ledger.release(root),
            TreeUpdate::Reply(reply) => {
                if self.stream.env.spec().makes_requests && self.ledger.is_open(root) {
                    self.replies.push((root, reply));
                    self.stream.env.host.signal.wake_by_ref();
                }
            }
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
        let host = &self.stream.env.host;
        let (holders, outage) = (host.timeouts.holders(&roots), host.timeouts.outage());
        let why = |holder: Option<Arc<str>>| match (holder, &outage) {
            (None, Some(outage)) => Failure::outage(outage.clone()),
            (holder, _) => Failure::new(Reason::Timeout, holder),
        };
        host.errors.warn(format!("{} of its tuples {}", roots.len(), why(holders[0].clone())));
        for ((root, tree), holder) in expired.into_iter().zip(holders) {
            self.failed(root, tree, why(holder), outcomes);
        }
    }

    fn failed(
        &mut self,
        root: Root,
        (id, began): (Id, Began),
        why: Failure,
        outcomes: &mut Outcomes<Id>,
    ) {
        let Stream { env, index } = &self.stream;
        self.watchers.remove(&root).into_iter().flatten().for_each(|watcher| watcher.died());
        env.record.counters.lock().outputs[*index].fail(why.reason);
        if env.hooks.any() {
            let info = self.stream.info(&id, env.now() + 1 - began.get());
            env.call_hooks(|hook| hook.spout_fail(&info, &why));
        }
        outcomes.failed.push((id, why));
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
            Self::Checkpointed(_, latest, earlier) => {
                let uncovered = latest.len() + earlier[0].len();
                (uncovered + earlier[1].len(), uncovered)
            }
            Self::Untracked => (0, 0),
        }
    }
}
