//! Hands records to librdkafka, and gathers the reports of their delivery.

use std::collections::{BTreeMap, BTreeSet};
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
    ("transactional.id", "the sink does not use transactions"),
];

pub type Producer = ThreadedProducer<Deliveries>;

/// The progress of the one batch that is in flight.
#[derive(Default)]
pub struct Deliveries {
    /// How many of its records have been reported on.
    pub reported: AtomicUsize,
    /// At how many reports to ring `done`.
    pub expected: AtomicUsize,
    pub done: Notify,
    pub last_error: Mutex<Option<String>>,
    has_failures: AtomicBool,
    failures: Mutex<Failures>,
}

#[derive(Default)]
pub struct Failures {
    /// By the record's index in its batch.
    pub errors: BTreeMap<usize, KafkaError>,
    /// Records with a key that were written after one of their partition had failed.
    pub overtakers: Vec<usize>,
    partitions: BTreeSet<i32>,
}

/// `largest_batch` is in bytes. The brokers refuse all of a batch that is over the topic's limit.
pub fn connect(kafka: &Kafka, largest_batch: usize) -> Result<Producer, Fault> {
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
                if failures.partitions.contains(&message.partition()) {
                    failures.overtakers.push(index);
                }
            }
            Ok(_) => {}
            Err((error, message)) => {
                self.has_failures.store(true, SeqCst);
                let mut failures = self.failures.lock();
                failures.errors.insert(index, error.clone());
                failures.partitions.insert(message.partition());
            }
        }
        if self.reported.fetch_add(1, SeqCst) + 1 == self.expected.load(SeqCst) {
            self.done.notify_one();
        }
    }
}
