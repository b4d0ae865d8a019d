//! A server that goes away, or stops answering.

use std::sync::mpsc;

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn an_outage_uses_no_tries_and_holds_the_spout_back() {
    const ROWS: u64 = 50_000;
    let server = exclusive();
    server.create("outage", ITEMS);
    let (items, source) = mpsc::channel();
    let topology = topology! {
        spout items = Reliable::channel(source).max_tries(1);
        bolt store = PostgresSink::<Item>::upsert(&server.database(), "outage", ["id"]);
        items => store by shuffle;
    };
    let running = LocalCluster::new().submit("outage", Config::default(), topology).unwrap();
    let spout = || running.metrics()["items"].total.clone();
    items.send(item(0, "first", 0)).unwrap();
    eventually(|| spout().acked == 1);

    control("postgres", "--stop");
    (1..ROWS).for_each(|id| items.send(item(id, "later", 0)).unwrap());
    eventually(|| spout().failed >= 8_000);
    let during = spout();
    let refusal = start(PostgresSink::insert(&server.database(), "outage"));
    control("postgres", "--start");
    assert!(during.acked == 1 && during.emitted - during.failed < ROWS, "{during:?}");
    assert!(refusal.unwrap_err().contains("Connection refused"));

    drop(items);
    assert_eq!(running.wait().unwrap().acked, ROWS);
    assert_eq!(server.rows("SELECT count(*) FROM outage"), [ROWS.to_string()]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_connection_that_died_while_idle_fails_no_tuple() {
    let server = shared();
    server.create("idle", ITEMS);
    let database = Postgres::new(setting("POSTGRES_URL") + "?application_name=idle");
    let sink = PostgresSink::<Item>::insert(&database.timeout(FOREVER), "idle");
    let mut sink = harness(sink.batch(1, Duration::from_secs(1)));
    let cut = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity \
               WHERE application_name = 'idle'";
    assert_eq!(server.rows(cut), ["t"]);
    let row = sink.feed(item(1, "nail", 0));
    assert_eq!(sink.acked(), [row]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_write_that_hangs_is_transient_and_never_lands() {
    let server = exclusive();
    server.create("locked", ITEMS);
    let database = server.database().timeout(Duration::from_secs(5));
    let mut sink = harness(PostgresSink::<Item>::insert(&database, "locked").batch(1, FOREVER));
    let mut blocker = server.client();
    blocker.batch_execute("BEGIN; LOCK TABLE locked").unwrap();
    sink.feed(item(1, "given up on", 0));
    assert!(sink.failed()[0].1.is_transient());

    blocker.batch_execute("COMMIT").unwrap();
    sink.feed(item(1, "replayed", 0));
    assert_eq!(server.rows("SELECT name FROM locked"), ["replayed"]);
}
