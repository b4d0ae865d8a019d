//! The processes and servers of the story, and how it looks into them.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use postgres::{Client, NoTls};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::Value;
use tempfile::TempDir;
use test_support::server::setting;
use test_support::{ChildGuard, FOREVER, eventually, poll_until, sorted};

use crate::model::{self, Model, Total};

pub const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(8);
/// Each write has one bad payment of each kind.
const PAYMENTS_PER_WRITE: usize = 5_000;
/// What the broker gives a topic.
const PARTITIONS: i32 = 4;
const LOOK: Duration = Duration::from_millis(2);

/// A running `payments`, which is killed with SIGKILL when this is dropped.
pub struct Program {
    process: ChildGuard,
    log: PathBuf,
}

impl Program {
    pub fn signal(&self, name: &str) {
        self.process.signal(name);
    }

    /// Its store may be the first to find that out, or one of its sinks.
    #[track_caller]
    pub fn must_end_as_replaced(mut self) {
        let status = poll_until(|| self.process.try_wait().unwrap(), Option::is_some);
        assert_eq!(status.unwrap().code(), Some(1));
        let log = self.log();
        let (_, error) = log.rsplit_once("Error: ").unwrap();
        assert!(error.contains("taken over"), "{error}");
    }

    #[track_caller]
    fn must_be_running(&mut self) {
        assert_eq!(self.process.try_wait().unwrap(), None);
    }

    fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Program {
    /// The test runner shows it if the test fails.
    fn drop(&mut self) {
        println!("{}", self.log());
    }
}

/// A consumer, and the values that it has read.
struct Tail {
    consumer: BaseConsumer,
    values: Vec<Vec<u8>>,
}

impl Tail {
    fn new(topic: &str) -> Self {
        let (consumer, mut all) = (consumer("read_committed"), TopicPartitionList::new());
        // This makes the topic.
        eventually(|| {
            consumer.fetch_metadata(Some(topic), FOREVER).unwrap().topics()[0].error().is_none()
        });
        all.add_partition_range(topic, 0, PARTITIONS - 1);
        all.set_all_offsets(Offset::Offset(0)).unwrap();
        consumer.assign(&all).unwrap();
        Self { consumer, values: Vec::new() }
    }

    fn count(&mut self) -> usize {
        while let Some(polled) = self.consumer.poll(LOOK) {
            self.values.extend(polled.ok().map(|record| record.payload().unwrap().to_vec()));
        }
        self.values.len()
    }

    fn json(&self) -> impl Iterator<Item = Value> {
        self.values.iter().map(|value| serde_json::from_slice(value).unwrap())
    }
}

pub struct Stage {
    folder: TempDir,
    began: Instant,
    starts: usize,
    written: usize,
    model: Model,
    payments: Tail,
    /// The topics `totals`, `payments.dead`, `payments.refused` and `totals.unwritten`.
    outputs: [Tail; 4],
    /// Readers of all records, and of committed ones. They fetch none, so they answer at once.
    observers: [BaseConsumer; 2],
}

impl Stage {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            began: Instant::now(),
            starts: 0,
            written: 0,
            model: Model::default(),
            payments: Tail::new("payments"),
            outputs: ["totals", "payments.dead", "payments.refused", "totals.unwritten"]
                .map(Tail::new),
            observers: ["read_uncommitted", "read_committed"].map(consumer),
        }
    }

    pub fn begin(&self, part: &str) {
        println!("After {:.0?} and {} payments: {part}", self.began.elapsed(), self.written);
    }

    pub fn start(&mut self, parallelism: usize) -> Program {
        self.starts += 1;
        let log = self.folder.path().join(format!("{}.log", self.starts));
        let mut command = Command::new(env!("CARGO_BIN_EXE_payments"));
        command.arg("--state").arg(self.folder.path().join("state"));
        command.args(["--parallelism", &parallelism.to_string()]);
        command.arg(format!("-Xtransaction.timeout.ms={}", TRANSACTION_TIMEOUT.as_millis()));
        command.arg("-Xreconnect.backoff.max.ms=500");
        Program { process: ChildGuard::spawn(command.stderr(File::create(&log).unwrap())), log }
    }

    pub fn write(&mut self) {
        let (count, from) = (PAYMENTS_PER_WRITE.to_string(), self.written.to_string());
        run(Command::new(env!("CARGO_BIN_EXE_payments-data")).args([&count, "--from", &from]));
        self.written += PAYMENTS_PER_WRITE;
    }

    /// Waits until each output has as much as it should, and checks that it has no more.
    pub fn catch_up(&mut self, program: &mut Program) {
        let known = self.payments.values.len();
        eventually(|| self.payments.count() == self.written);
        self.payments.values[known..].iter().for_each(|record| self.model.add(record));
        let Self { model, outputs, .. } = self;
        let (stored, unstored) = (model.storable(true).count(), model.storable(false).count());
        let (undecoded, refused) = (model.undecoded.len(), model.refused.len());
        let due = [stored + unstored, undecoded, refused, 2 * unstored, stored, stored];
        let mut database = database();
        let look = || {
            program.must_be_running();
            let mut counts = Vec::from_iter(outputs.iter_mut().map(Tail::count));
            for sql in [
                "SELECT count(*) FROM ledger",
                "SELECT coalesce(sum(count), 0)::bigint FROM totals",
            ] {
                counts.push(
                    database.query_one(sql, &[]).map_or(0, |row| row.get::<_, i64>(0) as usize),
                );
            }
            counts
        };
        let is_reached =
            |counts: &Vec<usize>| counts.iter().zip(due).all(|(count, due)| *count >= due);
        assert_eq!(poll_until(look, is_reached), due);
    }

    /// Returns once the program waits for the ledger, with output that a checkpoint has. It waits for
    /// as long as the connection that is returned lasts.
    pub fn hold_in_database_transaction(&mut self, program: &mut Program) -> Client {
        let mut lock = database();
        lock.batch_execute("BEGIN; LOCK TABLE ledger IN SHARE MODE").unwrap();
        self.write();
        let waiters = "SELECT FROM pg_locks WHERE relation = 'ledger'::regclass AND NOT granted";
        eventually(|| {
            program.must_be_running();
            !lock.query(waiters, &[]).unwrap().is_empty()
        });
        lock
    }

    /// Stops the program with SIGSTOP while it has written totals that it has not committed.
    pub fn freeze_in_kafka_transaction(&mut self, program: &mut Program) {
        eventually(|| {
            program.must_be_running();
            self.write();
            let deadline = Instant::now() + Duration::from_secs(2);
            while !self.has_open_transaction() && Instant::now() < deadline {
                std::thread::sleep(LOOK);
            }
            program.signal("STOP");
            // A commit may be on its way.
            std::thread::sleep(Duration::from_millis(500));
            let is_caught = self.has_open_transaction();
            if !is_caught {
                program.signal("CONT");
            }
            is_caught
        });
    }

    /// To a reader of committed records, a partition ends where an open transaction begins.
    pub fn has_open_transaction(&self) -> bool {
        let end = |consumer: &BaseConsumer| consumer.fetch_watermarks("totals", 0, FOREVER).ok();
        matches!(self.observers.each_ref().map(end), [Some(all), Some(committed)] if committed.1 < all.1)
    }

    pub fn check(mut self) {
        self.outputs.iter_mut().for_each(|output| _ = output.count());
        let (model, [totals, dead, refused, unwritten]) = (&self.model, &self.outputs);
        assert_eq!(
            [model.undecoded.len(), model.refused.len()],
            [self.written / PAYMENTS_PER_WRITE; 2]
        );

        // The sort is stable, so each merchant's totals must have come in order.
        let mut published: Vec<_> = totals.json().map(|total| model::total(&total)).collect();
        published.sort_by(|a, b| a.0.cmp(&b.0));
        assert_same(published, model.all().cloned().collect());
        assert_same(rows("ledger"), model.storable(true).cloned().collect());
        let latest: BTreeMap<_, _> = model.storable(true).map(|total| (&total.0, total)).collect();
        assert_same(rows("totals"), latest.into_values().cloned().collect());

        assert_same(sorted(dead.values.clone()), sorted(model.undecoded.clone()));
        let ids = refused.json().map(|letter| model::number(&letter["tuple"]["id"]));
        assert_same(sorted(ids.collect()), sorted(model.refused.clone()));
        for sink in ["latest", "ledger"] {
            let letters = unwritten.json().filter(|letter| letter["component"] == sink);
            let totals = letters.map(|letter| model::total(&letter["tuple"]));
            assert_same(sorted(totals.collect()), model.storable(false).cloned().collect());
        }
    }
}

/// Shows the first difference alone.
#[track_caller]
fn assert_same<T: PartialEq + Debug>(got: Vec<T>, due: Vec<T>) {
    assert_eq!(got.iter().zip(&due).find(|(got, due)| got != due), None);
    assert_eq!(got.len(), due.len());
}

fn rows(table: &str) -> Vec<Total> {
    let sql = format!("SELECT merchant, count, payment, cents FROM {table}");
    let rows = database().query(&sql, &[]).unwrap();
    sorted(rows.iter().map(|row| (row.get(0), row.get(1), row.get(2), row.get(3))).collect())
}

fn database() -> Client {
    Client::connect(&setting("POSTGRES_URL"), NoTls).unwrap()
}

fn consumer(isolation: &str) -> BaseConsumer {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", setting("KAFKA_BROKERS")).set("isolation.level", isolation);
    config.set("group.id", "stage").set("enable.auto.commit", "false");
    config.set("allow.auto.create.topics", "true").set("reconnect.backoff.max.ms", "500");
    config.create().unwrap()
}

#[track_caller]
fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}
