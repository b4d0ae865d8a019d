//! A partitioned log of times in memory, and a reader that says all it can of its partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use storm_local::reader::{
    Partition, Polled, Reader, ReaderContext, ReaderSpout, Records, Recovery, Restart,
};

use crate::support::*;

#[derive(Clone, Default)]
pub struct TimedLog(Arc<Mutex<Content>>);

#[derive(Default)]
pub struct Content {
    /// Partition `n` is called `pn`, and is read by task `n % tasks`.
    pub times: Vec<Vec<i64>>,
    /// The most records in one read of each partition, or 4.
    pub batch: BTreeMap<usize, usize>,
    /// Those that end with the records that they have.
    pub closed: BTreeSet<usize>,
    pub revoked: BTreeSet<usize>,
    /// Those whose records are at the source, but do not arrive.
    pub stuck: BTreeSet<usize>,
    pub is_away: bool,
    /// Whether the reader only gives records.
    pub is_silent: bool,
    pub peeks: bool,
}

impl TimedLog {
    pub fn of(times: impl IntoIterator<Item: IntoIterator<Item = i64>>) -> Self {
        let times = times.into_iter().map(Vec::from_iter).collect();
        Self(Arc::new(Mutex::new(Content { times, ..Content::default() })))
    }

    pub fn content(&self) -> MutexGuard<'_, Content> {
        self.0.lock()
    }

    pub fn close(&self) {
        let content = &mut *self.content();
        content.closed.extend(0..content.times.len());
    }

    pub fn spout(&self) -> ReaderSpout<TimedReader> {
        ReaderSpout::new(self.clone())
    }
}

pub struct TimedReader {
    log: TimedLog,
    own: BTreeMap<usize, Partition<usize>>,
    new: Vec<Partition<usize>>,
    next: BTreeMap<usize, usize>,
    turn: usize,
}

fn number_of(name: &str) -> usize {
    name[1..].parse().unwrap()
}

impl TimedReader {
    fn unread<'a>(&self, content: &'a Content, number: usize) -> &'a [i64] {
        &content.times[number][self.next.get(&number).copied().unwrap_or(0)..]
    }
}

impl Reader for TimedReader {
    type Settings = TimedLog;
    type Records = Times;

    fn recovery(_: &TimedLog) -> Recovery {
        Recovery { rewinds: true, remembers_place: false }
    }

    fn open(log: &TimedLog, _: &ReaderContext) -> Result<Self, Fault> {
        let (own, new, next, turn) = Default::default();
        Ok(Self { log: log.clone(), own, new, next, turn })
    }

    fn restart(&self) -> Restart {
        Restart::FromStart
    }

    fn seek(&mut self, partition: &str, position: usize) -> Result<(), Fault> {
        self.next.insert(number_of(partition), position);
        Ok(())
    }

    fn read(&mut self, ctx: &ReaderContext) -> Result<Polled<Times>, Fault> {
        let (log, mut ready) = (self.log.clone(), Vec::new());
        let content = log.content();
        if content.is_away {
            return Err(Fault::transient("it is away"));
        }
        for number in (ctx.task_index()..content.times.len()).step_by(ctx.task_count()) {
            let unread = self.unread(&content, number);
            let partition = self
                .own
                .entry(number)
                .or_insert_with(|| self.new.push_mut(Partition::new(format!("p{number}"))).clone());
            match unread.first() {
                _ if content.revoked.contains(&number) => partition.revoke(),
                None if content.closed.contains(&number) => partition.end(),
                None => {}
                Some(&first) => {
                    if content.peeks {
                        partition.advance_time(Timestamp::from_millis(first));
                    }
                    if !partition.is_paused() && !content.stuck.contains(&number) {
                        ready.push(number);
                    }
                }
            }
        }
        if ready.is_empty() {
            let is_read = |&number: &usize| self.unread(&content, number).is_empty();
            let is_done =
                content.closed.len() == content.times.len() && self.own.keys().all(is_read);
            return Ok(if is_done { Polled::End } else { Polled::Wait(ms(20)) });
        }
        let number = ready[self.turn % ready.len()];
        self.turn += 1;
        let (unread, most) = (self.unread(&content, number), content.batch.get(&number));
        let times = unread[..unread.len().min(*most.unwrap_or(&4))].to_vec();
        if times.len() == unread.len() && content.closed.contains(&number) {
            self.own[&number].end();
        }
        let next = self.next.entry(number).or_default();
        let first = std::mem::replace(next, *next + times.len());
        Ok(Polled::Records(self.own[&number].clone(), Times { first, times }))
    }

    fn assigned(&mut self) -> Option<Vec<Partition<usize>>> {
        (!self.log.content().is_silent).then(|| std::mem::take(&mut self.new))
    }

    fn has_more(&mut self, partition: &Partition<usize>) -> Option<bool> {
        let content = self.log.content();
        (!content.is_silent).then(|| !self.unread(&content, number_of(partition.name())).is_empty())
    }
}

pub struct Times {
    first: usize,
    times: Vec<i64>,
}

impl Records for Times {
    type Tuple = Timestamp;
    type Letter = ();
    type Position = usize;

    fn count(&self) -> usize {
        self.times.len()
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.times)
    }

    fn decode(&mut self, index: usize) -> Result<Option<Timestamp>, Fault> {
        Ok(Some(Timestamp::from_millis(self.times[index])))
    }

    fn letter(&mut self, _: usize) {}

    fn position(&self, index: usize) -> usize {
        self.first + index
    }
}
