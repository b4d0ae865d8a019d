//! Learns a task's time per tuple, and sizes its turns and its queue from that.

use storm_core::TaskId;
use storm_core::engine::{Layout, Nanos, nanos};

use crate::runtime::runnable::CoreInfo;

/// What one turn should last. Ticks, acks and steering wait for it to end.
const TURN: Nanos = 1_000_000;
const MOST_CALLS_PER_TURN: usize = 32_768;
/// From here a call costs fifty times the overhead of a turn, so each is timed alone.
const TIMED_ALONE: Nanos = 10_000;
/// From here sending after each call costs a few percent at most.
const SLOW: Nanos = 100_000;
/// A task is not trusted to be fast until it has made this many calls.
const PROBATION: u64 = 8;

/// The work that a queue should hold. It bounds latency under load, and the time to drain.
const BACKLOG: Nanos = 100_000_000;
/// A faster task gets no more than this, unless its traffic calls for it. That keeps queues of large
/// tuples small, and in the processor's cache.
const AMPLE_LIMIT: usize = 1_024;
/// A queue that holds this much of its traffic lets its two ends run for long stretches.
const BURST: Nanos = 12_000_000;
/// Executors that take turns on one thread need less.
const SHARED_BURST: Nanos = 1_000_000;
/// Over a link it must also cover the round trip of the credit.
const REMOTE_BURST: Nanos = 25_000_000;
/// Traffic is counted over several bursts, since threads and siblings take turns on the processor.
const BURSTS_PER_COUNT: u64 = 4;
/// In tuples per second, for all of a bolt's tasks.
const HEAVY_TRAFFIC: u64 = 600_000;
/// Enough that uneven keys rarely leave a slow task idle.
const SMALL_LIMIT: u64 = 8;
/// For a task that mostly waits, and so holds nothing up by running dry.
const SMALLEST_LIMIT: u64 = 2;
/// Per executor. Small, so that little is committed to a task that turns out to be slow.
const FIRST_LIMIT: usize = 32;

/// A turn this many times slower than the mean was probably preempted, unless the next is too.
const OUTLIER: Nanos = 8;

/// Means forget what lies further back than this.
const MEMORY_TIME: f64 = 200e6;
/// The mean time in a call also forgets by count, so that one preemption is soon outweighed.
const MEMORY_TUPLES: f64 = 512.0;

#[derive(Default)]
pub struct CostEstimator {
    has_remote_senders: bool,
    /// How many tasks its component has, and how many of them take turns on one core.
    tasks: u64,
    siblings: usize,
    /// The shared thread that the task is on, if any.
    core: Option<CoreInfo>,
    /// Time in calls.
    working: Mean,
    /// Time in calls or waiting with tuples queued, which is how fast the queue really moves.
    passing: Mean,
    /// Such waiting since the last turn.
    waited: Nanos,
    seen: u64,
    had_outlier: bool,
    traffic: Traffic,
    /// The time per tuple in each of the last few turns.
    samples: [Nanos; 4],
}

#[derive(Default)]
struct Traffic {
    /// When the current count began, and what it has come to.
    since: Nanos,
    counted: u64,
    /// By the last count.
    per_burst: u64,
    per_second: u64,
}

impl Traffic {
    fn add(&mut self, tuples: usize, now: Nanos, burst: Nanos, siblings: u64) {
        self.counted += tuples as u64;
        let span = now - self.since;
        if span >= burst * BURSTS_PER_COUNT.max(siblings / 2) {
            let per_burst = self.counted * burst / span;
            let per_second = self.counted * 1_000_000_000 / span;
            *self = Self { since: now, counted: 0, per_burst, per_second };
        }
    }

    fn burst(&self) -> usize {
        self.per_burst.max(self.counted / BURSTS_PER_COUNT) as usize
    }
}

/// A fading mean of time per tuple.
#[derive(Default)]
struct Mean {
    time: f64,
    tuples: f64,
}

impl Mean {
    fn add(&mut self, tuples: usize, time: Nanos, memory_tuples: f64) {
        let kept = (memory_tuples / self.tuples).min(MEMORY_TIME / self.time).min(1.0);
        self.time = self.time * kept + time as f64;
        self.tuples = self.tuples * kept + tuples as f64;
    }

    fn get(&self) -> Nanos {
        ((self.time / self.tuples) as Nanos).max(1)
    }
}

/// The queue limit of a task that has yet to make a call.
pub fn first_limit(layout: &Layout, task: TaskId) -> usize {
    let options = &layout.spec(task).options;
    let share = FIRST_LIMIT * options.executor_count() / options.task_count();
    share.max(SMALLEST_LIMIT as usize).min(layout.queue_capacity(task))
}

impl CostEstimator {
    pub fn new(tasks: usize, siblings: usize, has_remote_senders: bool) -> Self {
        Self { has_remote_senders, tasks: tasks as u64, siblings, ..Self::default() }
    }

    pub fn set_core(&mut self, core: Option<CoreInfo>) {
        self.core = core;
    }

    pub fn record(&mut self, tuples: usize, took: Nanos, now: Nanos) {
        if tuples == 0 {
            return;
        }
        let plausible = self.working.get().saturating_mul(OUTLIER * tuples as Nanos);
        let is_outlier = self.seen >= PROBATION && took > plausible;
        let is_first = !std::mem::replace(&mut self.had_outlier, is_outlier);
        self.working.add(
            tuples,
            if is_outlier && is_first { plausible } else { took },
            MEMORY_TUPLES,
        );
        let (waited, few_queues) =
            (std::mem::take(&mut self.waited), 4.0 * self.queue_limit() as f64);
        self.passing.add(tuples, took + waited, few_queues);
        self.seen += tuples as u64;
        let local_burst = if self.core.is_some() { SHARED_BURST } else { BURST };
        let burst = if self.has_remote_senders { REMOTE_BURST } else { local_burst };
        self.traffic.add(tuples, now, burst, self.siblings as u64);
        self.samples.rotate_right(1);
        self.samples[0] = (took / tuples as Nanos).max(1);
    }

    pub fn record_wait(&mut self, time: Nanos) {
        self.waited += time;
    }

    pub fn budget(&self) -> usize {
        let mean = self.working.get();
        if self.seen < PROBATION || mean >= TIMED_ALONE {
            return 1;
        }
        let turn = self.core.map_or(TURN, |core| nanos(core.time_slice));
        ((turn / mean).min(self.seen) as usize).min(MOST_CALLS_PER_TURN)
    }

    pub fn is_slow_or_unknown(&self) -> bool {
        self.seen < PROBATION || self.working.get() >= SLOW
    }

    /// How many calls it has made, unless they have shown it to be slow.
    pub fn quick_calls(&self) -> Option<u64> {
        (self.seen < PROBATION || self.working.get() < SLOW).then_some(self.seen)
    }

    /// Whether its next call may outlast a turn.
    pub fn may_be_long(&self) -> bool {
        self.seen < PROBATION || self.working.get() >= TURN
    }

    /// How many tuples should make its queue full.
    pub fn queue_limit(&self) -> usize {
        let earned = FIRST_LIMIT.max(self.seen.saturating_mul(2) as usize);
        let passing = self.passing.get();
        let least = (SMALL_LIMIT * self.working.get() / passing).clamp(SMALLEST_LIMIT, SMALL_LIMIT);
        let backlog = ((BACKLOG / passing).max(least) as usize).min(earned);
        // It waits while its siblings have their turns, and so do the tasks that send to it.
        let bursts = if self.core.is_some() { 2 * self.siblings - 1 } else { 1 };
        backlog.min(AMPLE_LIMIT.max(self.traffic.burst() * bursts))
    }

    pub fn has_heavy_traffic(&self) -> bool {
        self.traffic.per_second * self.tasks >= HEAVY_TRAFFIC
    }

    /// The time per tuple for shuffles to compare, or zero while it is unknown. The least of
    /// several samples is one in which the thread was not preempted.
    pub fn cost(&self) -> Nanos {
        self.samples.into_iter().min().unwrap_or(0)
    }
}
