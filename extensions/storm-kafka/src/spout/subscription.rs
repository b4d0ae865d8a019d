//! Keeps a task's share of the partitions in step with the topics that there are.

use std::sync::atomic::Ordering::Relaxed;

use rdkafka::consumer::Consumer;
use storm_core::Fault;

use super::member::Client;
use super::partitions::{self, PartitionCounts, TopicPartition};
use super::{faults, resume};

pub struct Subscription {
    topics: PartitionCounts,
}

impl Subscription {
    pub fn new(client: &Client, topics: PartitionCounts) -> Result<Self, Fault> {
        let member = client.context();
        if topics.is_empty() {
            let (cause, plan) = (&"no topic matches", &member.plan);
            let remedy = "the pattern must match a whole name, so write `.*` for any text";
            if plan.is_bounded {
                return Err(faults::fatal("start", cause, remedy, plan));
            }
            member.ctx.report_error(faults::describe("read yet", cause, remedy, plan));
        }
        let mut subscription = Self { topics: PartitionCounts::new() };
        subscription.extend(client, topics)?;
        Ok(subscription)
    }

    pub fn change(&mut self, client: &Client, topics: PartitionCounts) -> Result<(), Fault> {
        for deleted in self.topics.keys().filter(|&topic| !topics.contains_key(topic)) {
            leave_deleted(client, deleted)?;
        }
        let plan = &client.context().plan;
        if plan.is_bounded {
            self.topics.retain(|topic, _| topics.contains_key(topic));
            return Ok(());
        }
        for new in topics.keys().filter(|&topic| !self.topics.contains_key(topic)) {
            // This has librdkafka log the topic's id before the first commit needs it.
            let _ = client.fetch_metadata(Some(new), plan.kafka.timeout);
        }
        self.extend(client, topics)
    }

    /// Those of this task's partitions that checkpoints have, but need not keep.
    pub fn forget_deleted(&self, client: &Client) -> Vec<TopicPartition> {
        let (ctx, mut deleted) =
            (&client.context().ctx, resume::forget_deleted(client, &self.topics));
        deleted.retain(|partition| owner(partition, ctx.task_count()) == ctx.task_index());
        deleted
    }

    fn extend(&mut self, client: &Client, topics: PartitionCounts) -> Result<(), Fault> {
        let member = client.context();
        let before = std::mem::replace(&mut self.topics, topics);
        if !member.plan.joins_group() {
            let (task, tasks) = (member.ctx.task_index(), member.ctx.task_count());
            let is_taken = |it: &TopicPartition| !it.is_in(&before) && owner(it, tasks) == task;
            let added = partitions::all_in(&self.topics).filter(is_taken);
            member.given.lock().get_or_insert_default().extend(added);
        } else if self.topics.is_empty() {
            client.unsubscribe();
        } else if !self.topics.keys().eq(before.keys()) {
            let names: Vec<_> = self.topics.keys().map(String::as_str).collect();
            let remedy = "run the topology again";
            let refused = |error| faults::fatal("subscribe", &error, remedy, &member.plan);
            client.subscribe(&names).map_err(refused)?;
        }
        Ok(())
    }
}

/// The task that reads a partition when no group assigns them. It depends on no other topic, so the
/// tasks agree although they learn of topics at different times.
fn owner(partition: &TopicPartition, tasks: usize) -> usize {
    let first: usize = partition.topic.bytes().map(usize::from).sum();
    (first + partition.number as usize) % tasks
}

/// A pattern's topics may come and go, but a named one may not.
fn leave_deleted(client: &Client, topic: &str) -> Result<(), Fault> {
    let member = client.context();
    if member.plan.topics.names().is_some() {
        let cause = format_args!(
            "the topic `{topic}` was deleted, so any records that had not been read are lost"
        );
        let remedy = "create it, and run the topology again";
        return Err(faults::fatal("read", &cause, remedy, &member.plan));
    }
    let mut leases = member.leases();
    leases.retain(|lease| *lease.partition.topic == *topic);
    let list = partitions::list(leases.iter().map(|lease| &lease.partition));
    if let Some(places) = &mut *member.places.lock() {
        places.extend(leases.iter().map(|lease| (lease.partition.clone(), member.place(lease))));
        leases.iter().for_each(|lease| lease.expire());
        member.unassign(client, &list)?;
    } else if !member.plan.joins_group() {
        member.give_up(client, &list)?;
    }
    for lease in &leases {
        let reached = if member.plan.is_stateful {
            lease.next()
        } else {
            lease.revoke();
            lease.position()
        };
        let (partition, unread) = (&lease.partition, reached..lease.end.load(Relaxed));
        if !unread.is_empty() {
            member.ctx.report_loss(format_args!(
                "{partition} was deleted before offsets {unread:?} had been processed; delete a \
                 topic only when its lag is 0"
            ));
        }
    }
    member.forget(topic);
    Ok(())
}
