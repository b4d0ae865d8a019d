//! The bounds of an interval join.

use std::ops::{Bound, RangeBounds};
use std::time::Duration;

use storm_core::Timestamp;

const NANOS_PER_MILLI: i128 = 1_000_000;

/// How long before or after the left tuple the right one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offset {
    nanos: i128,
}

impl Offset {
    /// At the same time.
    pub const ZERO: Self = Self { nanos: 0 };

    /// So much earlier.
    pub const fn before(time: Duration) -> Self {
        Self { nanos: -Self::after(time).nanos }
    }

    /// So much later.
    pub const fn after(time: Duration) -> Self {
        Self { nanos: time.as_nanos() as i128 }
    }

    fn floor(self) -> i128 {
        self.nanos.div_euclid(NANOS_PER_MILLI)
    }

    fn ceiling(self) -> i128 {
        -(-self.nanos).div_euclid(NANOS_PER_MILLI)
    }
}

/// The milliseconds from a tuple to its partners, both ends included.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub least: i64,
    pub most: i64,
}

impl Reach {
    /// A missing end is as far as time goes.
    pub fn new(interval: impl RangeBounds<Offset>) -> Self {
        let least = match interval.start_bound() {
            Bound::Included(start) => start.ceiling(),
            Bound::Excluded(start) => start.floor() + 1,
            Bound::Unbounded => i128::MIN,
        };
        let most = match interval.end_bound() {
            Bound::Included(end) => end.floor(),
            Bound::Excluded(end) => end.ceiling() - 1,
            Bound::Unbounded => i128::MAX,
        };
        let [least, most] =
            [least, most].map(|it| it.clamp((-i64::MAX).into(), i64::MAX.into()) as i64);
        Self { least, most }
    }

    /// As the other side sees it.
    pub fn reversed(self) -> Self {
        Self { least: -self.most, most: -self.least }
    }

    /// The time of the earliest partner that a tuple can have.
    pub fn first(self, time: Timestamp) -> Timestamp {
        Timestamp::from_millis(time.millis().saturating_add(self.least))
    }

    /// That of the latest. Once the watermark is there, the tuple is no longer needed.
    pub fn last(self, time: Timestamp) -> Timestamp {
        Timestamp::from_millis(time.millis().saturating_add(self.most))
    }

    pub fn problem(self) -> Option<&'static str> {
        if self.least > self.most {
            Some("its interval has no millisecond in it; put the earlier bound first")
        } else if self.least == -i64::MAX || self.most == i64::MAX {
            Some(
                "its interval is endless, so it could never let a tuple go; give both bounds, or use `unbounded()`",
            )
        } else {
            None
        }
    }
}
