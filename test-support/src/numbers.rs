//! A spout that shows a test what became of its tuples.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use storm_core::prelude::*;
use storm_macros::spout;

use crate::log::Log;

/// Emits a range of numbers, each with itself as its id.
#[derive(Clone)]
pub struct Numbers {
    fresh: Range<u64>,
    /// Whether the tasks take turns, rather than each emitting the whole range.
    is_divided: bool,
    step: u64,
    retries: VecDeque<u64>,
    replays: bool,
    is_tracked: bool,
    when_empty: Next,
    pause: Option<Duration>,
    resumes: Option<Instant>,
    /// The numbers whose trees completed.
    pub acked: Log<u64>,
    /// The numbers whose trees failed, and why.
    pub failed: Log<(u64, Failure)>,
}

#[spout]
impl Numbers {
    /// Each task emits the whole range, once.
    pub fn new(fresh: Range<u64>) -> Self {
        Self {
            fresh,
            is_divided: false,
            step: 1,
            retries: VecDeque::new(),
            replays: false,
            is_tracked: true,
            when_empty: Next::Done,
            pause: None,
            resumes: None,
            acked: Log::new(),
            failed: Log::new(),
        }
    }

    /// Each task counts up from zero.
    pub fn endless() -> Self {
        Self::new(0..u64::MAX)
    }

    /// The tasks divide the numbers below `end` among themselves, and replay those that fail.
    pub fn below(end: u64) -> Self {
        Self { is_divided: true, ..Self::new(0..end).replaying() }
    }

    /// Emits a number again when it fails.
    pub fn replaying(self) -> Self {
        Self { replays: true, ..self }
    }

    /// Emits without ids.
    pub fn untracked(self) -> Self {
        Self { is_tracked: false, ..self }
    }

    /// Never says `Done`, so no bolt is flushed.
    pub fn then_sleep(self) -> Self {
        Self { when_empty: Next::Sleep(Duration::MAX), ..self }
    }

    /// Each task sleeps after every fourth number.
    pub fn paced(self, pause: Duration) -> Self {
        Self { pause: Some(pause), ..self }
    }

    /// Each failure's number, reason and component, in ascending order.
    pub fn failures(&self) -> Vec<(u64, Reason, Option<String>)> {
        let describe =
            |(id, why): (u64, Failure)| (id, why.reason(), why.component().map(str::to_owned));
        crate::sorted(self.failed.all().into_iter().map(describe).collect())
    }

    fn next_fresh(&mut self) -> Option<u64> {
        let number = self.fresh.next()?;
        self.fresh.start = number.saturating_add(self.step);
        Some(number)
    }

    fn open(&mut self, ctx: &Context) {
        if self.is_divided {
            self.fresh.start += ctx.task_index() as u64;
            self.step = ctx.task_count() as u64;
        }
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>, ctx: &Context) -> Next {
        if let Some(resumes) = self.resumes.filter(|&at| at > ctx.now()) {
            return Next::Sleep(resumes - ctx.now());
        }
        let Some(number) = self.retries.pop_front().or_else(|| self.next_fresh()) else {
            return self.when_empty;
        };
        if self.is_tracked {
            out.emit_with_id(number, number);
        } else {
            out.emit(number);
        }
        let pause = self.pause.filter(|_| number / self.step % 4 == 3);
        self.resumes = pause.map(|pause| ctx.now() + pause);
        Next::Ready
    }

    fn ack(&mut self, number: u64) {
        self.acked.push(number);
    }

    fn fail(&mut self, number: u64, why: Failure) {
        self.retries.extend(self.replays.then_some(number));
        self.failed.push((number, why));
    }
}
