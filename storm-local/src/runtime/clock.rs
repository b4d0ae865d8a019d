//! The time, real or simulated.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use storm_core::Timestamp;
use storm_core::engine::{Nanos, nanos};

/// Counts from when it was made.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "testkit"), expect(dead_code))]
pub enum Clock {
    Real(Instant),
    /// That of the tokio runtime that is current, with the wall clock's time at the start.
    Virtual(tokio::time::Instant, Timestamp),
}

impl Clock {
    pub fn now(self) -> Nanos {
        nanos(match self {
            Self::Real(start) => start.elapsed(),
            Self::Virtual(start, _) => start.elapsed(),
        })
    }

    /// Quicker to read than [`now`](Self::now), but good only for timing a call.
    pub fn stopwatch(self) -> Nanos {
        // The processor's cycle counter, which takes a moment to calibrate.
        static COUNTER: LazyLock<quanta::Clock> = LazyLock::new(quanta::Clock::new);
        if self.is_virtual() { self.now() } else { COUNTER.delta_as_nanos(0, COUNTER.raw()) }
    }

    pub fn timestamp(self) -> Timestamp {
        match self {
            Self::Real(_) => SystemTime::now().into(),
            Self::Virtual(start, timestamp) => timestamp + start.elapsed(),
        }
    }

    pub fn start(self) -> Instant {
        match self {
            Self::Real(start) => start,
            Self::Virtual(start, _) => start.into_std(),
        }
    }

    pub fn is_virtual(self) -> bool {
        matches!(self, Self::Virtual(..))
    }
}
