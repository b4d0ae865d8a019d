//! What the reader's side knows of one partition: whether it is quiet, catching up or far ahead.
//!
//! Its moments are in *reading time*, which stands still while the reader is not asked for records.

use std::time::Duration;

use storm_core::Timestamp;

use super::notices::Change;
use crate::connector::drift::{DriftLimit, LEASE};
use crate::connector::reader::partition::{Partition, WeakPartition};

pub struct Member<P> {
    pub partition: WeakPartition<P>,
    /// The bound that the task has been told of.
    promised: Timestamp,
    /// Its time when that last rose, and the moment.
    rose: (Timestamp, Duration),
    has_more: bool,
    /// Whether the reader has ever said if it has more, so that a dry read proves nothing.
    is_answered_for: bool,
    quiet_since: Option<Duration>,
    is_idle: bool,
    given: u64,
    limit: DriftLimit,
}

/// What is known at a survey.
#[derive(Clone, Copy)]
pub struct Survey {
    pub now: Duration,
    /// Whether the last read found nothing.
    pub is_dry: bool,
    pub idle_after: Option<Duration>,
}

impl<P> Member<P> {
    pub fn new(partition: &Partition<P>, limit: DriftLimit, now: Duration) -> Self {
        Self {
            partition: partition.downgrade(),
            promised: Timestamp::MIN,
            rose: (Timestamp::MIN, now),
            has_more: false,
            is_answered_for: false,
            quiet_since: None,
            is_idle: false,
            given: 0,
            limit,
        }
    }

    /// It has given so many records, or is known to have some.
    pub fn stir(&mut self, records: usize) -> Option<Change> {
        self.given += records as u64;
        (self.has_more, self.quiet_since) = (true, None);
        std::mem::take(&mut self.is_idle).then_some(Change::Holds)
    }

    pub fn interrupt(&mut self) {
        self.quiet_since = None;
    }

    pub fn new_promise(&mut self, partition: &Partition<P>) -> Option<Change> {
        let promised = partition.promised();
        (promised > std::mem::replace(&mut self.promised, promised))
            .then_some(Change::Reached(promised))
    }

    /// `has_more` is the reader's own answer.
    pub fn observe(
        &mut self,
        partition: &Partition<P>,
        has_more: Option<bool>,
        Survey { now, is_dry, idle_after }: Survey,
    ) -> Option<Change> {
        // A pause is not its fault, so it does not end its lease.
        if partition.time() > self.rose.0 || partition.is_paused() {
            self.rose = (partition.time(), now);
        }
        self.is_answered_for |= has_more.is_some();
        let seems_dry = is_dry && !self.is_answered_for && !partition.is_paused();
        if has_more.or(seems_dry.then_some(false))? {
            return self.stir(0);
        }
        self.has_more = false;
        if partition.is_paused() {
            self.quiet_since = None;
            return None;
        }
        let is_due = now - *self.quiet_since.get_or_insert(now) >= idle_after?;
        (is_due && !std::mem::replace(&mut self.is_idle, true)).then_some(Change::Idle)
    }

    /// How long it has yet to be quiet for, if it is on its way to being idle.
    pub fn until_idle(&self, Survey { now, idle_after, .. }: Survey) -> Option<Duration> {
        idle_after?.checked_sub(now - self.quiet_since?).filter(|rest| !rest.is_zero())
    }

    /// Whether it has been holding time at its very start for so long, with nothing to give.
    pub fn has_been_empty_for(&self, time: Duration, now: Duration) -> bool {
        let is_empty = self.rose.0 == Timestamp::MIN && self.given == 0 && !self.is_idle;
        is_empty && self.quiet_since.is_some_and(|since| now - since >= time)
    }

    /// Its time, if others should wait for it.
    pub fn catching_up(&self, now: Duration) -> Option<Timestamp> {
        (self.has_more && now < self.rose.1 + LEASE).then_some(self.rose.0)
    }

    pub fn must_pause(&mut self, least: Option<Timestamp>) -> bool {
        self.limit.is_passed(self.rose.0, least, self.given)
    }
}
