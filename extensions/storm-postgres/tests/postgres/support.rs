use std::sync::mpsc;
pub use std::time::Duration;

use postgres::error::SqlState;
pub use storm_core::prelude::*;
use storm_local::metrics::{Metrics, Status};
use storm_local::testkit::BoltHarness;
pub use storm_local::{LocalCluster, Reliable};
use storm_local::{Report, Running};
pub use storm_macros::{topology, tuple};
pub use storm_postgres::{Postgres, PostgresSink};
use test_support::server::{self, Exclusive, Shared};
pub use test_support::server::{control, setting};
pub use test_support::{FOREVER, assert_mentions, eventually, ms, poll_until, secs, seeded};

pub const ITEMS: &str = "id bigint PRIMARY KEY, name text, revision int CHECK (revision >= 0)";

#[tuple]
pub struct Item {
    pub id: u64,
    pub name: String,
    pub revision: i64,
}

pub fn item(id: u64, name: &str, revision: i64) -> Item {
    Item { id, name: name.into(), revision }
}

/// Keeps the server up, or gives one test the right to stop it.
pub struct Server<Guard>(Guard);

pub fn shared() -> Server<Shared> {
    Server(server::shared())
}

pub fn exclusive() -> Server<Exclusive> {
    Server(server::exclusive())
}

impl<Guard> Server<Guard> {
    pub fn database(&self) -> Postgres {
        Postgres::new(setting("POSTGRES_URL")).timeout(FOREVER)
    }

    /// Makes a role with these grants, and returns the database as it sees it.
    pub fn database_for(&self, role: &str, grants: &str) -> Postgres {
        self.run(&format!("CREATE ROLE {role} LOGIN PASSWORD 'secret'; GRANT {grants} TO {role}"));
        let url = format!("postgres://{role}:secret@{}/postgres", address());
        Postgres::new(url).timeout(FOREVER)
    }

    pub fn client(&self) -> postgres::Client {
        postgres::Client::connect(&setting("POSTGRES_URL"), postgres::NoTls).unwrap()
    }

    /// A change of schema may deadlock with a sink's next try, and the server may end either.
    pub fn run(&self, sql: &str) {
        let mut client = self.client();
        while let Err(error) = client.batch_execute(sql) {
            assert_eq!(error.code(), Some(&SqlState::T_R_DEADLOCK_DETECTED), "{error:?}");
        }
    }

    pub fn create(&self, table: &str, columns: &str) {
        self.run(&format!("DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})"));
    }

    /// Each row of the query, with `|` between its columns.
    pub fn rows(&self, sql: &str) -> Vec<String> {
        let line = |row: postgres::SimpleQueryRow| {
            (0..row.len()).map(|at| row.get(at).unwrap_or("null")).collect::<Vec<_>>().join("|")
        };
        let messages = self.client().simple_query(sql).unwrap().into_iter();
        let rows = messages.filter_map(|message| match message {
            postgres::SimpleQueryMessage::Row(row) => Some(line(row)),
            _ => None,
        });
        rows.collect()
    }
}

/// The server's host and port.
pub fn address() -> String {
    setting("POSTGRES_URL").split(['@', '/']).nth(3).unwrap().to_owned()
}

/// A topology on real threads, whose tuples have one try.
pub struct Live<T> {
    pub tuples: mpsc::Sender<T>,
    pub running: Running,
}

impl<T: Tuple> Live<T> {
    pub fn sink(sink: PostgresSink<T>) -> Self {
        let (tuples, source) = mpsc::channel();
        let running = test_support::start(topology! {
            spout tuples = Reliable::channel(source).max_tries(1);
            bolt database = sink;
            tuples => database by shuffle;
        });
        Self { tuples, running }
    }

    pub fn send(&self, tuples: impl IntoIterator<Item = T>) {
        tuples.into_iter().for_each(|tuple| self.tuples.send(tuple).unwrap());
    }

    /// Sends the tuple, and waits until it and all before it are acked.
    #[track_caller]
    pub fn pass(&self, tuple: T) {
        let before = self.running.metrics()["tuples"].total.emitted;
        self.send([tuple]);
        eventually(|| self.healthy_metrics()["tuples"].total.acked > before);
    }

    /// Waits for an error with these words, which fails no tuple.
    #[track_caller]
    pub fn await_error(&self, words: &str) {
        let errors = || self.healthy_metrics()["database"].errors.clone();
        poll_until(errors, |errors| errors.iter().any(|it| it.message.contains(words)));
    }

    fn healthy_metrics(&self) -> Metrics {
        let metrics = self.running.metrics();
        let is_healthy = metrics.status != Status::Ended && metrics["tuples"].total.failed == 0;
        assert!(is_healthy, "{:?}", self.running.kill(FOREVER));
        metrics
    }

    /// Ends the input, and checks that nothing was replayed.
    #[track_caller]
    pub fn finish(self) -> Report {
        drop(self.tuples);
        let report = self.running.wait().unwrap();
        assert_eq!((report.failed, report.replays), (0, 0));
        report
    }
}

/// The sink on a paused clock, so that a batch is written only when full, or after `advance`.
pub fn harness<T: Tuple>(sink: PostgresSink<T>) -> BoltHarness {
    BoltHarness::of(sink).input::<T>("rows").start()
}

/// Writes one batch, and returns the places of the tuples that failed, with their failures.
pub fn write<T: Tuple>(sink: PostgresSink<T>, tuples: Vec<T>) -> Vec<(usize, Failure)> {
    let (count, mut sink) = (tuples.len(), harness(sink));
    tuples.into_iter().for_each(|tuple| _ = sink.feed(tuple));
    sink.advance(Duration::from_secs(1));
    assert_eq!(sink.acked().len() + sink.failed().len(), count);
    sink.failed().iter().map(|(place, why)| (*place, why.clone())).collect()
}

/// Writes one batch, and checks that just these tuples fail for good, with these words.
#[track_caller]
pub fn write_but<T: Tuple>(sink: PostgresSink<T>, tuples: Vec<T>, refused: &[(usize, &str)]) {
    let failed = write(sink, tuples);
    assert!(failed.iter().map(|it| it.0).eq(refused.iter().map(|it| it.0)), "{failed:?}");
    for ((_, why), (_, words)) in failed.iter().zip(refused) {
        assert!(why.is_permanent() && why.to_string().contains(words), "{why:?}");
    }
}

#[track_caller]
pub fn write_all<T: Tuple>(sink: PostgresSink<T>, tuples: Vec<T>) {
    write_but(sink, tuples, &[]);
}

/// The error of a run that has nothing to write, if the sink does not start.
pub fn start(sink: PostgresSink<Item>) -> Result<(), String> {
    let topology = topology! {
        spout items = Reliable::iter(Vec::<Item>::new());
        bolt store(executors = 4) = sink;
        items => store by shuffle;
    };
    let running = LocalCluster::new().submit("start", Config::default(), topology).unwrap();
    running.wait().map(drop).map_err(|error| format!("{error} {error:?}"))
}

#[track_caller]
pub fn assert_refused(sink: PostgresSink<Item>, words: &str) -> String {
    let error = start(sink).unwrap_err();
    assert!(error.contains("`store`") && error.contains(words), "{error}");
    error
}
