//! An insert of rows that are there already, as after a crash.

use crate::support::*;

fn items(ids: std::ops::Range<u64>) -> Vec<Item> {
    ids.map(|id| item(id, &format!("Item {id}"), 0)).collect()
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_restart_carries_on_past_the_rows_that_it_wrote_and_no_others() {
    let server = shared();
    let plain = "(id bigint, name text, revision numeric(5,2)";
    let partitions = "PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF parted DEFAULT";
    for (table, definition) in [
        ("keyed", format!("({ITEMS}, at timestamptz DEFAULT clock_timestamp())")),
        ("deferred", format!("{plain}, PRIMARY KEY (id) DEFERRABLE INITIALLY DEFERRED)")),
        ("excluding", format!("{plain}, EXCLUDE (id WITH =))")),
        ("lowered", format!("{plain}); CREATE UNIQUE INDEX ON lowered (lower(name))")),
        ("hashed", format!("{plain}, hash text GENERATED ALWAYS AS (md5(name)) STORED UNIQUE)")),
        ("parted", format!("({ITEMS}) {partitions}")),
    ] {
        server.run(&format!("CREATE TABLE {table} {definition}"));
        let sink = PostgresSink::insert(&server.database(), table);
        write_all(sink.clone(), items(0..6));
        let second_run = Live::sink(sink.clone().batch(7, FOREVER));
        second_run.send(items(3..10));
        assert_eq!(second_run.finish().metrics["database"].total.counters["duplicates"], 3);

        let mut clashing = items(8..12);
        clashing[1].revision = 1;
        write_but(sink.clone(), clashing.clone(), &[(1, "`skip_duplicates`")]);
        if table != "deferred" {
            write_all(sink.skip_duplicates(), clashing);
        }
        let stored = server.rows(&format!("SELECT count(*), sum(revision)::int FROM {table}"));
        assert_eq!(stored, ["12|0"], "{table}");
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn equal_rows_that_no_index_forbids_are_all_kept() {
    let server = shared();
    server.create("partly", "id bigint, name text, revision int");
    server.run("CREATE UNIQUE INDEX ON partly (id) WHERE name = 'joined'");
    let sink = PostgresSink::insert(&server.database(), "partly");
    let events = vec![item(1, "joined", 0), item(1, "clicked", 0)];
    write_all(sink.clone(), events.clone());
    write_all(sink, events);
    assert_eq!(
        server.rows("SELECT name FROM partly ORDER BY name"),
        ["clicked", "clicked", "joined"]
    );
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_role_that_cannot_read_carries_on_and_says_that_it_did_not_compare() {
    let server = shared();
    server.create("unread", ITEMS);
    let database = server.database_for("scribe", "INSERT ON unread");
    let live = Live::sink(PostgresSink::insert(&database, "unread"));
    live.pass(item(0, "Item 0", 0));
    live.send(items(0..3));
    live.await_error("grant SELECT");
    live.finish();
    assert_eq!(server.rows("SELECT count(*) FROM unread"), ["3"]);
}
