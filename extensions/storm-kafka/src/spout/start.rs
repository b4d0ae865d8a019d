//! Decides where each partition starts.
//!
//! librdkafka has one setting for both a missing commit and a removed offset. The second must be an
//! error, so the first is resolved here.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::util::millis_to_epoch;
use storm_core::Fault;

use super::faults;
use super::partitions::{self, Offsets, PartitionCounts, TopicPartition};
use super::plan::{Plan, Start};
use super::stamp::Stamp;

/// Seconds. A group's tasks all commit their starts within this, so only after it does a commit on
/// one partition mean that the others should have one.
const NEW_GROUP: u64 = 60;

pub struct Starting {
    pub offset: i64,
    pub is_committed: bool,
    /// When the group began on the partition, in seconds since 1970.
    pub since: u64,
}

impl Starting {
    pub fn new(offset: i64) -> Self {
        Self { offset, is_committed: false, since: now() }
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub struct Starts<'a, C: ConsumerContext> {
    pub client: &'a BaseConsumer<C>,
    pub plan: &'a Plan,
    /// The partitions that there were when the task opened.
    pub at_open: &'a PartitionCounts,
    /// Whether a commit was made for an earlier topic of this name.
    pub is_outdated: &'a dyn Fn(&str, &Stamp<'_>) -> bool,
}

/// What the group has stored for some topics.
#[derive(Default)]
struct Commits {
    valid: BTreeMap<TopicPartition, Starting>,
    outdated: BTreeSet<TopicPartition>,
}

impl Commits {
    /// When the group began on this topic.
    fn since(&self, topic: &str) -> Option<u64> {
        let of_topic = self.valid.range(TopicPartition::all_of(topic));
        of_topic.map(|(_, commit)| commit.since).min()
    }
}

impl<C: ConsumerContext> Starts<'_, C> {
    /// `remembered` has what this task once committed, which serves if the group has lost it since.
    pub fn of(
        &self,
        wanted: &[TopicPartition],
        remembered: &Offsets,
    ) -> Result<BTreeMap<TopicPartition, Starting>, Fault> {
        let failed = |error: KafkaError| faults::of("find its offsets", &error, self.plan);
        let mut commits = self.commits(wanted).map_err(failed)?;
        let missing = wanted.iter().filter(|&partition| !commits.valid.contains_key(partition));
        let mut offsets = self.look_up(missing, Offset::Beginning).map_err(failed)?;

        let mut unread = Offsets::new();
        for (partition, offset) in &mut offsets {
            let since = commits.since(&partition.topic);
            let must_have_read = self.plan.start == Start::Committed;
            if commits.outdated.contains(partition) {
                tracing::warn!("{partition} was deleted and made again, so it is read whole");
            } else if let Some(&committed) = remembered.get(partition) {
                *offset = committed;
            } else if since.is_some_and(|since| must_have_read || since + NEW_GROUP < now()) {
                self.check_whole(partition, *offset)?;
            } else if partition.is_in(self.at_open) {
                unread.insert(partition.clone(), *offset);
            }
        }
        offsets.extend(self.of_unread(&unread)?);

        let start = |partition: &TopicPartition| {
            let commit = commits.valid.remove(partition);
            (partition.clone(), commit.unwrap_or_else(|| Starting::new(offsets[partition])))
        };
        Ok(wanted.iter().map(start).collect())
    }

    /// The group reads this partition's topic, so all of the partition is its to read.
    fn check_whole(&self, partition: &TopicPartition, first: i64) -> Result<(), Fault> {
        if first == 0 {
            return Ok(());
        }
        let cause = format_args!(
            "the group has offsets in the topic but none for {partition}, whose records before \
             offset {first} are gone, perhaps unread"
        );
        Err(faults::fatal("start", &cause, faults::ACCEPT_LOSS, self.plan))
    }

    /// The starts in topics that the group is new to, given the first offset of each partition.
    fn of_unread(&self, firsts: &Offsets) -> Result<Offsets, Fault> {
        let look_up = |place| {
            let found = self.look_up(firsts.keys(), place);
            found.map_err(|error| faults::of("find its offsets", &error, self.plan))
        };
        let starts = match (self.plan.start, firsts.keys().next()) {
            (Start::Earliest, _) | (_, None) => firsts.clone(),
            (Start::Latest, _) => return look_up(Offset::End),
            (Start::Time(time), _) => {
                // The ends come first, so that a record that is written meanwhile is not skipped.
                let mut starts = look_up(Offset::End)?;
                starts.extend(look_up(Offset::Offset(millis_to_epoch(time)))?);
                starts
            }
            (Start::Committed, Some(partition)) => {
                let cause = format_args!("the group has no offset for {partition}");
                let remedy = "its name is wrong, or it was idle for longer than the brokers' \
                              `offsets.retention.minutes`; set its offsets, or run once without \
                              `start_at_committed`";
                return Err(faults::fatal("start", &cause, remedy, self.plan));
            }
        };
        let is_cut = |(partition, first): &(&TopicPartition, &i64)| {
            **first > 0 && starts[*partition] == **first
        };
        if let Some((partition, first)) =
            firsts.iter().find(is_cut).filter(|_| self.plan.starts_from_group())
        {
            tracing::warn!(
                "the group `{}` has no offset for {partition}, whose records before offset {first} \
                 are gone; if it is not a new group, its offsets have expired and it may have \
                 missed those",
                self.plan.group
            );
        }
        Ok(starts)
    }

    /// The commits for these partitions, and for the others of their topics.
    fn commits(&self, wanted: &[TopicPartition]) -> KafkaResult<Commits> {
        let mut commits = Commits::default();
        if !self.plan.starts_from_group() || wanted.is_empty() {
            return Ok(commits);
        }
        let mut counts = self.at_open.clone();
        counts.retain(|topic, _| wanted.iter().any(|partition| *partition.topic == **topic));
        let asked: BTreeSet<_> = partitions::all_in(&counts).chain(wanted.to_vec()).collect();
        let timeout = self.plan.kafka.timeout;
        for element in self.client.committed_offsets(partitions::list(&asked), timeout)?.elements()
        {
            element.error()?;
            let Offset::Offset(offset) = element.offset() else { continue };
            let (partition, stamp) =
                (TopicPartition::of(&element), Stamp::parse(element.metadata()));
            if stamp.as_ref().is_some_and(|stamp| (self.is_outdated)(element.topic(), stamp)) {
                commits.outdated.insert(partition);
            } else {
                let since = stamp.map_or(0, |stamp| stamp.since);
                commits.valid.insert(partition, Starting { offset, is_committed: true, since });
            }
        }
        Ok(commits)
    }

    fn look_up<'a>(
        &self,
        partitions: impl IntoIterator<Item = &'a TopicPartition>,
        place: Offset,
    ) -> KafkaResult<Offsets> {
        partitions::look_up(self.client, partitions, place, self.plan.kafka.timeout)
    }
}
