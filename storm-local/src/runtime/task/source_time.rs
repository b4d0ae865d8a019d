//! What a spout task's turns mean for event time: whether it is idle, has ended, or must pause.

use storm_core::TaskId;
use storm_core::engine::{Activity, Layout, Nanos, SpoutTask};

use super::drift::{Drift, Observed, PAUSE_RECHECK};
use super::idleness::Idleness;
use super::role::RunnerState;

/// How a spout stands after a turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// It has more to give.
    Reading,
    /// It has, but there is no room for it.
    Blocked,
    /// It is waiting for its source.
    Waiting,
    /// It is failing, deactivated or killed.
    Stopped,
    Done,
}

pub struct SourceTime {
    idleness: Option<Idleness>,
    drift: Option<Drift>,
    is_open_ended: bool,
    has_ended: bool,
}

impl SourceTime {
    /// `None` if it makes no watermarks.
    pub fn new(layout: &Layout, id: TaskId) -> Option<Self> {
        let options = &layout.spec(id).options;
        options.disorder?;
        let (idleness, drift) = (Idleness::new(options), Drift::new(layout, id));
        Some(Self {
            idleness,
            drift,
            is_open_ended: options.open_ended == Some(true),
            has_ended: false,
        })
    }

    pub fn is_paused(&self) -> bool {
        self.drift.as_ref().is_some_and(Drift::is_paused)
    }

    /// Follows each turn, and returns when it needs another.
    pub fn observe(
        &mut self,
        standing: Standing,
        spout: &mut dyn SpoutTask,
        task: &RunnerState,
        now: Nanos,
    ) -> Nanos {
        let (emitted, mut activity, mut next) = (task.emitted(), Activity::Active, Nanos::MAX);
        if let Some(idleness) = &mut self.idleness {
            idleness.observe(standing == Standing::Waiting, emitted, now);
            next = idleness.due();
            if idleness.is_idle() {
                activity = Activity::Idle;
            }
        }
        self.has_ended |= standing == Standing::Done && !self.is_open_ended;
        spout.set_activity(if self.has_ended { Activity::Ended } else { activity });
        if let Some(drift) = &mut self.drift {
            let is_blocked = standing == Standing::Blocked;
            let has_more = is_blocked || standing == Standing::Reading;
            let turn = Observed { watermark: spout.watermark(), emitted, has_more, is_blocked };
            drift.observe(turn, &task.attempt, now);
            task.shared().set_paused(drift.is_paused());
        }
        if self.is_paused() { next.min(now + PAUSE_RECHECK) } else { next }
    }
}
