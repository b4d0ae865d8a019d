//! Hands records to librdkafka, and settles each tuple when its delivery is reported.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::Header;
use rdkafka::producer::{
    BaseRecord, DeliveryResult, Producer as _, ProducerContext, ThreadedProducer,
};

use storm_core::{Context, Fault, Tracked};

use crate::{Kafka, NewRecord, cluster};

const RESERVED: &[(&str, &str)] = &[
    ("delivery.report.only.error", "the sink acks a tuple on the report of its delivery"),
    ("transactional.id", "the sink does not use transactions"),
];
const DEFAULTS: &[(&str, &str)] = &[
    // Waits for all replicas, and keeps librdkafka's own retries in order and free of duplicates.
    ("enable.idempotence", "true"),
    // Puts a key in the partition that Java's producer would.
    ("partitioner", "murmur2_random"),
    // The default is a gigabyte.
    ("queue.buffering.max.kbytes", "65536"),
];
/// How long one tuple waits for room. A longer call would hold up a kill, and could time out the
/// tuples behind it, which uses their tries.
const ROOM_WAIT: Duration = Duration::from_millis(250);
const ROOM_CHECK: Duration = Duration::from_millis(10);

pub struct Producer {
    client: ThreadedProducer<Deliveries>,
    topic: String,
}

struct Deliveries {
    /// The topic and the brokers, in words.
    destination: String,
    last_error: Mutex<Option<String>>,
    room: (Mutex<()>, Condvar),

    ctx: Context,
}

impl Producer {
    pub fn new(kafka: &Kafka, topic: &str, ctx: &Context) -> Result<Self, Fault> {
        kafka.refuse(RESERVED)?;
        for name in ["acks", "request.required.acks"] {
            if kafka.setting(name) == Some("0") {
                kafka.refuse(&[(name, "at 0 no broker confirms a record, so use `all` or 1")])?;
            }
        }
        let deliveries = Deliveries {
            destination: format!("the topic `{topic}` at {}", kafka.brokers),
            last_error: Mutex::default(),
            room: Default::default(),

            ctx: ctx.clone(),
        };
        Ok(Self { client: kafka.client(DEFAULTS, deliveries)?, topic: topic.to_owned() })
    }

    pub fn find_topic(&self, kafka: &Kafka) -> Result<(), Fault> {
        let last_error = || self.client.context().last_error.lock().take();
        kafka.find_topic(self.client.client(), &self.topic, last_error).map(drop)
    }

    /// Queues the record, or fails its tuple. Returns whether the producer can still be used.
    pub fn send(&self, record: &NewRecord, receipt: Tracked<()>) -> bool {
        let mut unsent = BaseRecord::with_opaque_to(&self.topic, Box::new(Mutex::new(receipt)));
        (unsent.key, unsent.payload) = (record.key.as_deref(), record.value.as_deref());
        unsent.timestamp = record.timestamp;
        for header in &record.headers {
            let header = Header { key: &header.name, value: header.value.as_deref() };
            unsent.headers = Some(unsent.headers.unwrap_or_default().insert(header));
        }
        let (deliveries, mut deadline) = (self.client.context(), None);
        while let Err((error, returned)) = self.client.send(unsent) {
            unsent = returned;
            let code = error.rdkafka_error_code();
            if code == Some(Code::QueueFull)
                && Instant::now() < *deadline.get_or_insert_with(|| Instant::now() + ROOM_WAIT)
            {
                deliveries.room.1.wait_for(&mut deliveries.room.0.lock(), ROOM_CHECK);
                continue;
            }
            let mut fault = deliveries.fault(&error);
            // Here the record alone is too large, and not a batch that it is in.
            if code == Some(Code::MessageSizeTooLarge) {
                fault = Fault::permanent(fault);
            }
            unsent.delivery_opaque.into_inner().fail_with(fault);
            return code != Some(Code::Fatal);
        }
        true
    }

    /// Waits up to `time` for the outcome of every queued record.
    pub fn flush(&self, time: Option<Duration>) {
        // What is left then fails when the producer is dropped.
        let _ = self.client.flush(time);
    }
}

impl Deliveries {
    fn fault(&self, error: &KafkaError) -> Fault {
        let words = |remedy| format!("cannot write to {}: {error}; {remedy}", self.destination);
        match error.rdkafka_error_code() {
            Some(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge) => Fault::new(words(
                "send less, or make the setting `message.max.bytes` and the topic's limit agree",
            )),
            // The broker refuses whole batches, so the record may yet pass in other company.
            Some(Code::InvalidRecord | Code::InvalidMessage | Code::InvalidTimestamp) => {
                Fault::new(words("check the record's key and timestamp against the topic's rules"))
            }
            _ => Fault::transient(words("check the brokers, and this user's rights")),
        }
    }
}

impl ClientContext for Deliveries {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        cluster::log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(Code::AllBrokersDown) {
            let place = &self.destination;
            self.ctx.report_error(format_args!("cannot reach {place}: {reason}; it keeps trying"));
            *self.last_error.lock() = Some(reason.to_owned());
        }
    }
}

impl ProducerContext for Deliveries {
    /// The mutex only makes it `Sync`.
    type DeliveryOpaque = Box<Mutex<Tracked<()>>>;

    fn delivery(&self, outcome: &DeliveryResult<'_>, receipt: Self::DeliveryOpaque) {
        match outcome {
            Ok(_) => receipt.into_inner().ack(),
            Err((error, _)) => receipt.into_inner().fail_with(self.fault(error)),
        }
        self.room.1.notify_one();
    }
}
