//! Learns a task's time per tuple, and sizes its turns and its queue from that.

use storm_core::engine::Nanos;

/// What one turn should last. Ticks, acks and steering wait for it to end.
const TURN: Nanos = 1_000_000;
const MOST_CALLS_PER_TURN: usize = 4_096;
/// From here a call costs fifty times the overhead of a turn, so each is timed alone.
const TIMED_ALONE: Nanos = 10_000;
/// From here sending after each call costs a few percent at most.
const SLOW: Nanos = 100_000;
/// A task is not trusted to be fast until it has made this many calls.
const PROBATION: u64 = 8;

/// The work that a queue should hold. It bounds latency under load, and the time to drain.
const BACKLOG: Nanos = 100_000_000;
/// Enough that uneven keys rarely leave a slow task idle.
const SMALLEST_WINDOW: usize = 8;
/// Small, so that little is committed to a task that turns out to be slow.
pub const FIRST_WINDOW: usize = 32;

/// The mean forgets what lies further back than either of these.
const MEMORY_TUPLES: f64 = 512.0;
const MEMORY_TIME: f64 = 200e6;

#[derive(Default)]
pub struct Pace {
    time: f64,
    tuples: f64,
    seen: u64,
    /// The time per tuple in each of the last few turns.
    samples: [Nanos; 4],
}

impl Pace {
    pub fn record(&mut self, tuples: usize, took: Nanos) {
        if tuples == 0 {
            return;
        }
        let kept = (MEMORY_TUPLES / self.tuples).min(MEMORY_TIME / self.time).min(1.0);
        self.time = self.time * kept + took as f64;
        self.tuples = self.tuples * kept + tuples as f64;
        self.seen += tuples as u64;
        self.samples.rotate_right(1);
        self.samples[0] = (took / tuples as Nanos).max(1);
    }

    pub fn budget(&self) -> usize {
        if self.seen < PROBATION || self.mean() >= TIMED_ALONE {
            return 1;
        }
        ((TURN / self.mean()).min(self.seen) as usize).min(MOST_CALLS_PER_TURN)
    }

    pub fn is_slow_or_unknown(&self) -> bool {
        self.seen < PROBATION || self.mean() >= SLOW
    }

    /// How many tuples should make its queue full.
    pub fn window(&self) -> usize {
        let earned = FIRST_WINDOW.max(self.seen.saturating_mul(4) as usize);
        ((BACKLOG / self.mean()) as usize).clamp(SMALLEST_WINDOW, earned)
    }

    /// The time per tuple for shuffles to compare, or zero while it is unknown. The least of
    /// several samples is one in which the thread was not preempted.
    pub fn cost(&self) -> Nanos {
        self.samples.into_iter().min().unwrap_or(0)
    }

    fn mean(&self) -> Nanos {
        ((self.time / self.tuples) as Nanos).max(1)
    }
}
