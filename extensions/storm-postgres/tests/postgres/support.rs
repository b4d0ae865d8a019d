pub use std::time::Duration;

pub use storm_core::prelude::*;
use storm_local::testkit::BoltHarness;
pub use storm_local::{LocalCluster, Reliable};
pub use storm_macros::{topology, tuple};
pub use storm_postgres::{Postgres, PostgresSink};
use test_support::server::{self, Exclusive, Shared};
pub use test_support::server::{control, setting};
pub use test_support::{FOREVER, eventually};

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

    pub fn client(&self) -> postgres::Client {
        postgres::Client::connect(&setting("POSTGRES_URL"), postgres::NoTls).unwrap()
    }

    pub fn run(&self, sql: &str) {
        self.client().batch_execute(sql).unwrap();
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

#[track_caller]
pub fn write_all<T: Tuple>(sink: PostgresSink<T>, tuples: Vec<T>) {
    let failed = write(sink, tuples);
    assert!(failed.is_empty(), "{failed:?}");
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
