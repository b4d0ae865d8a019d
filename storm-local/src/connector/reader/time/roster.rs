//! Follows a reader's partitions from read to read, and tells the task of each change.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use storm_core::Context;

use super::member::{Member, Survey};
use super::notices::{Change, Notice, Notices, UNKNOWN};
use super::watermarks::Watermarks;
use crate::connector::drift::DriftLimit;
use crate::connector::reader::partition::Partition;
use crate::connector::reader::traits::{Polled, Records};

/// While records flow, a survey of all partitions comes after one read for each so many of them.
const PARTITIONS_PER_READ: usize = 64;
/// The longest wait while there are several, as one may be let go, or fall due to be resumed.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const WARN_OF_EMPTY_AFTER: Duration = Duration::from_secs(10);

pub struct Roster<P> {
    members: BTreeMap<Arc<str>, Member<P>>,
    /// It stands for the partitions, until the reader has named some.
    unknown: Option<Partition<P>>,
    notices: Notices,
    /// Those of this read.
    news: Vec<Notice>,
    batches: u64,
    reads_since_survey: usize,
    /// The time spent in reads, and in the waits that they asked for.
    reading_time: Duration,
    /// When the last read returned, and how long it asked to wait.
    last_read: Option<(Instant, Duration)>,
    disorder: Duration,
    idle_after: Option<Duration>,
    limit: DriftLimit,
    has_warned: bool,
    ctx: Context,
}

impl<P> Roster<P> {
    /// `None` if the spout makes no watermarks.
    pub fn new(ctx: &Context) -> Option<Self> {
        let options = &ctx.graph().components[ctx.graph().position(ctx.component())?].options;
        let (unknown, limit) = (Partition::new(UNKNOWN), DriftLimit::new(options));
        Some(Self {
            disorder: options.disorder?,
            members: [(UNKNOWN.into(), Member::new(&unknown, limit, Duration::ZERO))].into(),
            unknown: Some(unknown),
            notices: Notices::default(),
            news: Vec::new(),
            batches: 0,
            reads_since_survey: 0,
            reading_time: Duration::ZERO,
            last_read: None,
            idle_after: options.idle_after,
            limit,
            has_warned: false,
            ctx: ctx.clone(),
        })
    }

    /// The task's half.
    pub fn watermarks(&self) -> Watermarks {
        Watermarks::new(self.disorder, self.notices.clone())
    }

    pub fn begin_read(&mut self) {
        let now = self.ctx.now();
        if let Some((then, wait)) = self.last_read.replace((now, Duration::ZERO)) {
            self.reading_time += (now - then).min(wait);
        }
    }

    /// The reader is not being asked for records.
    pub fn rest(&mut self) {
        self.last_read = None;
    }

    /// The source is away, which says nothing of what its partitions have.
    pub fn interrupt(&mut self) {
        self.rest();
        self.members.values_mut().for_each(Member::interrupt);
    }

    /// Follows a read, and shortens its wait if something is due before the end of that.
    pub fn end_read<B: Records<Position = P>>(
        &mut self,
        polled: &mut Polled<B>,
        assigned: Option<Vec<Partition<P>>>,
        has_more: impl FnMut(&Partition<P>) -> Option<bool>,
    ) {
        let now = self.ctx.now();
        self.reading_time += self.last_read.map_or(Duration::ZERO, |(began, _)| now - began);
        if let Some(assigned) = assigned {
            assigned.iter().for_each(|partition| self.admit(partition));
            self.forget_unknown();
        }
        self.count(polled);
        self.reads_since_survey += 1;
        let mut wait = Duration::ZERO;
        if let Polled::Wait(time) = polled {
            wait = self.survey(true, has_more).min(*time);
            *time = wait;
        } else if self.reads_since_survey * PARTITIONS_PER_READ >= self.members.len() {
            self.survey(false, has_more);
        }
        self.last_read = Some((now, wait));
        self.post();
    }

    /// Follows a read of a kill.
    pub fn end_drain<B: Records<Position = P>>(&mut self, polled: &Polled<B>) {
        self.count(polled);
        self.post();
    }

    fn count<B: Records<Position = P>>(&mut self, polled: &Polled<B>) {
        let Polled::Records(partition, records) = polled else { return };
        if records.count() > 0 && !partition.is_revoked() {
            self.admit(partition);
            self.forget_unknown();
            let member = self.members.get_mut(partition.name());
            let change = member.and_then(|member| member.stir(records.count()));
            self.tell(partition, change);
        }
        self.batches += 1;
    }

    fn admit(&mut self, partition: &Partition<P>) {
        match self.members.get(partition.name()) {
            Some(member) if member.partition.is(partition) => return,
            Some(_) => self.tell(partition, [Change::Left]),
            None => {}
        }
        let mut member = Member::new(partition, self.limit, self.reading_time);
        self.tell(partition, [Change::Holds].into_iter().chain(member.new_promise(partition)));
        self.members.insert(partition.event_time().name.clone(), member);
    }

    fn forget_unknown(&mut self) {
        if let Some(unknown) = self.unknown.take()
            && self.members[UNKNOWN].partition.is(&unknown)
        {
            self.members.remove(UNKNOWN);
            self.tell(&unknown, [Change::Left]);
        }
    }

    /// Returns how long the next may be put off.
    fn survey(
        &mut self,
        is_dry: bool,
        mut has_more: impl FnMut(&Partition<P>) -> Option<bool>,
    ) -> Duration {
        self.reads_since_survey = 0;
        let survey = Survey { now: self.reading_time, is_dry, idle_after: self.idle_after };
        self.members.retain(|name, member| {
            let notice = |change| Notice { after: self.batches, partition: name.clone(), change };
            let Some(partition) = member.partition.upgrade().filter(|it| !it.is_over()) else {
                self.news.push(notice(Change::Left));
                return false;
            };
            let has_more = self.unknown.is_none().then(|| has_more(&partition)).flatten();
            self.news.extend(member.new_promise(&partition).map(notice));
            self.news.extend(member.observe(&partition, has_more, survey).map(notice));
            true
        });
        self.warn_of_empty();
        if self.pause_those_ahead() {
            return Duration::ZERO;
        }
        let until_idle = self.members.values().filter_map(|it| it.until_idle(survey)).min();
        let until_idle = until_idle.unwrap_or(Duration::MAX);
        if self.members.len() > 1 { until_idle.min(LONGEST_WAIT) } else { until_idle }
    }

    /// Otherwise a topology with one empty partition would give no results, and no sign of why.
    fn warn_of_empty(&mut self) {
        let mut members = self.members.iter().filter(|(name, _)| ***name != *UNKNOWN);
        if !self.has_warned
            && let Some((name, _)) = members
                .find(|(_, it)| it.has_been_empty_for(WARN_OF_EMPTY_AFTER, self.reading_time))
        {
            self.has_warned = true;
            tracing::warn!(
                spout = self.ctx.component(),
                "`{name}` has no records yet, so event time stands still and no window closes; to \
                 go on without it, set `idle_after`"
            );
        }
    }

    /// Returns whether it resumed any.
    fn pause_those_ahead(&mut self) -> bool {
        let least = self.members.values().filter_map(|it| it.catching_up(self.reading_time)).min();
        let mut has_resumed = false;
        for member in self.members.values_mut() {
            let Some(partition) = member.partition.upgrade() else { continue };
            let must_pause = member.must_pause(least);
            has_resumed |= partition.is_paused() && !must_pause;
            partition.set_paused(must_pause);
        }
        has_resumed
    }

    fn tell(&mut self, partition: &Partition<P>, changes: impl IntoIterator<Item = Change>) {
        let (after, name) = (self.batches, &partition.event_time().name);
        let notice = |change| Notice { after, partition: name.clone(), change };
        self.news.extend(changes.into_iter().map(notice));
    }

    fn post(&mut self) {
        if !self.news.is_empty() {
            self.notices.post(self.news.drain(..));
            self.ctx.waker().wake();
        }
    }
}
