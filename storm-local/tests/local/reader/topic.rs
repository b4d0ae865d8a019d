//! A partitioned log in memory, and its reader.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use storm_local::reader::{
    Partition, Polled, Reader, ReaderContext, ReaderSpout, Records, Recovery, Restart,
};

use crate::support::*;

/// Stands for a record that holds nothing.
pub const TOMBSTONE: &str = "-";

#[derive(Clone, Default)]
pub struct Topic(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    /// Each record is the text of a number, or is bad.
    pub records: BTreeMap<String, Vec<String>>,
    pub committed: BTreeMap<String, usize>,
    /// The most records in one read, or 4.
    pub batch: Option<usize>,
    /// Whether reading ends with the records that there are.
    pub is_bounded: bool,
    pub restart: Option<Restart>,
    pub recovery: Recovery,
    /// Whether a partition with no commit starts after its last record.
    pub starts_at_latest: bool,
    /// What every commit fails with.
    pub commit_fault: Option<Fault>,
    /// What every read and commit fails with.
    pub fault: Option<Fault>,
    /// The partitions that the next read revokes, and then takes again from their commits.
    pub to_reassign: Vec<String>,
    pub to_report_lost: Vec<String>,
    pub assigned: BTreeMap<String, Partition<usize>>,
    pub settled: BTreeSet<(String, usize)>,
    pub commits: Vec<(String, usize)>,
    pub records_read: usize,
    pub reads: Vec<std::time::Instant>,
    pub idles: usize,
    pub closes: usize,
}

impl Topic {
    /// One partition, called `a`.
    pub fn of(records: impl IntoIterator<Item: ToString>) -> Self {
        let topic = Self::default();
        topic.append("a", records);
        topic
    }

    pub fn bounded(self) -> Self {
        self.state().is_bounded = true;
        self
    }

    pub fn append(&self, partition: &str, records: impl IntoIterator<Item: ToString>) {
        let records = records.into_iter().map(|record| record.to_string());
        self.state().records.entry(partition.into()).or_default().extend(records);
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub fn committed(&self, partition: &str) -> usize {
        self.state().committed.get(partition).copied().unwrap_or(0)
    }

    pub fn spout(&self) -> ReaderSpout<TopicReader> {
        ReaderSpout::new(self.clone())
    }
}

pub struct TopicReader {
    topic: Topic,
    next: BTreeMap<String, usize>,
    turn: usize,
}

impl Reader for TopicReader {
    type Settings = Topic;
    type Records = Slice;

    fn recovery(topic: &Topic) -> Recovery {
        topic.state().recovery
    }

    fn open(topic: &Topic, _: &ReaderContext) -> Result<Self, Fault> {
        topic.state().assigned.clear();
        Ok(Self { topic: topic.clone(), next: BTreeMap::new(), turn: 0 })
    }

    fn restart(&self) -> Restart {
        self.topic.state().restart.unwrap_or(Restart::FromCommit)
    }

    fn committed(&mut self) -> Result<Vec<(String, usize)>, Fault> {
        let state = self.topic.state();
        let ends = state.records.iter().map(|(name, all)| (name.clone(), all.len()));
        let starts = ends.filter(|_| state.starts_at_latest).chain(state.committed.clone());
        Ok(BTreeMap::from_iter(starts).into_iter().collect())
    }

    fn seek(&mut self, partition: &str, position: usize) -> Result<(), Fault> {
        self.next.insert(partition.into(), position);
        Ok(())
    }

    fn read(&mut self, ctx: &ReaderContext) -> Result<Polled<Slice>, Fault> {
        let state = &mut *self.topic.state();
        state.reads.push(ctx.now());
        state.fault.clone().map_or(Ok(()), Err)?;
        state.to_report_lost.drain(..).for_each(|what| ctx.report_loss(what));
        for name in state.to_reassign.drain(..) {
            state.assigned.remove(&name).inspect(|partition| partition.revoke());
            self.next.insert(name.clone(), state.committed.get(&name).copied().unwrap_or(0));
        }
        let next = |name: &str| self.next.get(name).copied().unwrap_or(0);
        let own = state.records.iter().skip(ctx.task_index()).step_by(ctx.task_count());
        let unread: Vec<_> = own.filter(|(name, all)| next(name) < all.len()).collect();
        if unread.is_empty() {
            return Ok(if state.is_bounded { Polled::End } else { Polled::Wait(ms(20)) });
        }
        self.turn += 1;
        let (name, all) = unread[self.turn % unread.len()];
        let first = next(name);
        let texts: Vec<_> = all[first..].iter().take(state.batch.unwrap_or(4)).cloned().collect();
        self.next.insert(name.clone(), first + texts.len());
        state.records_read += texts.len();
        let partition = state.assigned.entry(name.clone()).or_insert_with(|| Partition::new(name));
        let slice = Slice { topic: self.topic.clone(), name: name.clone(), first, texts };
        Ok(Polled::Records(partition.clone(), slice))
    }

    fn idle(&mut self, _: &ReaderContext) -> Result<(), Fault> {
        self.topic.state().idles += 1;
        Ok(())
    }

    fn commit(
        &mut self,
        positions: &[(Partition<usize>, usize)],
        _: &ReaderContext,
    ) -> Result<(), Fault> {
        let mut state = self.topic.state();
        state.fault.clone().or(state.commit_fault.clone()).map_or(Ok(()), Err)?;
        for (partition, position) in positions {
            let name = partition.name().to_owned();
            let is_settled = |offset| state.settled.contains(&(name.clone(), offset));
            assert!(state.recovery.rewinds || (0..*position).all(is_settled));
            state.commits.push((name.clone(), *position));
            let before = state.committed.insert(name, *position);
            assert!(before <= Some(*position), "it went back from {before:?} to {position}");
        }
        Ok(())
    }

    fn lag(&mut self, _: &ReaderContext) -> Option<u64> {
        let state = self.topic.state();
        let settled = state.assigned.values().filter_map(Partition::position).sum::<usize>();
        Some((state.records.values().map(Vec::len).sum::<usize>() - settled) as u64)
    }

    fn close(self, _: &ReaderContext) -> Result<(), Fault> {
        self.topic.state().closes += 1;
        Ok(())
    }
}

pub struct Slice {
    topic: Topic,
    name: String,
    first: usize,
    texts: Vec<String>,
}

impl Records for Slice {
    type Tuple = u64;
    type Letter = String;
    type Position = usize;

    fn count(&self) -> usize {
        self.texts.len()
    }

    fn bytes(&self) -> usize {
        self.texts.iter().map(String::len).sum()
    }

    fn decode(&mut self, index: usize) -> Result<Option<u64>, Fault> {
        match self.texts[index].trim() {
            TOMBSTONE => Ok(None),
            "panic" => panic!("a bug in the decoder"),
            text => Ok(Some(text.parse()?)),
        }
    }

    fn letter(&mut self, index: usize) -> String {
        self.texts[index].clone()
    }

    fn position(&self, index: usize) -> usize {
        self.first + index
    }

    fn describe(&self, index: usize) -> Option<String> {
        Some(format!("offset {} of `{}`", self.position(index), self.name))
    }

    fn settle(&mut self, index: usize) {
        self.topic.state().settled.insert((self.name.clone(), self.position(index)));
    }
}

/// Runs a spout whose tuples and dead letters nobody takes.
pub fn discarding(spout: ReaderSpout<TopicReader>) -> Topology {
    topology! {
        spout source = spout;
        source => _;
        source.dead_letters => _;
    }
}
