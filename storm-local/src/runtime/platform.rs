//! All that differs between a real run and a simulated one.

use std::io;
use std::time::Instant;

use storm_core::engine::{Layout, Nanos, nanos};
use storm_core::{Fault, TaskId};

use super::runnable::Runnable;

pub trait Platform: Send + Sync {
    fn clock(&self) -> Clock;
    /// How many shared threads there can be.
    #[allow(dead_code, reason = "no batches are shared by core yet")]
    fn cores(&self) -> usize;
    /// Steps the executor until it has ended.
    fn launch(&self, executor: Box<dyn Runnable>, on_pool: bool) -> io::Result<()>;

    fn meddler(&self, _layout: &Layout, _task: TaskId) -> Option<Box<dyn FaultInjector>> {
        None
    }
}

/// Counts from when it was made.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "testkit"), expect(dead_code))]
pub enum Clock {
    Real(Instant),
    /// That of the tokio runtime that is current.
    Virtual(tokio::time::Instant),
}

impl Clock {
    pub fn now(self) -> Nanos {
        nanos(match self {
            Self::Real(epoch) => epoch.elapsed(),
            Self::Virtual(epoch) => epoch.elapsed(),
        })
    }

    pub fn epoch(self) -> Instant {
        match self {
            Self::Real(epoch) => epoch,
            Self::Virtual(epoch) => epoch.into_std(),
        }
    }

    pub fn is_virtual(self) -> bool {
        matches!(self, Self::Virtual(_))
    }
}

/// Varies one task's turns, and injects its faults.
pub trait FaultInjector: Send {
    /// How many calls this turn may make, of the `wanted`. For a spout that may be none.
    fn budget(&mut self, wanted: usize) -> usize;
    /// What befalls a bolt's next tuple.
    fn mischief(&mut self) -> Option<Injection>;
}

#[cfg_attr(not(feature = "testkit"), expect(dead_code))]
pub enum Injection {
    Fail(Fault),
    Drop,
    /// Its call blocks the executor for this long.
    Delay(Nanos),
}
