//! Takes a bolt task's watermark from its input to its output.
//!
//! ```text
//! arrived ── retries end ──▶ current ── timers fire ──▶ staged ── earlier claims settle ──▶ passed
//! ```

use std::sync::atomic::Ordering::Relaxed;

use super::BoltDriver;
use super::timers::just_before;
use crate::engine::state::schedule::Domain;
use crate::topology::check::lack_of_watermarks;
use crate::watermark::{Activity, Progress, Watermark};
use crate::{Bolt, Fault};

pub struct EventTime {
    arrived: Option<Watermark>,
    /// What its calls see. It never goes back.
    pub current: Watermark,
    /// With the last claim that was made before it.
    staged: Option<(Watermark, u64)>,
    passed: Watermark,
}

impl EventTime {
    pub const START: Self =
        Self { arrived: None, current: Watermark::START, staged: None, passed: Watermark::START };

    /// A tuple that came before the staged watermark may now have a later claim.
    pub fn unstage(&mut self) {
        self.staged = None;
    }
}

impl<B: Bolt> BoltDriver<B> {
    /// One that a closure builds could not be checked at submit.
    pub(super) fn check_watermarks(&self, bolt: &B) -> Result<(), Fault> {
        let mut problems = lack_of_watermarks(self.ctx.graph(), self.ctx.0.component);
        let problem = bolt.needs_watermarks().then(|| problems.next()).flatten();
        problem.map_or(Ok(()), |problem| Err(problem.into()))
    }

    pub(super) fn receive_watermark(&mut self, watermark: Watermark) {
        self.time.arrived = Some(watermark);
        self.apply_watermark();
    }

    /// A tuple that waits for another try must not have become late by then.
    pub(super) fn apply_watermark(&mut self) {
        let is_clear = self.acks.retries.len() == 0;
        let Some(Watermark { time, activity }) = self.time.arrived.take_if(|_| is_clear) else {
            return;
        };
        let before = self.time.current;
        let activity = if before.activity == Activity::Ended { before.activity } else { activity };
        let watermark = Watermark { time: time.max(before.time), activity };
        self.time.current = watermark;
        self.ctx.0.watermark.store(watermark.reach().millis(), Relaxed);
        *self.ctx.0.record.progress.lock() = Some(Progress { watermark, partition: None });
    }

    pub(super) fn pass_watermark(&mut self) -> Watermark {
        self.acks.collect_verdicts();
        let (fired, claims) = (self.fired(), &self.acks.claims);
        let EventTime { staged, passed, .. } = &mut self.time;
        while *passed != fired && self.acks.retries.len() == 0 {
            let (watermark, serial) = *staged.get_or_insert_with(|| (fired, claims.last_serial()));
            if !claims.are_collected_up_to(serial) {
                break;
            }
            (*passed, *staged) = (watermark, None);
        }
        *passed
    }

    /// What holds for the emits of timers and of later input.
    fn fired(&mut self) -> Watermark {
        let Watermark { mut time, mut activity } = self.time.current;
        let timer = self.earliest(Domain::Event).1;
        if let Some(due) = timer.filter(|&at| at <= self.time.current.reach()) {
            time = time.min(just_before(due));
            activity = Activity::Active;
        }
        let lag = self.bolt.as_ref().filter(|_| activity != Activity::Ended).map(B::watermark_lag);
        Watermark { time: time - lag.unwrap_or_default(), activity }
    }
}
