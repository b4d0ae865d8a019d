//! The spout: its options here, and a [`KafkaReader`] under the shared spout loop.

mod chunk;
mod connect;
mod decode;
mod faults;
mod lease;
mod member;
mod partitions;
mod place;
mod plan;
mod poller;
mod reader;
mod resume;
mod stamp;
mod start;
mod subscription;
mod watcher;

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use decode::Decode;
use plan::{Plan, Start};
use reader::KafkaReader;
use storm_core::{Fault, Timestamp, Tuple};
use storm_local::RetryPolicy;
use storm_local::reader::ReaderSpout;

use crate::{Kafka, Record, Topics};

/// Bytes.
const READ_AHEAD: usize = 2 << 20;

/// Reads one or more [topics](Topics): at least once, or in a stateful topology exactly once.
///
/// Each task is a member of the consumer group. It commits each partition up to the lowest offset
/// that has not been processed. Failed tuples are [retried](RetryPolicy). A record that is given up
/// on, or does not decode, goes to the stream `dead_letters` as a
/// [`DeadLetter`](storm_local::DeadLetter) of its [`Record`]; if that is not wired, the run ends.
///
/// In a stateful topology, the tasks divide the partitions among themselves, and go back to the
/// checkpoint's offsets. The group's serve only for the first start, and to show lag.
///
/// ```
/// # use storm_kafka::{Kafka, KafkaSpout};
/// let spout = KafkaSpout::<u64>::json(&Kafka::new("localhost:9092"), "readings", "archiver");
/// ```
#[derive(Clone)]
#[must_use]
pub struct KafkaSpout<T: Tuple> {
    spout: ReaderSpout<KafkaReader<T>>,
}

storm_local::forward_to_spout!(KafkaSpout<T>, Record);

impl<T: Tuple> KafkaSpout<T> {
    /// Emits each record's value, read as JSON. It takes off a schema registry's prefix and Kafka
    /// Connect's envelope, and skips tombstones.
    pub fn json(kafka: &Kafka, topics: impl Into<Topics>, group: &str) -> Self {
        Self::decoding(kafka, topics.into(), group, Arc::new(Record::json))
    }

    /// Emits what `decode` makes of each record. `None` skips the record, and an error or a panic
    /// makes it a dead letter. A replay decodes it again.
    ///
    /// If `T` redacts a field, whatever the error quotes of the record is taken out of it.
    pub fn new<E: Display>(
        kafka: &Kafka,
        topics: impl Into<Topics>,
        group: &str,
        decode: impl Fn(&Record) -> Result<Option<T>, E> + Send + Sync + 'static,
    ) -> Self {
        let decode = decode::scrubbing(move |record| decode(record).map_err(Fault::new));
        Self::decoding(kafka, topics.into(), group, decode)
    }

    /// Gives the decoder, and dead letters, each record's headers. Asking librdkafka for them costs
    /// about as much as polling the record, even if there are none.
    pub fn with_headers(self) -> Self {
        self.planning(|plan| plan.reads_headers = true)
    }

    /// Puts each record's timestamp in this field of its tuple. Mark that `#[time]` to go by it, and
    /// `#[serde(skip)]` if the JSON lacks it. A record with no timestamp is a dead letter.
    pub fn timestamp_into(mut self, field: fn(&mut T) -> &mut Timestamp) -> Self {
        let decode = &mut self.spout.settings_mut().1;
        *decode = decode::stamping(decode.clone(), field);
        self
    }

    /// Starts a topic for which the group has no offsets at its end, not at its earliest record.
    /// A partition or topic that is added while the spout runs is still read whole.
    pub fn start_at_latest(self) -> Self {
        self.planning(|plan| plan.start = Start::Latest)
    }

    /// Starts a topic for which the group has no offsets at the first record of each partition whose
    /// timestamp is `time` or later. A restart goes on from the commits, so use a new group to read
    /// a stretch of time again.
    pub fn start_at(self, time: impl Into<SystemTime>) -> Self {
        self.planning(|plan| plan.start = Start::Time(time.into()))
    }

    /// Ends the run if the group has no offsets for a topic. Kafka forgets a group that has been idle
    /// for a week, and nothing else can tell that group from a new one.
    pub fn start_at_committed(self) -> Self {
        self.planning(|plan| plan.start = Start::Committed)
    }

    /// Reads the topics whole on every start, as rules and tables need. The group's offsets are
    /// neither read nor written, and the tasks divide the partitions without joining it.
    ///
    /// A checkpoint has the table too, so a stateful topology goes on from there. It reads the topics
    /// whole again only if the spout has the option `at_least_once`.
    pub fn without_commits(self) -> Self {
        self.planning(|plan| plan.commits = false)
    }

    /// Has a stateful topology with no checkpoint start as if its group were new, so that new state
    /// is of the whole topic. It still commits, for the tools that show lag.
    pub fn ignore_group_offsets(self) -> Self {
        self.planning(|plan| plan.ignores_group_offsets = true)
    }

    /// Lets a stateful topology start although retention has removed records after its checkpoint, or
    /// a topic has been made again. It reports each loss, and reads what is left.
    pub fn skip_lost_records(self) -> Self {
        self.planning(|plan| plan.skips_lost_records = true)
    }

    /// Ends at the records that the topics have when the task opens.
    ///
    /// The tasks then divide the partitions among themselves. They use the group's offsets without
    /// joining it, so the group must have no members.
    pub fn bounded(self) -> Self {
        self.planning(|plan| plan.is_bounded = true)
    }

    /// How often offsets are committed and lag is measured (1 s, and at least 10 ms). A crash
    /// repeats about this much work.
    pub fn commit_every(self, period: Duration) -> Self {
        Self { spout: self.spout.commit_every(period.max(Duration::from_millis(10))) }
    }

    /// How often a failed tuple is tried, and how soon.
    pub fn retries(self, policy: RetryPolicy) -> Self {
        Self { spout: self.spout.retries(policy) }
    }

    fn decoding(kafka: &Kafka, topics: Topics, group: &str, decode: Arc<Decode<T>>) -> Self {
        let plan = Plan {
            kafka: kafka.clone(),
            topics,
            group: group.to_owned(),
            start: Start::Earliest,
            is_bounded: false,
            commits: true,
            ignores_group_offsets: false,
            reads_headers: false,
            skips_lost_records: false,
            is_stateful: false,
        };
        let spout = ReaderSpout::new((plan, decode)).close_timeout(kafka.timeout);
        Self { spout: spout.read_ahead(usize::MAX, READ_AHEAD) }
    }

    fn planning(mut self, change: impl FnOnce(&mut Plan)) -> Self {
        change(&mut self.spout.settings_mut().0);
        self
    }
}
