//! The steps of the story, and its checks.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};

use postgres::Client;
use rdkafka::consumer::{BaseConsumer, Consumer};
use serde_json::{Value, json};
use storm_local::{Checkpoints, Inspector};
use tempfile::TempDir;
use test_support::{FOREVER, eventually, poll_until, sorted};

use crate::model::{self, Alert, Model};
use crate::program::{FIRST_BUILD, Program};
use crate::servers::{LOOK, Tail, consumer, database, send};

/// Each write has one bad payment of each kind.
const PAYMENTS_PER_WRITE: usize = 5_000;

/// The totals, and the counts of rejects.
type Tables = (BTreeMap<String, (i64, i64)>, BTreeMap<String, i64>);

pub struct Stage {
    folder: TempDir,
    began: Instant,
    starts: usize,
    has_idleness: bool,
    /// How many payments have been written, and how many of those the model has.
    written: usize,
    modelled: usize,
    pub model: Model,
    payments: Tail,
    alerts: Tail,
    published: Vec<Alert>,
    /// Readers of all records, and of committed ones. They fetch none, so they answer at once.
    observers: [BaseConsumer; 2],
}

impl Stage {
    pub fn new() -> Self {
        let mut model = Model::default();
        model.rules = [("large".into(), 60_000), ("huge".into(), 70_000)].into();
        Self {
            folder: TempDir::new().unwrap(),
            began: Instant::now(),
            starts: 0,
            has_idleness: false,
            written: 0,
            modelled: 0,
            model,
            payments: Tail::new("payments"),
            alerts: Tail::new("alerts"),
            published: Vec::new(),
            observers: ["read_uncommitted", "read_committed"].map(consumer),
        }
    }

    pub fn begin(&self, part: &str) {
        println!("After {:.0?} and {} payments: {part}", self.began.elapsed(), self.written);
    }

    pub fn start(&mut self, parallelism: usize) -> Program {
        self.launch(FIRST_BUILD, &format!("run --parallelism {parallelism}"))
    }

    pub fn launch(&mut self, build: &str, arguments: &str) -> Program {
        self.launch_as(Command::new(build), arguments)
    }

    pub fn launch_as(&mut self, command: Command, arguments: &str) -> Program {
        self.starts += 1;
        let mut arguments: Vec<_> = arguments.split(' ').collect();
        arguments.extend(self.has_idleness.then_some("--idle-after=1"));
        let folder = self.folder.path();
        Program::start(
            command,
            &folder.join("state"),
            folder.join(self.starts.to_string()),
            &arguments,
        )
    }

    /// Each merchant's largest payment, as the store has it.
    pub fn saved_largest(&self) -> BTreeMap<String, u64> {
        let store = Inspector::new(Checkpoints::folder(self.folder.path().join("state"))).unwrap();
        let mut saved = BTreeMap::new();
        let note = |row: Value| {
            let largest = row["value"]["largest"].as_u64().unwrap();
            saved.insert(row["key"].as_str().unwrap().to_owned(), largest);
        };
        store.dump("totals.total", None, note).unwrap();
        saved.retain(|merchant, largest| *largest > 0 && self.model.totals.contains_key(merchant));
        saved
    }

    pub fn start_with_idleness(&mut self, parallelism: usize) -> Program {
        self.has_idleness = true;
        self.start(parallelism)
    }

    /// Throws the state and the output away.
    pub fn start_over(&mut self) {
        self.check();
        self.published.clear();
        std::fs::remove_dir_all(self.folder.path().join("state")).unwrap();
        database().batch_execute("DROP TABLE merchant_totals, fraud_rejects").unwrap();
    }

    pub fn write(&mut self) {
        let (count, from) = (PAYMENTS_PER_WRITE.to_string(), self.written.to_string());
        let mut command = Command::new(env!("CARGO_BIN_EXE_fraud-data"));
        assert!(command.args(["write", &count, "--from", &from]).status().unwrap().success());
        self.written += PAYMENTS_PER_WRITE;
    }

    pub fn pay(&mut self, partition: i32, at: &str) {
        let payment = json!({"id": 1, "card": "c1", "merchant": "m1", "cents": 99_000, "at": at});
        send("payments", partition, "c1", Some(&payment.to_string()));
        self.written += 1;
    }

    pub fn set_rule(&mut self, partition: i32, name: &str, cents: Option<u64>) {
        let rule = cents.map(|cents| json!({"name": name, "cents": cents}).to_string());
        send("rules", partition, name, rule.as_deref());
        self.model.rules.remove(name);
        self.model.rules.extend(cents.map(|cents| (name.to_owned(), cents)));
    }

    pub fn write_malformed_rule(&mut self) {
        send("rules", 0, "large", Some("{\"name\": \"large\", \"cents\": \"\0\"}"));
        self.model.reject("malformed");
    }

    /// Waits until the output is complete, and checks it.
    pub fn catch_up(&mut self, program: &mut Program) {
        eventually(|| {
            for (partition, record) in self.payments.news() {
                self.model.add(partition, &record);
                self.modelled += 1;
            }
            self.modelled == self.written
        });
        self.model.close_windows(self.has_idleness);
        let mut database = database();
        let due = (self.model.totals.clone(), self.model.rejects.clone());
        let is_complete = || {
            program.must_be_running();
            self.read_alerts() >= self.model.alerts.len() && tables(&mut database) == due
        };
        poll_until(is_complete, |&is_complete| is_complete);
        self.check();
    }

    pub fn check(&mut self) {
        self.read_alerts();
        let (got, due) = (sorted(self.published.clone()), sorted(self.model.alerts.clone()));
        assert_eq!(got.iter().zip(&due).find(|(got, due)| got != due), None);
        assert_eq!(got.len(), due.len());
        let (totals, rejects) = tables(&mut database());
        assert_eq!((&totals, &rejects), (&self.model.totals, &self.model.rejects));
    }

    /// Returns once the program waits for a table, with output that a checkpoint has. It waits for
    /// as long as the connection that is returned lasts.
    pub fn hold_in_database_transaction(&mut self, program: &mut Program) -> Client {
        let mut lock = database();
        lock.batch_execute("BEGIN; LOCK TABLE fraud_rejects IN SHARE MODE").unwrap();
        self.write();
        let waiters =
            "SELECT FROM pg_locks WHERE relation = 'fraud_rejects'::regclass AND NOT granted";
        eventually(|| {
            program.must_be_running();
            !lock.query(waiters, &[]).unwrap().is_empty()
        });
        lock
    }

    /// Stops the program with SIGSTOP while it has written alerts that it has not committed.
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
        let end = |consumer: &BaseConsumer| consumer.fetch_watermarks("alerts", 0, FOREVER).ok();
        matches!(self.observers.each_ref().map(end), [Some(all), Some(committed)] if committed.1 < all.1)
    }

    fn read_alerts(&mut self) -> usize {
        self.published.extend(self.alerts.news().map(|(_, record)| model::alert(&record)));
        self.published.len()
    }
}

/// A table that has yet to be made is empty.
fn tables(database: &mut Client) -> Tables {
    let mut rows = |sql| database.query(sql, &[]).unwrap_or_default().into_iter();
    let totals = rows("SELECT merchant, payments, cents FROM merchant_totals");
    let rejects = rows("SELECT kind, count(*) FROM fraud_rejects GROUP BY kind");
    let totals = totals.map(|row| (row.get(0), (row.get(1), row.get(2))));
    (totals.collect(), rejects.map(|row| (row.get(0), row.get(1))).collect())
}
