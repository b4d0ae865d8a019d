//! What librdkafka calls back, and a task's leases: taking partitions, committing them, and handing
//! them over.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use compact_str::CompactString;
use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use storm_core::Fault;
use storm_local::reader::ReaderContext;

use super::faults;
use super::lease::Lease;
use super::partitions::{self, Offsets, PartitionCounts, TopicPartition};
use super::place::Place;
use super::plan::{Plan, Start};
use super::resume::{self, Places};
use super::stamp::{self, Stamp};
use super::start::{Starting, Starts};
use crate::cluster;

/// How long a rebalance waits for the tuples in flight, which spares the next owner repeating them.
const HANDOVER: Duration = Duration::from_secs(5);
const HANDOVER_CHECK: Duration = Duration::from_millis(5);

pub type Client = BaseConsumer<Member>;

pub struct Member {
    pub plan: Plan,
    pub ctx: ReaderContext,
    /// librdkafka's words for the error that was polled last.
    pub last_error: Mutex<String>,
    /// How many lines of librdkafka's log have been polled.
    pub lines_logged: AtomicU64,
    pub cluster_id: OnceLock<String>,
    pub partitions_at_open: Mutex<PartitionCounts>,
    /// Partitions that the task has been given. Finding their offsets may take many tries, so that
    /// is left to the next read.
    pub given: Mutex<Option<Vec<TopicPartition>>>,
    /// In a stateful topology, where partitions go on. There are none until a checkpoint gives
    /// them, or the first partitions have been taken.
    pub places: Mutex<Option<Places>>,
    /// The error that ends the run.
    pub fault: OnceLock<Fault>,
    pub is_closing: AtomicBool,
    /// The latest lease of each partition that the task has had.
    leases: Mutex<BTreeMap<TopicPartition, Arc<Lease>>>,
    /// The first id under which each topic was seen.
    topic_ids: Mutex<BTreeMap<String, CompactString>>,
}

impl Member {
    pub fn new(plan: Plan, ctx: ReaderContext) -> Self {
        Self {
            plan,
            ctx,
            last_error: Mutex::default(),
            lines_logged: AtomicU64::default(),
            cluster_id: OnceLock::new(),
            partitions_at_open: Mutex::default(),
            given: Mutex::default(),
            places: Mutex::default(),
            fault: OnceLock::new(),
            is_closing: AtomicBool::default(),
            leases: Mutex::default(),
            topic_ids: Mutex::default(),
        }
    }

    /// Logs a fault at once, as the spout may be held up for long. A permanent one ends the run.
    pub fn report(&self, fault: Fault) {
        self.ctx.report_error(&fault);
        if fault.is_permanent() {
            let _ = self.fault.set(fault);
        }
    }

    /// The current leases, and the last of each partition that has moved on.
    pub fn leases(&self) -> Vec<Arc<Lease>> {
        self.leases.lock().values().cloned().collect()
    }

    pub fn current_leases(&self) -> impl Iterator<Item = Arc<Lease>> {
        self.leases().into_iter().filter(|lease| lease.is_current())
    }

    /// Any later topic of this name is a new one.
    pub fn forget(&self, topic: &str) {
        self.topic_ids.lock().remove(topic);
        self.partitions_at_open.lock().remove(topic);
        self.given.lock().iter_mut().for_each(|given| given.retain(|it| *it.topic != *topic));
        self.leases.lock().retain(|partition, _| *partition.topic != *topic);
    }

    /// Leases the partitions, and has librdkafka fetch them.
    pub fn take(
        &self,
        client: &Client,
        given: &[TopicPartition],
    ) -> Result<Vec<Arc<Lease>>, Fault> {
        let (mut offsets, mut leases) = (Offsets::new(), Vec::new());
        for (partition, mut starting) in self.starts(client, given)? {
            // A bounded run learns from its first commit whether the group will have it.
            starting.is_committed &= !self.plan.is_bounded;
            offsets.insert(partition.clone(), starting.offset);
            leases.push(Arc::new(Lease::new(partition, &starting)));
        }
        let starts = offsets.iter().map(|(partition, offset)| format!("{partition} at {offset}"));
        tracing::info!("reading [{}]", starts.collect::<Vec<_>>().join(", "));

        // Pins the start of a partition that had no commit, or a crash could skip to a later end.
        // A stateful topology leaves that to its first checkpoint.
        let pinned = leases.iter().filter(|_| !self.plan.is_stateful);
        match self.commit(client, pinned.map(|lease| (&**lease, lease.start))) {
            Err(fault) if fault.is_permanent() => return Err(fault),
            outcome => outcome.unwrap_or_else(|fault| self.report(fault)),
        }
        let assigned = partitions::list_at(&offsets).and_then(|list| self.assign(client, &list));
        assigned.map_err(|error| self.cannot_rebalance(&error))?;
        self.leases.lock().extend(leases.iter().map(|it| (it.partition.clone(), it.clone())));
        Ok(leases)
    }

    fn starts(
        &self,
        client: &Client,
        given: &[TopicPartition],
    ) -> Result<BTreeMap<TopicPartition, Starting>, Fault> {
        let places = self.places.lock().clone();
        let mut starts = if let Some(places) = places {
            resume::from(&places, client, given)?
        } else {
            let committed =
                |lease: &Arc<Lease>| (lease.partition.clone(), lease.committed.load(Relaxed));
            let remembered = self.leases().iter().map(committed).filter(|it| it.1 >= 0).collect();
            let is_outdated = |topic: &str, stamp: &Stamp<'_>| {
                let topic_id = self.topic_id(topic);
                stamp.is_of_another_topic(
                    self.cluster_id(),
                    topic_id.as_deref().unwrap_or(stamp::UNKNOWN),
                )
            };
            let at_open = &self.partitions_at_open.lock().clone();
            Starts { client, plan: &self.plan, at_open, is_outdated: &is_outdated }
                .of(given, &remembered)?
        };
        if self.plan.is_stateful {
            resume::check(&mut starts, client)?;
        }
        Ok(starts)
    }

    pub fn look_up<'a>(
        &self,
        client: &Client,
        partitions: impl IntoIterator<Item = &'a TopicPartition>,
        edge: Offset,
    ) -> Result<Offsets, Fault> {
        let found = partitions::look_up(client, partitions, edge, self.plan.kafka.timeout);
        found.map_err(|error| faults::of("find its offsets", &error, &self.plan))
    }

    /// Where a lease's reading would go on.
    pub fn place(&self, lease: &Lease) -> Place {
        Place { offset: lease.next(), topic_id: self.topic_id(&lease.partition.topic) }
    }

    /// Commits the offsets that have moved, and waits for the answer.
    pub fn commit<'a>(
        &self,
        client: &Client,
        offsets: impl Iterator<Item = (&'a Lease, i64)>,
    ) -> Result<(), Fault> {
        let moved: Vec<_> = offsets.filter(|(it, at)| it.committed.load(Relaxed) != *at).collect();
        // Partitions that were lost, as by a session's timeout, may have a new owner already.
        if !self.plan.commits || moved.is_empty() || client.assignment_lost() {
            return Ok(());
        }
        let failed = |error| faults::of_commit(&error, &self.plan);
        let mut list = TopicPartitionList::new();
        for &(Lease { partition, since, .. }, offset) in &moved {
            let topic_id = self.topic_id(&partition.topic);
            let topic_id = topic_id.as_deref().unwrap_or(stamp::UNKNOWN);
            let stamp = Stamp { cluster: self.cluster_id(), topic_id, since: *since };
            let mut element = list.add_partition(&partition.topic, partition.number);
            element.set_offset(Offset::Offset(offset)).map_err(failed)?;
            element.set_metadata(stamp.metadata());
        }
        client.commit(&list, CommitMode::Sync).map_err(failed)?;
        moved.iter().for_each(|(lease, offset)| lease.committed.store(*offset, Relaxed));
        self.ctx.counter("kafka_commits").add(1);
        Ok(())
    }

    /// Commits the partitions, and stops fetching them.
    pub fn give_up(&self, client: &Client, list: &TopicPartitionList) -> Result<(), Fault> {
        let is_listed = |it: &TopicPartition| list.find_partition(&it.topic, it.number).is_some();
        let leaving: Vec<_> = self.current_leases().filter(|it| is_listed(&it.partition)).collect();
        leaving.iter().for_each(|lease| lease.revoke());
        let deadline = Instant::now() + HANDOVER;
        let can_wait = || !self.is_closing.load(SeqCst) && !client.assignment_lost();
        let is_quiet = || leaving.iter().all(|lease| lease.progress.is_quiet());
        while can_wait() && !is_quiet() && Instant::now() < deadline {
            std::thread::sleep(HANDOVER_CHECK);
        }
        let positions = leaving.iter().map(|lease| (&**lease, lease.position()));
        self.commit(client, positions).unwrap_or_else(|fault| self.report(fault));
        tracing::info!("giving up {} partitions", leaving.len());
        self.unassign(client, list)
    }

    pub fn unassign(&self, client: &Client, list: &TopicPartitionList) -> Result<(), Fault> {
        // A pause would otherwise last into the partition's next assignment.
        let unassigned = client.resume(list).and_then(|()| match self.is_eager(client) {
            true => client.unassign(),
            false => client.incremental_unassign(list),
        });
        unassigned.map_err(|error| self.cannot_rebalance(&error))
    }

    pub fn assign(&self, client: &Client, list: &TopicPartitionList) -> KafkaResult<()> {
        if self.is_eager(client) { client.assign(list) } else { client.incremental_assign(list) }
    }

    fn is_eager(&self, client: &Client) -> bool {
        self.plan.joins_group()
            && !matches!(client.rebalance_protocol(), RebalanceProtocol::Cooperative)
    }

    fn cannot_rebalance(&self, error: &KafkaError) -> Fault {
        faults::fatal("follow a rebalance", error, "run the topology again", &self.plan)
    }

    fn cluster_id(&self) -> &str {
        self.cluster_id.get().map_or(stamp::UNKNOWN, String::as_str)
    }

    pub fn topic_id(&self, topic: &str) -> Option<CompactString> {
        self.topic_ids.lock().get(topic).cloned()
    }

    fn note_topic_id(&self, topic: &str, id: &str) {
        let is_same = self.topic_ids.lock().entry(topic.into()).or_insert_with(|| id.into()) == id;
        if !is_same && self.fault.get().is_none() {
            let cause = format_args!(
                "the topic `{topic}` was deleted and made again, so any records of the old one \
                 that had not been read are lost"
            );
            let remedy = match self.plan.start {
                _ if self.plan.is_stateful => faults::SKIP_LOSS,
                Start::Earliest => "run the topology again to read the new one",
                _ => {
                    "to read all of the new one, run the topology once without a `start_at` option"
                }
            };
            self.report(faults::fatal("read", &cause, remedy, &self.plan));
        }
    }
}

impl ClientContext for Member {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.lines_logged.fetch_add(1, Relaxed);
        if let Some((topic, id)) = stamp::topic_id_in(message) {
            self.note_topic_id(topic, id);
        }
        cluster::log(level, facility, message);
    }

    fn error(&self, _: KafkaError, reason: &str) {
        reason.clone_into(&mut self.last_error.lock());
    }
}

impl ConsumerContext for Member {
    fn rebalance(&self, client: &Client, event: RDKafkaRespErr, list: &mut TopicPartitionList) {
        if event != RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS {
            self.give_up(client, list).unwrap_or_else(|fault| self.report(fault));
        } else if self.is_closing.load(SeqCst) {
            let _ = self.assign(client, &TopicPartitionList::new());
        } else {
            *self.given.lock() = Some(list.elements().iter().map(TopicPartition::of).collect());
        }
    }
}
