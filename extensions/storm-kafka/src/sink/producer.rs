//! Hands records to librdkafka, and gathers the reports of their delivery.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext, ThreadedProducer};
use rdkafka::{ClientContext, Message};
use storm_core::Fault;
use tokio::sync::Notify;

use crate::{Kafka, cluster};

const RESERVED: &[(&str, &str)] = &[
    ("delivery.report.only.error", "the sink acks a tuple on the report of its delivery"),
    ("transactional.id", "the sink has one for each task; see `transactional_id_prefix`"),
];

pub type Producer = ThreadedProducer<Deliveries>;

/// The progress of the one batch that is in flight.
#[derive(Default)]
pub struct Deliveries {
    /// How many of its records have been reported on.
    pub reported: AtomicUsize,
    /// At how many reports to ring `done`. The first failure rings it too.
    pub expected: AtomicUsize,
    pub done: Notify,
    pub last_error: Mutex<Option<String>>,
    /// Whether librdkafka has taken a record and then failed it.
    pub has_failures: AtomicBool,
    failures: Mutex<Failures>,
}

#[derive(Default)]
pub struct Failures {
    /// By the record's index in its batch.
    pub errors: BTreeMap<usize, KafkaError>,
    /// Records with a key that were written after one of their partition had failed.
    pub overtakers: Vec<usize>,
    /// The records that librdkafka took and failed, in the order of their reports.
    partitions: BTreeMap<i32, Vec<usize>>,
}

impl Failures {
    /// Whether librdkafka took any of the records that failed.
    pub fn has_undelivered(&self) -> bool {
        !self.partitions.is_empty()
    }

    /// Records that are surely invalid. librdkafka gives the error of a request's only invalid record
    /// to the others in it too, so an error is a record's own only if its neighbours have another.
    pub fn lone_invalid(&self) -> impl Iterator<Item = usize> {
        let code = |index: &usize| self.errors[index].rdkafka_error_code();
        let runs = self
            .partitions
            .values()
            .flat_map(move |it| it.chunk_by(move |a, b| code(a) == code(b)));
        let is_invalid =
            move |index| matches!(code(index), Some(Code::InvalidRecord | Code::InvalidTimestamp));
        runs.filter(move |run| run.len() == 1 && is_invalid(&run[0])).map(|run| run[0])
    }
}

/// `largest_batch` is in bytes. The brokers refuse all of a batch that is over the topic's limit.
pub fn connect(
    kafka: &Kafka,
    largest_batch: usize,
    transactional_id: Option<&str>,
) -> Result<Producer, Fault> {
    kafka.refuse(RESERVED)?;
    for name in ["acks", "request.required.acks"] {
        if kafka.setting(name) == Some("0") {
            kafka.refuse(&[(name, "at 0 no broker confirms a record, so use `all` or 1")])?;
        }
    }
    let mut defaults = vec![
        // Waits for all replicas, and keeps librdkafka's own retries in order and free of duplicates.
        ("enable.idempotence", "true"),
        // Puts a key in the partition that Java's producer would.
        ("partitioner", "murmur2_random"),
    ];
    defaults.extend(transactional_id.map(|id| ("transactional.id", id)));
    // Only librdkafka can send a record again without risking a duplicate, so it never gives up.
    if kafka.setting("delivery.timeout.ms").is_none() {
        defaults.push(("message.timeout.ms", "0"));
    }
    kafka
        .clone()
        .set("batch.size", largest_batch.to_string())
        .client(&defaults, Deliveries::default())
}

impl Deliveries {
    pub fn has_all_reports(&self) -> bool {
        self.reported.load(SeqCst) == self.expected.load(SeqCst)
    }

    /// Reports a record that librdkafka would not take.
    pub fn refuse(&self, index: usize, error: KafkaError) {
        self.failures.lock().errors.insert(index, error);
        self.reported.fetch_add(1, SeqCst);
    }

    /// Ends a batch that has all its reports.
    pub fn take_failures(&self) -> Failures {
        self.reported.store(0, SeqCst);
        self.has_failures.store(false, SeqCst);
        std::mem::take(&mut self.failures.lock())
    }
}

impl ClientContext for Deliveries {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        cluster::log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(Code::AllBrokersDown) {
            *self.last_error.lock() = Some(reason.to_owned());
        }
    }
}

impl ProducerContext for Deliveries {
    /// The record's index in its batch.
    type DeliveryOpaque = usize;

    #[inline]
    fn delivery(&self, outcome: &DeliveryResult<'_>, index: usize) {
        match outcome {
            Ok(message) if self.has_failures.load(SeqCst) && message.key().is_some() => {
                let mut failures = self.failures.lock();
                if failures.partitions.contains_key(&message.partition()) {
                    failures.overtakers.push(index);
                }
            }
            Ok(_) => {}
            Err((error, message)) => {
                if !self.has_failures.swap(true, SeqCst) {
                    self.done.notify_one();
                }
                let mut failures = self.failures.lock();
                failures.errors.insert(index, error.clone());
                failures.partitions.entry(message.partition()).or_default().push(index);
            }
        }
        if self.reported.fetch_add(1, SeqCst) + 1 == self.expected.load(SeqCst) {
            self.done.notify_one();
        }
    }
}
