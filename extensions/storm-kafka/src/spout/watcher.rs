//! Asks the brokers for the ends of the partitions, and which topics there are.
//!
//! Each question queues behind a fetch, which an idle broker holds for half a second. So they are
//! asked on a thread of their own, where they do not hold up the records of a busy one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread::Builder;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::{Offset, TopicPartitionList};
use storm_core::Fault;

use super::member::Client;
use super::partitions::{self, PartitionCounts};
use super::{connect, faults};

/// Unless `topic.metadata.refresh.interval.ms` is set.
const SURVEY_PERIOD: Duration = Duration::from_secs(10);
/// A broker may be behind the others, so a change counts when it is seen again after this.
const SECOND_LOOK: Duration = Duration::from_secs(1);

/// The reader's end. Its thread outlives the reader's own handle on the consumer, and closes it.
pub struct Watcher {
    requests: SyncSender<()>,
    /// Gets the topics whenever they have changed, and is hung up once the consumer has closed.
    changes: Receiver<PartitionCounts>,
}

impl Watcher {
    pub fn start(client: Arc<Client>, topics: PartitionCounts) -> Result<Self, Fault> {
        let ((requests, asked), (changed, changes)) = (mpsc::sync_channel(1), mpsc::channel());
        let ctx = &client.context().ctx;
        let span = tracing::info_span!("kafka", spout = ctx.component(), task = %ctx.task_id());
        Builder::new().name("kafka-watcher".into()).spawn(move || {
            let _entered = span.enter();
            watch(&client, topics, &asked, &changed);
            let member = client.context();
            member.is_closing.store(true, SeqCst);
            // The group waits for an answer to each assignment.
            if member.given.lock().take().is_some() {
                let _ = member.assign(&client, &TopicPartitionList::new());
            }
            drop(client);
            drop(changed);
        })?;
        Ok(Self { requests, changes })
    }

    pub fn measure_lag(&self) {
        let _ = self.requests.try_send(());
    }

    pub fn changed_topics(&self) -> Option<PartitionCounts> {
        self.changes.try_recv().ok()
    }

    /// If the process ended before the consumer had left, its group would wait out the session.
    pub fn close(self, patience: Duration) {
        drop(self.requests);
        while self.changes.recv_timeout(patience).is_ok() {}
    }
}

fn watch(
    client: &Client,
    mut topics: PartitionCounts,
    asked: &Receiver<()>,
    changed: &Sender<PartitionCounts>,
) {
    let setting = client.context().plan.kafka.number("topic.metadata.refresh.interval.ms");
    let period = setting.filter(|&millis| millis > 0).map(|it| Duration::from_millis(it as u64));
    let period = period.unwrap_or(SURVEY_PERIOD);
    let (mut survey_at, mut last_seen) = (Instant::now() + period, topics.clone());
    let mut gauges = BTreeSet::new();
    loop {
        match asked.recv_timeout(survey_at - Instant::now()) {
            Ok(()) => {
                refresh_ends(client);
                publish_lag(client, &mut gauges);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return publish_lag(client, &mut gauges),
        }
        if Instant::now() < survey_at {
            continue;
        }
        let seen = survey(client).unwrap_or_else(|| topics.clone());
        if seen != topics && seen == last_seen {
            topics.clone_from(&seen);
            let _ = changed.send(seen.clone());
        }
        survey_at = Instant::now() + if seen == topics { period } else { SECOND_LOOK };
        last_seen = seen;
    }
}

fn survey(client: &Client) -> Option<PartitionCounts> {
    let mut moved = client.context().leases();
    moved.retain(|lease| !lease.is_current());
    let topics = connect::survey(client).ok()?;
    // These went to another member, and not with their topic, so this task has lost nothing of them.
    moved.retain(|lease| lease.partition.is_in(&topics));
    moved.iter().for_each(|lease| lease.end.store(0, Relaxed));
    Some(topics)
}

/// A paused consumer hears of no new ends by itself.
fn refresh_ends(client: &Client) {
    let member = client.context();
    let leases: Vec<_> = member.current_leases().collect();
    let partitions = leases.iter().map(|lease| &lease.partition);
    let ends = partitions::look_up(client, partitions, Offset::End, member.plan.kafka.timeout);
    match ends.inspect_err(|_| leases.iter().for_each(|lease| lease.doubt_end())) {
        Ok(ends) => leases.iter().for_each(|lease| lease.set_end(ends[&lease.partition])),
        // The reader may be waiting for a commit, and unable to say that the brokers are away.
        Err(error) if error.rdkafka_error_code() == Some(Code::OperationTimedOut) => {
            member.report(faults::of("measure its lag", &error, &member.plan));
        }
        Err(_) => {}
    }
}

/// `gauges` has the names that were set the last time.
fn publish_lag(client: &Client, gauges: &mut BTreeSet<String>) {
    let member = client.context();
    let has_one_topic = member.plan.topics.names().is_some_and(|names| names.len() == 1);
    let (mut stale, mut total) = (std::mem::take(gauges), 0.0);
    for lease in member.current_leases() {
        let (topic, number, lag) = (&lease.partition.topic, lease.partition.number, lease.lag());
        let name = match has_one_topic {
            true => format!("kafka_lag_{number}"),
            false => format!("kafka_lag_{topic}_{number}"),
        };
        member.ctx.gauge(&name).set(lag as f64);
        total += lag as f64;
        stale.remove(&name);
        gauges.insert(name);
    }
    // Gauges are summed over tasks, so a partition that has moved counts as zero.
    stale.iter().for_each(|name| member.ctx.gauge(name).set(0.0));
    member.ctx.gauge("kafka_lag").set(total);
    member.ctx.gauge("kafka_partitions").set(gauges.len() as f64);
}
