//! Judges whether an executor blocks, from how long its steps wait and how many of them do.
//!
//! On its own thread an executor is on *trial*, and joins a core as soon as it passes. There it is
//! under *review*, and leaves if it fails.
//!
//! Quick code waits too, for the engine's locks and the allocator's. Such a wait takes microseconds,
//! unless the kernel has preempted the lock's holder. Then it is as long as a sleep, but it is an
//! accident, while code that blocks does so again and again. So a review overlooks a few waits.

use std::time::{Duration, Instant};

use crate::runtime::sync::{Usage, now};

/// A step that is shorter cannot have waited for much, so the kernel is not asked about it.
const NEGLIGIBLE: Duration = Duration::from_micros(30);
/// How much of its own running time an executor is tried on. Each failed review doubles it.
const FIRST_TRIAL: Duration = Duration::from_micros(250);
const LONGEST_TRIAL: Duration = Duration::from_secs(10);
/// The least running time that a review is based on.
const REVIEW: Duration = Duration::from_millis(50);
/// It blocks if more than one part in this many is spent waiting.
const TOLERANCE: u32 = 8;
/// How many of its longest waits a review overlooks.
const ACCIDENTS: usize = 3;

/// The time of some steps, less what they lost to preemption.
#[derive(Clone, Copy, Default)]
pub struct StepTime {
    total: Duration,
    waiting: Duration,
}

impl StepTime {
    fn add(&mut self, step: Self) {
        self.total += step.total;
        self.waiting += step.waiting;
    }

    fn is_tolerable(self) -> bool {
        self.waiting <= self.total / TOLERANCE
    }
}

pub struct BlockingDetector {
    trial_length: Duration,
    trial: StepTime,
    /// Kept while it is on its own thread, so that one which keeps coming and going is found out.
    review: Review,
}

#[derive(Default)]
struct Review {
    time: StepTime,
    /// In rising order.
    longest_waits: [Duration; ACCIDENTS],
}

impl Review {
    fn add(&mut self, step: StepTime) {
        self.time.add(step);
        if step.waiting > self.longest_waits[0] {
            self.longest_waits[0] = step.waiting;
            self.longest_waits.sort_unstable();
        }
    }

    fn shows_blocking(&self) -> bool {
        let accidents: Duration = self.longest_waits.iter().sum();
        self.time.waiting - accidents > (self.time.total - accidents).max(REVIEW) / TOLERANCE
    }

    /// A long wait keeps the review open until work has outweighed it, so that rare sleeps add up.
    fn shows_no_blocking(&self) -> bool {
        self.time.total >= REVIEW && self.time.is_tolerable()
    }
}

impl Default for BlockingDetector {
    fn default() -> Self {
        Self { trial_length: FIRST_TRIAL, trial: StepTime::default(), review: Review::default() }
    }
}

impl BlockingDetector {
    /// Counts a step on its own thread. A trial that is not passed is followed by another.
    pub fn passes_trial(&mut self, step: StepTime) -> bool {
        self.trial.add(step);
        self.trial.total >= self.trial_length && std::mem::take(&mut self.trial).is_tolerable()
    }

    /// Counts a step on a shared thread.
    pub fn fails_review(&mut self, step: StepTime) -> bool {
        self.review.add(step);
        let has_failed = !step.waiting.is_zero() && self.review.shows_blocking();
        if has_failed {
            self.lengthen_trial();
        }
        if has_failed || self.review.shows_no_blocking() {
            self.review = Review::default();
        }
        has_failed
    }

    fn lengthen_trial(&mut self) {
        self.trial_length = (self.trial_length * 2).clamp(REVIEW, LONGEST_TRIAL);
    }
}

/// Tells how long the steps on this thread wait. It must be started anew after the thread has parked.
pub struct WaitMeter {
    read_at: Instant,
    usage: Option<Usage>,
}

impl WaitMeter {
    pub fn start() -> Self {
        Self { read_at: now(), usage: Usage::of_this_thread() }
    }

    /// Measures a step that has just ended. Where the system does not tell, it has waited throughout.
    pub fn measure(&mut self, began: Instant, ended: Instant) -> StepTime {
        let took = ended - began;
        if took <= NEGLIGIBLE {
            return StepTime { total: took, waiting: Duration::ZERO };
        }
        let before =
            std::mem::replace(self, Self { read_at: ended, usage: Usage::of_this_thread() });
        let Some((old, new)) = before.usage.zip(self.usage) else {
            return StepTime { total: took, waiting: took };
        };
        let computing = new.cpu_time.saturating_sub(old.cpu_time);
        let off_processor = (ended - before.read_at).saturating_sub(computing).min(took);
        let waiting = off_processor.mul_f64(share_of_waits(old, new));
        StepTime { total: took - off_processor + waiting, waiting }
    }
}

/// The kernel counts waits and preemptions but does not time them, so all are taken to be as long.
fn share_of_waits(old: Usage, new: Usage) -> f64 {
    let waits = f64::from(new.waits.wrapping_sub(old.waits));
    let preemptions = f64::from(new.preemptions.wrapping_sub(old.preemptions));
    waits / (waits + preemptions).max(1.0)
}
