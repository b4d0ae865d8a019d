//! Judges whether an executor blocks.

use std::time::Duration;

/// A step that is shorter cannot have waited for much, so the kernel is not asked about it.
const NEGLIGIBLE: Duration = Duration::from_micros(30);
/// How much of its own running time an executor is judged on. Each relapse doubles it.
const FIRST_TRIAL: Duration = Duration::from_micros(250);
const LONGEST_TRIAL: Duration = Duration::from_secs(10);
/// A member is judged on more, so that one wait for a lock does not expel it.
const REVIEW: Duration = Duration::from_millis(50);
/// It blocks if more than one part in this many is spent in steps that wait.
const TOLERANCE: u32 = 8;

pub struct BlockingDetector {
    trial: Duration,
    running: Duration,
    waiting: Duration,
}

impl Default for BlockingDetector {
    fn default() -> Self {
        Self { trial: FIRST_TRIAL, running: Duration::ZERO, waiting: Duration::ZERO }
    }
}

impl BlockingDetector {
    pub fn record(&mut self, step: Duration, waits: &mut Waits) {
        self.running += step;
        if step > NEGLIGIBLE && waits.has_waited() {
            self.waiting += step;
        }
    }

    /// On its own thread: whether it has just passed a trial.
    pub fn has_passed(&mut self) -> bool {
        self.running >= self.trial && self.close() <= self.trial / TOLERANCE
    }

    /// In a shift: whether it has turned out to block.
    pub fn has_relapsed(&mut self) -> bool {
        let has_relapsed = self.waiting > REVIEW / TOLERANCE;
        if has_relapsed {
            self.trial = (self.trial * 2).clamp(REVIEW, LONGEST_TRIAL);
        }
        if has_relapsed || self.running >= REVIEW {
            self.close();
        }
        has_relapsed
    }

    fn close(&mut self) -> Duration {
        self.running = Duration::ZERO;
        std::mem::take(&mut self.waiting)
    }
}

/// Counts the times that this thread has given up its core. Being preempted is not among them.
#[derive(Default)]
pub struct Waits(Option<i64>);

impl Waits {
    /// Whether it has since this was last asked. Where the system does not tell, it always has.
    pub fn has_waited(&mut self) -> bool {
        let before = std::mem::replace(&mut self.0, voluntary_switches());
        self.0.is_none() || self.0 != before
    }
}

#[cfg(target_os = "linux")]
fn voluntary_switches() -> Option<i64> {
    use nix::sys::resource::{UsageWho, getrusage};
    #[allow(clippy::useless_conversion, reason = "it is narrower on 32-bit targets")]
    Some(getrusage(UsageWho::RUSAGE_THREAD).ok()?.voluntary_context_switches().into())
}

#[cfg(not(target_os = "linux"))]
fn voluntary_switches() -> Option<i64> {
    None
}
