//! What ends up in the table.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_tuple_is_acked_only_when_its_batch_is_committed() {
    let server = shared();
    server.create("batches", ITEMS);
    let sink = PostgresSink::<Item>::insert(&server.database(), "batches");
    let mut sink = harness(sink.batch(3, Duration::from_secs(60)));
    (0..5).for_each(|id| _ = sink.feed(item(id, "nail", 0)));
    assert_eq!(sink.acked(), [0, 1, 2]);
    assert_eq!(server.rows("SELECT count(*), count(DISTINCT xmin::text) FROM batches"), ["3|1"]);

    sink.advance(Duration::from_secs(60));
    assert_eq!(sink.acked().len(), 5);
    sink.feed(item(5, "nail", 0));
    assert_eq!(sink.finish().unwrap().acked, 6);
    assert_eq!(server.rows("SELECT count(*) FROM batches"), ["6"]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_bad_row_does_not_condemn_its_batch() {
    let server = shared();
    server.create("bad", &format!("{ITEMS}, UNIQUE (name) DEFERRABLE INITIALLY DEFERRED"));
    let mut items: Vec<_> = (0..100).map(|id| item(id, &format!("item {id}"), 0)).collect();
    items[7].revision = -1;
    items[20].revision = i64::MAX;
    items[21].name = "a\0b".into();
    items[50].id = u64::MAX;
    // This one is refused only by the commit.
    items[99].name = "item 0".into();

    let refused = [
        (7, "bad_revision_check"),
        (20, "in `revision`: value \"9223372036854775807\" is out of range"),
        (21, "in `name`: PostgreSQL's text cannot hold a NUL"),
        (50, "in `id`"),
        (99, "Key (name)=(item 0) already exists"),
    ];
    let database = server.database();
    for sink in
        [PostgresSink::upsert(&database, "bad", ["id"]), PostgresSink::insert(&database, "bad")]
    {
        server.run("TRUNCATE bad");
        write_but(sink, items.clone(), &refused);
        assert_eq!(server.rows("SELECT count(*) FROM bad"), ["95"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn batches_leave_what_writing_each_row_in_turn_would() {
    let server = shared();
    let config = ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let cases = (prop::collection::vec((0..4_u64, 0..5_i64), 1..30), 1..12_usize, any::<bool>());
    let check = |(changes, size, is_versioned): (Vec<(u64, i64)>, usize, bool)| {
        server.create("model", ITEMS);
        let items = changes.iter().enumerate();
        let items: Vec<_> = items.map(|(at, each)| item(each.0, &at.to_string(), each.1)).collect();
        let mut model = BTreeMap::<u64, &Item>::new();
        for new in &items {
            let old = model.entry(new.id).or_insert(new);
            if !is_versioned || new.revision > old.revision {
                *old = new;
            }
        }
        let sink = PostgresSink::upsert(&server.database(), "model", ["id"]);
        let sink = if is_versioned { sink.version("revision") } else { sink };
        write_all(sink.batch(size, Duration::from_millis(500)), items.clone());
        let expected =
            model.values().map(|row| format!("{}|{}|{}", row.id, row.name, row.revision));
        prop_assert_eq!(server.rows("TABLE model ORDER BY id"), expected.collect::<Vec<_>>());
        Ok(())
    };
    TestRunner::new(config).run(&cases, check).unwrap();
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_replay_never_overwrites_a_newer_row() {
    let server = shared();
    server.create("replay", ITEMS);
    server.run("INSERT INTO replay VALUES (1, 'from before versions', NULL)");
    let sink = PostgresSink::upsert(&server.database(), "replay", ["id"]).version("revision");
    write_all(sink.clone(), vec![item(1, "old", 1), item(1, "new", 2)]);
    write_all(sink, vec![item(1, "old", 1)]);
    assert_eq!(server.rows("TABLE replay"), ["1|new|2"]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_row_with_no_key_an_unknown_field_or_too_many_bytes_fails_alone() {
    #[tuple]
    struct Loose {
        #[serde(flatten)]
        fields: BTreeMap<String, Option<String>>,
    }

    let server = shared();
    server.create("loose", "id text UNIQUE");
    let row = |fields: &[(&str, Option<&str>)]| Loose {
        fields: fields.iter().map(|&(name, value)| (name.into(), value.map(Into::into))).collect(),
    };
    let rows = vec![
        row(&[("id", None)]),
        row(&[("id", Some("a")), ("colour", None)]),
        row(&[("id", Some(&"x".repeat((64 << 20) + 1)))]),
        row(&[("id", Some("b"))]),
        row(&[("id", Some("b"))]),
    ];
    let refused = [(0, "has no `id`"), (1, "no column `colour`"), (2, "64 MiB")];
    write_but(PostgresSink::upsert(&server.database(), "loose", ["id"]), rows, &refused);
    assert_eq!(server.rows("TABLE loose"), ["b"]);
}
