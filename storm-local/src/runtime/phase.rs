//! How far an attempt has come. The supervisor writes it, and tasks read it on every turn.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    /// No tuple flows until every task has started.
    Starting,
    Running,
    /// A kill's deadline has passed. Pending trees fail, queued tuples are dropped, and bolts finish.
    Cut,
    /// Tasks clean up, whatever is left.
    Exiting,
}

#[derive(Default)]
pub struct Lifecycle {
    phase: AtomicU8,
    has_begun: AtomicBool,
    is_settled: AtomicBool,
    is_abandoned: AtomicBool,
}

impl Lifecycle {
    /// That of the attempt after this one.
    pub fn successor(&self) -> Self {
        Self { has_begun: self.has_begun().into(), ..Self::default() }
    }

    pub fn phase(&self) -> Phase {
        [Phase::Starting, Phase::Running, Phase::Cut, Phase::Exiting]
            [usize::from(self.phase.load(SeqCst))]
    }

    pub fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, SeqCst);
        self.has_begun.fetch_or(phase == Phase::Running, SeqCst);
    }

    /// Whether any attempt has been [`Phase::Running`].
    pub fn has_begun(&self) -> bool {
        self.has_begun.load(SeqCst)
    }

    /// Whether the attempt is being given up for a rollback, so that its errors no longer matter.
    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(SeqCst)
    }

    pub fn abandon(&self) {
        self.is_abandoned.store(true, SeqCst);
    }

    /// Whether no spout will emit again, so that bolts stop ticking.
    pub fn is_settled(&self) -> bool {
        self.is_settled.load(Relaxed)
    }

    /// Returns whether it was settled before.
    pub fn set_settled(&self, is_settled: bool) -> bool {
        self.is_settled.swap(is_settled, Relaxed)
    }
}
