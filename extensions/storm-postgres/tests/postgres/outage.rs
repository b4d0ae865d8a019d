//! A server that goes away, or stops answering.

use crate::proxy::{Break, Proxy};
use crate::support::*;

/// With no key, so that a row written twice would show. `n` is the order of writing.
const LOG: &str = "id bigint, name text, revision int, n serial";

fn ids(server: &Server<impl Sized>, table: &str) -> Vec<u64> {
    let ids = server.rows(&format!("SELECT id FROM {table} ORDER BY n"));
    ids.iter().map(|id| id.parse().unwrap()).collect()
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn an_outage_replays_nothing_keeps_the_order_and_holds_the_spout_back() {
    const ROWS: u64 = 200_000;
    let server = exclusive();
    server.create("outage", LOG);
    let live = Live::sink(PostgresSink::insert(&server.database(), "outage").batch(1_000, ms(10)));
    live.pass(item(0, "first", 0));

    control("postgres", "--stop");
    live.send((1..ROWS).map(|id| item(id, "later", 0)));
    live.await_error("Connection refused");
    let refusal = start(PostgresSink::insert(&server.database(), "outage"));
    let during = live.running.metrics()["tuples"].total.clone();
    control("postgres", "--start");
    assert!(during.acked == 1 && during.emitted < ROWS, "{during:?}");
    assert!(refusal.unwrap_err().contains("Connection refused"));

    assert_eq!(live.finish().acked, ROWS);
    assert!(ids(&server, "outage").into_iter().eq(0..ROWS));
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
fn a_write_that_hangs_is_given_up_on_and_lands_once() {
    let server = shared();
    server.create("locked", LOG);
    let live = Live::sink(PostgresSink::insert(&server.database().timeout(secs(2)), "locked"));
    live.pass(item(0, "", 0));
    let mut blocker = server.client();
    blocker.batch_execute("BEGIN; LOCK TABLE locked").unwrap();
    live.send([item(1, "", 0)]);
    live.await_error("its locks");
    blocker.batch_execute("COMMIT").unwrap();
    live.finish();
    assert_eq!(ids(&server, "locked"), [0, 1]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_batch_that_is_too_slow_is_written_in_smaller_ones() {
    let server = shared();
    server.create("slow", &format!("{LOG}, pause text DEFAULT pg_sleep(0.25)::text"));
    let sink = PostgresSink::insert(&server.database().timeout(secs(2)), "slow");
    let live = Live::sink(sink.batch(9, FOREVER));
    live.send((0..9).map(|id| item(id, "", 0)));
    live.await_error("`Postgres::timeout`");
    live.finish();
    assert!(ids(&server, "slow").into_iter().eq(0..9));
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_server_that_is_read_only_is_waited_out() {
    let server = shared();
    server.create("demoted", LOG);
    let database = server.database_for("writer", "ALL ON demoted, demoted_n_seq");
    let live = Live::sink(PostgresSink::insert(&database, "demoted"));
    live.pass(item(0, "", 0));
    server.run("ALTER ROLE writer SET default_transaction_read_only = on");
    server.run(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'writer'",
    );
    live.send([item(1, "", 0)]);
    live.await_error("does not allow writes");
    server.run("ALTER ROLE writer RESET ALL");
    live.finish();
    assert_eq!(ids(&server, "demoted"), [0, 1]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_commit_that_waits_for_a_standby_is_waited_for() {
    let server = exclusive();
    let name_standby =
        |name: &str| server.run(&format!("ALTER SYSTEM SET synchronous_standby_names = '{name}'"));
    server.create("replicated", LOG);
    // Unlike a reload, a restart has surely taken effect when it ends.
    name_standby("absent");
    ["--stop", "--start"].into_iter().for_each(|order| control("postgres", order));
    // The second's connection is cut during its commit, as by a load balancer.
    let proxy = Proxy::new(Break::CutAfter("COMMIT\0"));
    let databases = [server.database().timeout(secs(2)), proxy.database.clone()];
    let sinks = databases.map(|it| Live::sink(PostgresSink::insert(&it, "replicated")));
    let stats = |live: &Live<Item>| live.running.metrics()["database"].total.clone();
    let idle =
        "SELECT pid FROM pg_stat_activity WHERE application_name = 'storm' AND query = 'COMMIT'";
    eventually(|| server.rows(idle).len() == 2);
    proxy.arm();

    sinks.iter().zip(1..).for_each(|(live, id)| live.send([item(id, "", 0)]));
    for live in &sinks {
        live.await_error("synchronous standby");
        eventually(|| stats(live).errors >= 2);
    }
    let waiting = server.rows("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    let acked = sinks.each_ref().map(|live| stats(live).acked);
    name_standby("");
    server.run("SELECT pg_reload_conf()");
    assert_eq!((waiting.len(), acked), (2, [0, 0]));
    sinks.into_iter().for_each(|live| _ = live.finish());
    assert_eq!(server.rows("SELECT id FROM replicated ORDER BY id"), ["1", "2"]);
}

/// A frozen transaction has its keys locked, so the next try would wait for as long as it lasts.
#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_connection_that_breaks_in_a_transaction_leaves_no_lock_and_no_copy() {
    let server = shared();
    let filler = "x".repeat(100_000);
    for (how, key) in [
        (Break::CutAfter("COMMIT\0"), ""),
        (Break::FreezeAt("COMMIT\0"), ", UNIQUE (id)"),
        (Break::FreezeAt("in the middle of a COPY"), ", UNIQUE (id)"),
    ] {
        server.create("broken", &format!("{LOG}{key}"));
        let proxy = Proxy::new(how);
        let live = Live::sink(PostgresSink::insert(&proxy.database, "broken").batch(4, ms(500)));
        live.pass(item(0, "", 0));
        proxy.arm();
        let names = [&filler, &filler, &filler, "in the middle of a COPY"];
        live.send((1..).zip(names).map(|(id, name)| item(id, name, 0)));
        live.finish();
        assert!(proxy.has_struck());
        assert_eq!(ids(&server, "broken"), [0, 1, 2, 3, 4]);
    }
}
