//! The program, as its user runs it.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use storm_core::Config;
use storm_kafka::{Kafka, KafkaSink, KafkaSpout};
use storm_local::Reliable;
use storm_macros::{topology, tuple};
use storm_postgres::{Postgres, PostgresSink};
use test_support::server::{control, exclusive, setting};
use test_support::{ChildGuard, FOREVER, Log, eventually, sorted, submit};

const EVENTS: i64 = 1_000_000;
const PATIENCE: Duration = Duration::from_secs(900);

/// A running `orders`, which is killed with SIGKILL when this is dropped.
struct Orders {
    process: ChildGuard,
    has_stored: Arc<AtomicBool>,
}

impl Orders {
    fn start() -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_orders"));
        command.args([
            "--brokers",
            &setting("KAFKA_BROKERS"),
            "--postgres",
            &setting("POSTGRES_URL"),
        ]);
        let mut process = ChildGuard::spawn(command.stdout(Stdio::piped()));
        let (progress, has_stored) = (process.stdout.take().unwrap(), Arc::<AtomicBool>::default());
        let note = has_stored.clone();
        std::thread::spawn(move || {
            for line in BufReader::new(progress).lines() {
                note.fetch_or(!line.unwrap().starts_with("0 stored"), SeqCst);
            }
        });
        Self { process, has_stored }
    }

    /// Waits, and checks that the program keeps running.
    #[track_caller]
    fn until(&mut self, mut is_so: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_so(self) {
            assert_eq!(self.process.try_wait().unwrap(), None);
            assert!(Instant::now() < deadline, "waited in vain");
            std::thread::sleep(Duration::from_millis(500));
        }
    }

    fn stop(mut self) {
        run(Command::new("sh").args(["-c", &format!("kill -TERM {}", self.process.id())]));
        assert!(self.process.wait().unwrap().success());
    }
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn data(args: &[&str]) -> String {
    run(Command::new(env!("CARGO_BIN_EXE_orders-data")).args(args))
}

#[test]
#[ignore = "needs Kafka and PostgreSQL: run .ci/kafka"]
fn a_million_events_survive_two_kills_a_broker_restart_and_a_second_consumer() {
    let _servers = exclusive();
    let mut database =
        postgres::Client::connect(&setting("POSTGRES_URL"), postgres::NoTls).unwrap();
    let mut number = |sql: &str| database.query_one(sql, &[]).map_or(0, |row| row.get::<_, i64>(0));
    let mut stored = || number("SELECT count(*) FROM orders");
    let is_bad = |id: &i64| [13, 4_321].contains(&(id % 5_000));
    let bad: BTreeSet<_> = (0..EVENTS).filter(is_bad).collect();
    let good = EVENTS - bad.len() as i64;
    // Events are written in stages, so that each fault finds work in progress on any machine.
    let mut written = 0;
    let mut write = |most: i64| {
        let count = most.min(EVENTS - written);
        data(&["write", &count.to_string(), "--from", &written.to_string()]);
        written += count;
    };

    for _kill in 0..2 {
        write(EVENTS / 5);
        let before = stored();
        Orders::start().until(|_| stored() > before + EVENTS / 20);
    }
    write(EVENTS / 10);
    let (before, mut first) = (stored(), Orders::start());
    first.until(|_| stored() > before);
    let mut second = Orders::start();
    second.until(|second| {
        write(1_000);
        second.has_stored.load(SeqCst)
    });
    write(EVENTS);

    // The table is locked until the broker has gone, so that work is surely left for after it.
    let mut lock = postgres::Client::connect(&setting("POSTGRES_URL"), postgres::NoTls).unwrap();
    lock.batch_execute("BEGIN; LOCK TABLE orders IN SHARE MODE").unwrap();
    let broker = concat!(env!("CARGO_MANIFEST_DIR"), "/../../servers/kafka");
    run(Command::new(broker).arg("--stop"));
    assert!(stored() < good, "the run ended before its last fault");
    drop(lock);
    run(Command::new(broker).arg("--start"));

    first.until(|_| stored() == good);
    let dead = || -> BTreeSet<i64> {
        data(&["dead"])
            .lines()
            .map(|line| line.split('\t').next().unwrap().parse().unwrap())
            .collect()
    };
    second.until(|_| dead().len() >= bad.len());
    first.stop();
    second.stop();

    assert_eq!(dead(), bad);
    let right = format!(
        "SELECT count(*) FROM orders WHERE id >= 0 AND id < {EVENTS} AND cents = id * 37 % 20000 \
         AND points = cents / 100 AND customer = (ARRAY['ada', 'grace', 'edsger', 'barbara'])[id % 4 + 1] \
         AND id % 5000 NOT IN (13, 4321)"
    );
    assert_eq!(number(&right), good);
}

#[tuple]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Payment {
    id: i64,
}

#[test]
#[ignore = "needs Kafka and PostgreSQL: run .ci/kafka"]
fn a_restart_of_the_database_replays_nothing_to_another_branch() {
    const HALF: i64 = 16_000;
    let (_servers, url, seen) = (exclusive(), setting("POSTGRES_URL"), Log::new());
    let kafka = Kafka::new(setting("KAFKA_BROKERS")).timeout(FOREVER);
    let payments = |ids: std::ops::Range<i64>| ids.map(|id| Payment { id });
    let write = |ids| {
        let creating = kafka.clone().set("allow.auto.create.topics", "true");
        let topology = topology! {
            spout source = Reliable::iter(payments(ids));
            bolt topic = KafkaSink::json(&creating, "branches");
            source => topic by shuffle;
        };
        submit(Config::default(), topology).wait().unwrap();
    };
    write(0..HALF);
    let table = PostgresSink::insert(&Postgres::new(&url), "branches");
    let topology = topology! {
        spout source = KafkaSpout::<Payment>::json(&kafka, "branches", "branches");
        bolt store = table.setup("CREATE TABLE branches (id bigint)");
        bolt totals = seen.clone();
        source => store by shuffle;
        source => totals by shuffle;
    };
    let running = submit(Config::default(), topology);
    let acked = || running.metrics()["source"].total.acked as i64;
    eventually(|| acked() == HALF);

    control("postgres", "--stop");
    write(HALF..2 * HALF);
    eventually(|| running.metrics()["store"].total.gauges["outage_seconds"] >= 3.0);
    control("postgres", "--start");
    eventually(|| acked() == 2 * HALF);

    assert_eq!(running.kill(FOREVER).unwrap().failed, 0);
    assert!(sorted(seen.all()).into_iter().eq(payments(0..2 * HALF)));
    let mut database = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    let row = database.query_one("SELECT count(*), count(DISTINCT id) FROM branches", &[]).unwrap();
    assert_eq!((row.get(0), row.get(1)), (2 * HALF, 2 * HALF));
}

#[test]
fn servers_that_do_not_answer_are_an_error_without_the_password() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let url = format!("postgres://ada:hunter2@{address}/shop");
    let mut orders = Command::new(env!("CARGO_BIN_EXE_orders"));
    let output = orders.args(["--brokers", &address, "--postgres", &url]).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(error.contains(&address) && !error.contains("hunter2"), "{error}");
}
