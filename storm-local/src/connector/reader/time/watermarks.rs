//! Makes a task's watermark from the times of what each partition has emitted.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use storm_core::engine::{Activity, Progress, Watermark};
use storm_core::{Context, Timestamp, Tuple};

use super::notices::{Change, Notice, Notices, UNKNOWN};
use crate::connector::reader::partition::PartitionTime;

/// Raises `latest` to the tuple's time, if it has one that moves the watermark.
#[inline(always)]
pub fn note_time<T: Tuple>(latest: &mut Timestamp, tuple: &T, ctx: &Context) {
    if let Some(time) = T::time_of(tuple).filter(|&time| time > *latest)
        && ctx.moves_watermark(time)
    {
        *latest = time;
    }
}

pub struct Watermarks {
    disorder: Duration,
    notices: Notices,
    /// The greatest time of each partition, which a checkpoint may have given.
    latest: HashMap<Arc<str>, Timestamp>,
    /// Those that hold time back, with that time.
    holding: BTreeSet<(Timestamp, Arc<str>)>,
    /// The greatest time of those that have stopped holding it.
    greatest: Timestamp,
    /// How far the task has come. It never goes back.
    reached: Timestamp,
    /// How many batches it has begun, and the partition of the last.
    begun: u64,
    current: Option<Arc<PartitionTime>>,
}

impl Watermarks {
    pub(super) fn new(disorder: Duration, notices: Notices) -> Self {
        Self {
            disorder,
            notices,
            latest: HashMap::new(),
            holding: BTreeSet::from([(Timestamp::MIN, UNKNOWN.into())]),
            greatest: Timestamp::MIN,
            reached: Timestamp::MIN,
            begun: 0,
            current: None,
        }
    }

    pub fn inherit(&mut self, partition: &str, latest: Timestamp) {
        self.latest.insert(partition.into(), latest);
    }

    /// The batch before is wholly emitted.
    pub fn begin(&mut self, partition: &Arc<PartitionTime>) {
        self.follow_notices(self.begun);
        self.begun += 1;
        partition.raise_emitted(self.latest_of(&partition.name));
        self.current = Some(partition.clone());
    }

    /// The current batch has emitted a tuple of this time.
    pub fn note(&mut self, time: Timestamp) {
        if let Some(partition) = self.current.as_ref().filter(|it| it.raise_emitted(time)) {
            self.raise(partition.name.clone(), time);
        }
    }

    pub fn progress(&mut self, is_within_batch: bool) -> Progress {
        self.follow_notices(self.begun - u64::from(is_within_batch));
        let (time, activity, partition) = match self.holding.first() {
            Some((time, name)) => (*time, Activity::Active, Some(name.clone())),
            None => (self.greatest, Activity::Idle, None),
        };
        self.reached = self.reached.max(time);
        Progress {
            watermark: Watermark {
                time: Watermark::trailing(self.reached, self.disorder),
                activity,
            },
            partition: partition.filter(|name| **name != *UNKNOWN),
        }
    }

    fn follow_notices(&mut self, batches: u64) {
        for Notice { partition, change, .. } in self.notices.take(batches) {
            let latest = self.latest_of(&partition);
            match change {
                Change::Holds => _ = self.holding.insert((latest, partition)),
                Change::Reached(time) => self.raise(partition, time),
                Change::Idle | Change::Left => {
                    if matches!(change, Change::Left) {
                        self.latest.remove(&partition);
                    }
                    self.holding.remove(&(latest, partition));
                    self.greatest = self.greatest.max(latest);
                }
            }
        }
    }

    fn raise(&mut self, partition: Arc<str>, time: Timestamp) {
        let latest = self.latest.entry(partition.clone()).or_insert(Timestamp::MIN);
        let before = std::mem::replace(latest, time.max(*latest));
        if let Some((_, partition)) = self.holding.take(&(before, partition)) {
            self.holding.insert((*latest, partition));
        }
    }

    fn latest_of(&self, partition: &str) -> Timestamp {
        self.latest.get(partition).copied().unwrap_or(Timestamp::MIN)
    }
}
