//! The sink in a stateful topology. The tables have no key, so any row that is repeated shows.

use std::path::Path;

use storm_local::testkit::MemoryStore;
use storm_local::{Checkpoints, DeadLetter, RunError, Running};
use storm_macros::bolt;
use test_support::{ChildGuard, Counting, assert_superseded, child_orders, submit};

use crate::proxy::{Break, Proxy};
use crate::support::*;

const ROWS: &str = "id bigint, name text, revision int CHECK (revision >= 0), place serial";

/// The server refuses one in 1,000.
#[derive(Clone)]
struct Items;

#[bolt]
impl Items {
    fn execute(&mut self, id: u64, out: &mut Out<Item>) {
        out.emit(item(id, &(id % 5).to_string(), if id % 1_000 == 500 { -1 } else { 0 }));
    }
}

#[derive(Clone)]
struct Excuse;

#[bolt]
impl Excuse {
    fn execute(&mut self, letter: DeadLetter<Item>, out: &mut Out<Item>) {
        out.emit(item(letter.tuple.id, &letter.cause, 1));
    }
}

/// Dead letters go to the same table, with revision 1.
fn start(
    sink: PostgresSink<Item>,
    numbers: Counting,
    tasks: usize,
    checkpoints: Checkpoints,
) -> Running {
    let topology = topology! {
        spout numbers = numbers;
        bolt items = Items;
        bolt store(executors = tasks) = sink.clone();
        bolt excuse = Excuse;
        bolt letters = sink;
        numbers => items by shuffle;
        items => store by fields(name);
        store.dead_letters => excuse by shuffle;
        excuse => letters by shuffle;
    };
    submit(Config::default().checkpoints(checkpoints.every(ms(30))), topology)
}

fn run(sink: PostgresSink<Item>, checkpoints: Checkpoints) -> Result<(), RunError> {
    start(sink, Counting::below(1_000), 2, checkpoints).wait().map(drop)
}

fn count<G>(server: &Server<G>, table: &str) -> u64 {
    server.rows(&format!("SELECT count(*) FROM {table}"))[0].parse().unwrap()
}

#[track_caller]
fn assert_once<G>(server: &Server<G>, table: &str, end: u64) {
    let found = server.rows(&format!(
        "SELECT count(*), count(DISTINCT id), max(id) + 1, count(*) FILTER (WHERE before > id), \
         count(*) FILTER (WHERE revision = 1 AND name LIKE '%check constraint%') \
         FROM (SELECT *, lag(id) OVER (PARTITION BY name ORDER BY place) AS before FROM {table}) AS it"
    ));
    assert_eq!(found, [format!("{end}|{end}|{end}|0|{}", end / 1_000)]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn through_kill_9_rescales_a_frozen_process_and_crashes_of_the_server() {
    let database = Postgres::new(setting("POSTGRES_URL")).timeout(secs(2));
    let start = |folder: &Path, end, tasks| {
        let sink = PostgresSink::insert(&database, "once").batch(300, secs(1));
        start(sink, Counting::below(end).paced(100, ms(10)), tasks, Checkpoints::folder(folder))
    };
    if let Some(orders) = child_orders() {
        let (tasks, folder) = orders.split_once(' ').unwrap();
        let error = start(Path::new(folder), u64::MAX, tasks.parse().unwrap()).wait().unwrap_err();
        return assert_superseded(error);
    }
    let (server, state) = (exclusive(), tempfile::tempdir().unwrap());
    server.create("once", ROWS);
    // Were the sink to accept this, a crash of the server would lose rows.
    server.run("ALTER ROLE CURRENT_USER SET synchronous_commit = off");
    let spawn = |tasks: u64| ChildGuard::this_test(&format!("{tasks} {}", state.path().display()));
    let progress = || {
        let before = count(&server, "once");
        eventually(|| count(&server, "once") >= before + 1_500);
    };
    for round in 0..9 {
        let mut child = spawn(1 + round % 4);
        progress();
        if round % 3 == 1 {
            control("postgres", "--stop");
            control("postgres", "--start");
            progress();
        } else if round % 3 == 2 {
            child.signal("STOP");
            let _successor = spawn(2);
            progress();
            child.signal("CONT");
            assert!(child.wait().unwrap().success());
            progress();
        }
    }
    start(state.path(), 0, 1).wait().unwrap();
    let end = count(&server, "once").next_multiple_of(1_000);
    for _ in 0..2 {
        start(state.path(), end, 3).wait().unwrap();
        assert_once(&server, "once", end);
    }
    server.run("ALTER ROLE CURRENT_USER RESET synchronous_commit");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_lost_answer_or_a_stalled_transaction_repeats_nothing() {
    let server = shared();
    for how in [Break::CutAfter("COMMIT\0"), Break::FreezeAt("COMMIT\0"), Break::FreezeAt("PGCOPY")]
    {
        server.create("once_cut", ROWS);
        let proxy = Proxy::new(how);
        let sink = PostgresSink::insert(&proxy.database, "once_cut");
        let numbers = Counting::below(u64::MAX).paced(100, ms(10));
        let store = MemoryStore::new();
        let running = start(sink.clone(), numbers, 1, Checkpoints::store(store.clone()));
        eventually(|| count(&server, "once_cut") > 0);
        proxy.arm();
        eventually(|| proxy.has_struck());
        running.kill(FOREVER).unwrap();
        let end = count(&server, "once_cut").next_multiple_of(1_000) + 1_000;
        start(sink, Counting::below(end), 1, Checkpoints::store(store)).wait().unwrap();
        assert_once(&server, "once_cut", end);
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_user_who_cannot_make_the_markers_table_is_told_what_to_run() {
    let server = shared();
    server.run(&format!("CREATE SCHEMA guarded; CREATE TABLE guarded.once ({ROWS})"));
    let database = server.database_for("marker_less", "USAGE ON SCHEMA guarded");
    server.run("GRANT ALL ON guarded.once, guarded.once_place_seq TO marker_less");
    let sink = PostgresSink::insert(&database, "once").schema("guarded");
    let store = || Checkpoints::store(MemoryStore::new());

    run(sink.clone().at_least_once(), store()).unwrap();
    assert_once(&server, "guarded.once", 1_000);
    server.run("TRUNCATE guarded.once");

    let error = run(sink.clone(), store()).unwrap_err().to_string();
    assert_mentions(&error, &["exactly once", "permission denied", "at_least_once"]);
    let quoted = |start| error.split('`').find(|part| part.starts_with(start)).unwrap();
    server.run(quoted("CREATE"));
    assert_mentions(run(sink.clone(), store()).unwrap_err(), &["permission denied", "GRANT"]);
    server.run(&format!("{} TO marker_less", quoted("GRANT")));

    run(sink, Checkpoints::memory()).unwrap();
    assert_once(&server, "guarded.once", 1_000);
    assert_eq!(count(&server, "guarded.storm_markers"), 0, "a run with no store leaves no rows");
}

#[derive(Clone)]
struct Totals;

#[bolt]
impl Totals {
    fn execute(&mut self, item: Item, total: &mut State<String, i64>, out: &mut Out<Item>) {
        let total = total.or_default();
        *total += 1;
        out.emit(Item { id: item.id % 5, revision: *total, ..item });
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn upserted_totals_go_on_from_the_checkpoint_in_large_transactions() {
    let (server, store) = (shared(), MemoryStore::new());
    server.create("once_totals", ITEMS);
    for (end, tasks) in [(20_000, 1), (40_000, 1), (45_000, 3)] {
        let sink = PostgresSink::upsert(&server.database(), "once_totals", ["id"]);
        let topology = topology! {
            spout numbers = Counting::below(end);
            bolt items = Items;
            bolt totals(executors = tasks) = Totals;
            bolt store(executors = tasks) = sink;
            numbers => items by shuffle;
            items => totals by fields(name);
            totals => store by fields(id);
        };
        let checkpoints = Checkpoints::store(store.clone()).every(FOREVER);
        let report = submit(Config::default().checkpoints(checkpoints), topology).wait().unwrap();
        // Batches of 1,000 would take 20. Each further checkpoint or try adds one for each task.
        let writes = report.metrics["store"].total.counters["writes"];
        assert!(writes <= 15, "{writes} writes up to {end}");
        assert_eq!(server.rows("SELECT revision FROM once_totals"), vec![(end / 5).to_string(); 5]);
    }
}
