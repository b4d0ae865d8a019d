//! What our spouts have in common: which tuple comes next, when it is due, and what was acked.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use storm_core::prelude::*;

use super::SharedHarvest;
use crate::engines::work;
use crate::job::Job;

/// One spout task's share of the input. A failed tuple is not replayed: it fails the run's checks.
#[derive(Clone)]
pub struct Feed {
    input: u64,
    next: u64,
    end: u64,
    stride: u64,
    tracked: bool,
    acked: u64,
    schedule: Option<Schedule>,
    harvest: SharedHarvest,
}

impl Feed {
    pub(super) fn new(job: &Job, harvest: SharedHarvest) -> Self {
        Self {
            input: job.input,
            next: 0,
            end: 0,
            stride: 1,
            tracked: job.case.is_acked(),
            acked: 0,
            schedule: job.case.workload.pace().map(Schedule::new),
            harvest,
        }
    }

    pub fn open(&mut self, ctx: &Context) {
        self.harvest.lock().began.get_or_insert_with(Instant::now);
        let (task, tasks) = (ctx.task_index(), ctx.task_count());
        // On a schedule the tasks take turns, so that all of them keep emitting.
        (self.next, self.end, self.stride) = if self.schedule.is_some() {
            (task as u64, self.input, tasks as u64)
        } else {
            let share = work::share(self.input, task, tasks);
            (share.start, share.end, 1)
        };
    }

    /// Emits the next tuple if it is due. As on Storm, it carries an id only when acking is on.
    #[inline]
    pub fn emit_next<T: Tuple>(
        &mut self,
        out: &mut SpoutOut<T, u64>,
        tuple_at: impl FnOnce(u64) -> T,
    ) -> Next {
        let index = self.next;
        if index >= self.end {
            return Next::Done;
        }
        if let Some(wait) = self.schedule.as_ref().and_then(|it| it.wait_for(index)) {
            return Next::Sleep(wait);
        }
        self.next += self.stride;
        if self.tracked {
            out.emit_with_id(tuple_at(index), index);
        } else {
            out.emit(tuple_at(index));
        }
        Next::Ready
    }

    #[inline]
    pub fn ack(&mut self, index: u64) {
        self.acked += 1;
        if let Some(schedule) = &mut self.schedule {
            schedule.record_ack(index);
        }
    }

    pub fn close(&mut self) {
        let mut harvest = self.harvest.lock();
        harvest.acked += self.acked;
        if let Some(schedule) = &self.schedule {
            harvest.latency_nanos.resize(self.input as usize, 0);
            for &(index, latency) in &schedule.latencies {
                harvest.latency_nanos[index as usize] = latency.as_nanos() as u64;
            }
        }
    }
}

/// Fixed emit times. Latency counts from these, so a late emit cannot hide a stall.
#[derive(Clone)]
struct Schedule {
    interval: Duration,
    /// Set by whichever task is asked for a tuple first.
    start: Arc<OnceLock<Instant>>,
    latencies: Vec<(u64, Duration)>,
}

impl Schedule {
    fn new(per_second: u64) -> Self {
        Self {
            interval: Duration::from_nanos(1_000_000_000 / per_second),
            start: Arc::default(),
            latencies: Vec::new(),
        }
    }

    fn due(&self, index: u64) -> Instant {
        *self.start.get_or_init(Instant::now) + self.interval * index as u32
    }

    fn wait_for(&self, index: u64) -> Option<Duration> {
        self.due(index).checked_duration_since(Instant::now())
    }

    fn record_ack(&mut self, index: u64) {
        self.latencies.push((index, self.due(index).elapsed()));
    }
}
