//! How far event time has come at one place in the graph.

#![allow(missing_docs)]

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// A sender's promise that no later tuple has a time at or before `time`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(i64, Activity)", into = "(i64, Activity)")]
pub struct Watermark {
    pub time: Timestamp,
    pub activity: Activity,
}

/// Whether a sender holds time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Activity {
    Active,
    /// It does not for now, so what it sends next may be late.
    Idle,
    /// Its input has ended. The time is the greatest that it has seen.
    Ended,
}

impl Watermark {
    /// That of a sender which has promised nothing yet.
    pub const START: Self = Self::active(Timestamp::MIN);

    pub const fn active(time: Timestamp) -> Self {
        Self { time, activity: Activity::Active }
    }

    /// What a source can promise that has emitted `latest`, and whose tuples are at most `disorder`
    /// out of order.
    pub fn trailing(latest: Timestamp, disorder: std::time::Duration) -> Timestamp {
        let time = (latest - disorder).millis().saturating_sub(1);
        Timestamp::from_millis(time)
    }

    /// That of two senders together: the least of those that are active, or else the greater.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        let time = match (self.activity, other.activity) {
            (Activity::Active, Activity::Active) => self.time.min(other.time),
            (Activity::Active, _) => self.time,
            (_, Activity::Active) => other.time,
            _ => self.time.max(other.time),
        };
        Self { time, activity: self.activity.min(other.activity) }
    }

    /// The time up to which timers are due.
    pub fn reach(self) -> Timestamp {
        if self.activity == Activity::Ended { Timestamp::MAX } else { self.time }
    }
}

impl From<(i64, Activity)> for Watermark {
    fn from((millis, activity): (i64, Activity)) -> Self {
        Self { time: Timestamp::from_millis(millis), activity }
    }
}

impl From<Watermark> for (i64, Activity) {
    fn from(watermark: Watermark) -> Self {
        (watermark.time.millis(), watermark.activity)
    }
}

/// Where a task is in event time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub watermark: Watermark,
    /// For a spout that reads partitions, the one that holds its watermark back.
    pub partition: Option<std::sync::Arc<str>>,
}
