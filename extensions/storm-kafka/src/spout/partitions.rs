//! Partitions and offsets as plain values, to and from librdkafka's lists.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::topic_partition_list::TopicPartitionListElem;
use rdkafka::{Offset, TopicPartitionList};

/// An offset for each of some partitions.
pub type Offsets = BTreeMap<TopicPartition, i64>;
/// How many partitions each of some topics has.
pub type PartitionCounts = BTreeMap<String, i32>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicPartition {
    pub topic: Arc<str>,
    pub number: i32,
}

impl TopicPartition {
    pub fn new(topic: &str, number: i32) -> Self {
        Self { topic: topic.into(), number }
    }

    pub fn of(element: &TopicPartitionListElem<'_>) -> Self {
        Self::new(element.topic(), element.partition())
    }

    /// Bounds on every partition of a topic.
    pub fn all_of(topic: &str) -> RangeInclusive<Self> {
        Self::new(topic, 0)..=Self::new(topic, i32::MAX)
    }

    /// What checkpoints store its place under.
    pub fn name(&self) -> String {
        format!("{}-{}", self.topic, self.number)
    }

    pub fn named(name: &str) -> Option<Self> {
        let (topic, number) = name.rsplit_once('-')?;
        Some(Self::new(topic, number.parse().ok()?))
    }

    pub fn is_in(&self, counts: &PartitionCounts) -> bool {
        counts.get(&*self.topic).is_some_and(|&count| self.number < count)
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` partition {}", self.topic, self.number)
    }
}

pub fn all_in(counts: &PartitionCounts) -> impl Iterator<Item = TopicPartition> {
    counts.iter().flat_map(|(topic, &count)| (0..count).map(|at| TopicPartition::new(topic, at)))
}

pub fn list<'a>(partitions: impl IntoIterator<Item = &'a TopicPartition>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for partition in partitions {
        list.add_partition(&partition.topic, partition.number);
    }
    list
}

pub fn list_at(offsets: &Offsets) -> KafkaResult<TopicPartitionList> {
    let list = list(offsets.keys());
    for (mut element, &offset) in list.elements().into_iter().zip(offsets.values()) {
        element.set_offset(Offset::Offset(offset))?;
    }
    Ok(list)
}

/// The partitions of `list` that have a real offset.
pub fn offsets_of(list: &TopicPartitionList) -> KafkaResult<Offsets> {
    let mut offsets = Offsets::new();
    for element in list.elements() {
        element.error()?;
        if let Offset::Offset(offset) = element.offset() {
            offsets.insert(TopicPartition::of(&element), offset);
        }
    }
    Ok(offsets)
}

/// Asks the brokers for the `Beginning` or `End` of each partition, or for its first record from a
/// time in milliseconds. A partition may have no such record, but it always has the two edges.
pub fn look_up<'a, C: ConsumerContext>(
    client: &BaseConsumer<C>,
    partitions: impl IntoIterator<Item = &'a TopicPartition>,
    place: Offset,
    timeout: Duration,
) -> KafkaResult<Offsets> {
    let mut asked = list(partitions);
    let count = asked.count();
    if count == 0 {
        return Ok(Offsets::new());
    }
    asked.set_all_offsets(place)?;
    let found = offsets_of(&client.offsets_for_times(asked, timeout)?)?;
    let is_whole = found.len() == count || matches!(place, Offset::Offset(_));
    is_whole.then_some(found).ok_or(KafkaError::OffsetFetch(Code::OffsetNotAvailable))
}
