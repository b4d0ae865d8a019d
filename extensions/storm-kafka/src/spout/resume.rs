//! Decides where each partition starts in a stateful topology: at its place in the checkpoint.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;
use storm_core::Fault;

use super::faults;
use super::member::{Client, Member};
use super::partitions::{PartitionCounts, TopicPartition};
use super::place::Place;
use super::plan::Plan;
use super::start::Starting;

pub type Places = BTreeMap<TopicPartition, Place>;
type Starts = BTreeMap<TopicPartition, Starting>;

/// What `places` lacks has appeared since, and is read whole.
pub fn from(places: &Places, client: &Client, wanted: &[TopicPartition]) -> Result<Starts, Fault> {
    let member = client.context();
    let (firsts, mut starts) = (member.look_up(client, wanted, Offset::Beginning)?, Starts::new());
    for partition in wanted {
        let topic_id = member.topic_id(&partition.topic);
        let is_valid = |place: &Place| !place.is_in_another_topic(topic_id.as_deref());
        let mut of_topic = places.range(TopicPartition::all_of(&partition.topic));
        let offset = match places.get(partition) {
            Some(place) if is_valid(place) => place.offset,
            Some(_) => accept_new_topic(member, partition).map(|()| firsts[partition])?,
            // It was added to a topic that was being read, so none of it may be missing.
            None if of_topic.any(|(_, place)| is_valid(place)) => 0,
            None => firsts[partition],
        };
        starts.insert(partition.clone(), Starting::new(offset));
    }
    Ok(starts)
}

/// Checks that the brokers still have each start.
pub fn check(starts: &mut Starts, client: &Client) -> Result<(), Fault> {
    let member = client.context();
    let firsts = member.look_up(client, starts.keys(), Offset::Beginning)?;
    let ends = member.look_up(client, starts.keys(), Offset::End)?;
    for (partition, Starting { offset, .. }) in starts {
        let held = firsts[partition]..ends[partition];
        // An open transaction holds the end back, so only a fetch can prove a start to be past it.
        if *offset < held.start || (*offset > held.end && member.plan.skips_lost_records) {
            let cause = format!("offset {offset} of {partition} is gone, as it now holds {held:?}");
            accept_loss(member, &cause)?;
            *offset = held.end.min(held.start.max(*offset));
        }
    }
    Ok(())
}

/// Takes out the places of a pattern's topics that have been deleted, and returns their partitions.
/// A topic that this user may no longer see keeps its places, so that nothing of it is read twice.
pub fn forget_deleted(client: &Client, listed: &PartitionCounts) -> Vec<TopicPartition> {
    let member = client.context();
    let Plan { kafka, topics, .. } = &member.plan;
    let is_deleted = |topic: &str| {
        let Ok(metadata) = client.fetch_metadata(Some(topic), kafka.timeout) else { return false };
        let error = metadata.topics().first().and_then(|topic| topic.error());
        error.map(Code::from) == Some(Code::UnknownTopicOrPartition)
    };
    let mut places = member.places.lock();
    let Some(places) = places.as_mut() else { return Vec::new() };
    let mut deleted: BTreeSet<_> = places.keys().map(|partition| partition.topic.clone()).collect();
    deleted.retain(|it| topics.includes(it) && !listed.contains_key(&**it) && is_deleted(it));
    let forgotten = places.extract_if(.., |partition, _| deleted.contains(&partition.topic));
    forgotten.map(|(partition, _)| partition).collect()
}

/// A pattern's topics may come and go, but a named one may not.
fn accept_new_topic(member: &Member, partition: &TopicPartition) -> Result<(), Fault> {
    let cause = format_args!(
        "{partition} is not the one in the checkpoint: its topic was deleted and made again, or \
         these are other brokers"
    );
    if member.plan.topics.names().is_some() {
        return accept_loss(member, &cause);
    }
    member.ctx.report_error(format_args!("{cause}; it is read whole"));
    Ok(())
}

fn accept_loss(member: &Member, cause: &dyn Display) -> Result<(), Fault> {
    if !member.plan.skips_lost_records {
        return Err(faults::fatal("resume", cause, faults::SKIP_LOSS, &member.plan));
    }
    member.ctx.report_error(format_args!("{cause}; `skip_lost_records` goes on with what is left"));
    Ok(())
}
