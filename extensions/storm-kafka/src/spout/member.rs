//! A task's part in its consumer group: taking partitions, committing them, and handing them over.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use storm_core::{Context, Fault};

use super::faults;
use super::inbox::Inbox;
use super::lease::Lease;
use super::plan::Plan;
use crate::cluster;

/// How long a rebalance waits for the tuples in flight, which spares the next owner repeating them.
const HANDOVER: Duration = Duration::from_secs(5);
const HANDOVER_CHECK: Duration = Duration::from_millis(5);
const LOOKUP_PAUSE: Duration = Duration::from_millis(500);

pub type Client = BaseConsumer<Member>;
/// An offset for each of some partitions.
pub type PartitionOffsets = BTreeMap<i32, i64>;

pub struct Member {
    pub plan: Plan,
    pub inbox: Arc<Inbox>,
    pub ctx: Context,
    /// librdkafka's words for the error that was polled last.
    pub last_error: Mutex<String>,
    /// How many partitions the topic had when the task opened.
    pub partitions_at_open: OnceLock<i32>,
    /// Tells the reader to look at the leases again.
    pub has_changed: AtomicBool,
    leases: Mutex<Vec<Arc<Lease>>>,
    /// What the group is known to have. It is locked throughout a commit, so that commits never
    /// overtake one another, or outlive their lease.
    committed: Mutex<PartitionOffsets>,
}

impl Member {
    pub fn new(plan: Plan, inbox: Arc<Inbox>, ctx: Context) -> Self {
        let (last_error, partitions_at_open, has_changed, leases, committed) = Default::default();
        Self { plan, inbox, ctx, last_error, partitions_at_open, has_changed, leases, committed }
    }

    /// Logs a fault at once. A permanent one ends the run when the spout is next asked.
    pub fn report(&self, fault: Fault) {
        self.ctx.report_error(&fault);
        if fault.is_permanent() {
            self.inbox.fail(fault);
        }
    }

    pub fn leases(&self) -> Vec<Arc<Lease>> {
        self.leases.lock().clone()
    }

    pub fn list(
        &self,
        offsets: impl IntoIterator<Item = (i32, Offset)>,
    ) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in offsets {
            list.add_partition(&self.plan.topic, partition).set_offset(offset)?;
        }
        Ok(list)
    }

    fn list_at(&self, offsets: &PartitionOffsets) -> KafkaResult<TopicPartitionList> {
        self.list(offsets.iter().map(|(&partition, &offset)| (partition, Offset::Offset(offset))))
    }

    /// Asks the brokers for the `Beginning` or `End` of each partition.
    pub fn edges(
        &self,
        client: &Client,
        partitions: &[i32],
        edge: Offset,
    ) -> KafkaResult<PartitionOffsets> {
        if partitions.is_empty() {
            return Ok(PartitionOffsets::new());
        }
        let asked = self.list(partitions.iter().map(|&partition| (partition, edge)))?;
        let edges = offsets_of(&client.offsets_for_times(asked, self.plan.kafka.timeout)?)?;
        let is_whole = edges.len() == partitions.len();
        is_whole.then_some(edges).ok_or(KafkaError::OffsetFetch(Code::OffsetNotAvailable))
    }

    /// Leases the partitions, and returns where to read them from.
    ///
    /// librdkafka has one setting for both a missing commit and a removed offset. The second must
    /// be an error, so the first is resolved here.
    pub fn take(&self, client: &Client, partitions: &[i32]) -> KafkaResult<TopicPartitionList> {
        if partitions.is_empty() {
            return Ok(TopicPartitionList::new());
        }
        let asked = self.list(partitions.iter().map(|&partition| (partition, Offset::Invalid)))?;
        let committed = offsets_of(&client.committed_offsets(asked, self.plan.kafka.timeout)?)?;
        // All the records of a partition that was added since are later than "the latest".
        let uncommitted = partitions.iter().filter(|partition| !committed.contains_key(partition));
        let (old, added): (Vec<_>, Vec<_>) =
            uncommitted.partition(|&partition| Some(partition) < self.partitions_at_open.get());
        let mut starts = self.edges(client, &old, self.plan.start)?;
        starts.extend(self.edges(client, &added, Offset::Beginning)?);
        starts.extend(&committed);
        tracing::info!(topic = self.plan.topic, ?starts, "reading partitions");

        // A bounded run learns from its first commit whether the group will have it.
        if !self.plan.is_bounded {
            self.committed.lock().extend(committed);
        }
        let leases = starts.iter().map(|(&partition, &start)| Lease::new(partition, start));
        self.leases.lock().extend(leases.map(Arc::new));
        self.has_changed.store(true, SeqCst);
        self.list_at(&starts)
    }

    /// Commits every lease that has moved, and waits for the answer.
    pub fn commit(&self, client: &Client) -> KafkaResult<()> {
        let mut committed = self.committed.lock();
        let mut moved: PartitionOffsets =
            self.leases().iter().map(|lease| (lease.partition, lease.commit_point())).collect();
        moved.retain(|partition, point| committed.get(partition) != Some(point));
        // Partitions that were lost, as by a session's timeout, may have a new owner already.
        if moved.is_empty() || client.assignment_lost() {
            return Ok(());
        }
        client.commit(&self.list_at(&moved)?, CommitMode::Sync)?;
        committed.extend(moved);
        self.ctx.counter("kafka_commits").add(1);
        Ok(())
    }

    pub fn commit_or_report(&self, client: &Client) {
        if let Err(error) = self.commit(client) {
            self.report(faults::of("commit offsets", &error, &self.plan));
        }
    }

    fn assign(&self, client: &Client, partitions: &[i32]) -> KafkaResult<()> {
        let starts = loop {
            if self.inbox.is_stopped() {
                break TopicPartitionList::new();
            }
            match self.take(client, partitions) {
                Ok(starts) => break starts,
                Err(error) => self.report(faults::of("find its offsets", &error, &self.plan)),
            }
            self.inbox.await_stop(LOOKUP_PAUSE);
        };
        // Pins the start of a partition that had no commit, or a crash could skip to a later end.
        self.commit_or_report(client);
        match client.rebalance_protocol() {
            RebalanceProtocol::Cooperative => client.incremental_assign(&starts),
            _ => client.assign(&starts),
        }
    }

    fn revoke(&self, client: &Client, partitions: &[i32]) -> KafkaResult<()> {
        let mut leaving = self.leases();
        leaving.retain(|lease| partitions.contains(&lease.partition));
        leaving.iter().for_each(|lease| lease.revoke());
        let deadline = Instant::now() + HANDOVER;
        while !client.assignment_lost()
            && !leaving.iter().all(|lease| lease.is_settled())
            && Instant::now() < deadline
            && !self.inbox.await_stop(HANDOVER_CHECK)
        {}
        self.commit_or_report(client);
        tracing::info!(topic = self.plan.topic, ?partitions, "giving up partitions");

        let mut committed = self.committed.lock();
        committed.retain(|partition, _| !partitions.contains(partition));
        self.leases.lock().retain(|lease| !lease.is_revoked());
        drop(committed);
        self.has_changed.store(true, SeqCst);

        let list = self.list(leaving.iter().map(|lease| (lease.partition, Offset::Invalid)))?;
        // A pause would otherwise last into the partition's next assignment.
        client.resume(&list)?;
        match client.rebalance_protocol() {
            RebalanceProtocol::Cooperative => client.incremental_unassign(&list),
            _ => client.unassign(),
        }
    }
}

/// The partitions of `list` that have a real offset.
pub fn offsets_of(list: &TopicPartitionList) -> KafkaResult<PartitionOffsets> {
    let mut offsets = PartitionOffsets::new();
    for element in list.elements() {
        element.error()?;
        if let Offset::Offset(offset) = element.offset() {
            offsets.insert(element.partition(), offset);
        }
    }
    Ok(offsets)
}

impl ClientContext for Member {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        cluster::log(level, facility, message);
    }

    fn error(&self, _: KafkaError, reason: &str) {
        reason.clone_into(&mut self.last_error.lock());
    }
}

impl ConsumerContext for Member {
    fn rebalance(&self, client: &Client, event: RDKafkaRespErr, list: &mut TopicPartitionList) {
        let partitions: Vec<_> =
            list.elements().iter().map(|element| element.partition()).collect();
        let outcome = match event {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS => {
                self.assign(client, &partitions)
            }
            _ => self.revoke(client, &partitions),
        };
        if let Err(error) = outcome {
            self.report(faults::fatal("follow a rebalance", &error, &self.plan));
        }
    }
}
