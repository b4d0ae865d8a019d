//! Tables that do more than hold rows, and tables that change while the sink runs.

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_column_that_changes_takes_values_as_its_new_type() {
    #[tuple]
    struct Price {
        id: i32,
        amount: f64,
        count: i32,
        note: String,
    }

    let server = shared();
    let database = server.database();
    let price = |id| Price { id, amount: 0.004321, count: 3, note: r"\\".into() };
    for sink in [
        PostgresSink::insert(&database, "prices"),
        PostgresSink::upsert(&database, "prices", ["id"]),
    ] {
        for (amount, change, expected) in [
            ("numeric(10,2)", "amount TYPE numeric(14,6)", r"0.004321|3|\\"),
            // In binary, the integer's bytes would pass for a float.
            ("float8", "count TYPE float4", r"0.004321|3|\\"),
            ("float8", "note TYPE bytea USING ''", r"0.004321|3|\x5c5c"),
        ] {
            server.create(
                "prices",
                &format!("id int PRIMARY KEY, amount {amount}, count int, note text"),
            );
            let live = Live::sink(sink.clone().batch(1, FOREVER));
            live.pass(price(1));
            server.run(&format!("ALTER TABLE prices ALTER {change}"));
            live.send([price(2)]);
            live.finish();
            assert_eq!(
                server.rows("SELECT amount, count, note FROM prices WHERE id = 2"),
                [expected]
            );
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_fault_of_the_table_holds_its_rows_until_it_is_mended() {
    let server = shared();
    let database = server.database_for("clerk", "USAGE ON SCHEMA public");
    let (table, sequence) = ("ALTER TABLE ailing", "ALTER SEQUENCE ailing_n_seq");
    let last = "SELECT setval('ailing_n_seq', 2147483647)";
    let widen = format!("{sequence} AS bigint; {table} ALTER n TYPE bigint");
    for (fault, words, remedy) in [
        (last.to_owned(), "reached maximum value", widen.clone()),
        (format!("{sequence} AS bigint; {last}"), "`n` has outgrown it", widen),
        (
            format!(
                "{table} ADD UNIQUE (n, revision); {sequence} RESTART MAXVALUE 2 CYCLE; \
                 INSERT INTO ailing (id, n, revision) VALUES (0, 2, 0)"
            ),
            "behind its rows",
            format!("{sequence} NO MAXVALUE RESTART 3"),
        ),
        (
            format!("{table} ADD owner text NOT NULL DEFAULT ''; {table} ALTER owner DROP DEFAULT"),
            "`owner` is NOT NULL",
            format!("{table} ALTER owner SET DEFAULT 'nobody'"),
        ),
        (
            format!("{table} DETACH PARTITION ailing_all"),
            "no partition of relation",
            format!("{table} ATTACH PARTITION ailing_all DEFAULT"),
        ),
        (
            format!("{table} RENAME name TO title"),
            "\"name\"",
            format!("{table} RENAME title TO name"),
        ),
        (
            format!("{table} ENABLE ROW LEVEL SECURITY"),
            "no policy",
            "CREATE POLICY open ON ailing TO clerk USING (true)".into(),
        ),
        (
            "REVOKE INSERT ON ailing FROM clerk".into(),
            "denied",
            "GRANT INSERT ON ailing TO clerk".into(),
        ),
    ] {
        server.run(
            "DROP TABLE IF EXISTS ailing; \
             CREATE TABLE ailing (id bigint, name text, revision int, n serial) \
             PARTITION BY LIST (revision); CREATE TABLE ailing_all PARTITION OF ailing DEFAULT; \
             GRANT ALL ON ailing, ailing_n_seq TO clerk",
        );
        let live = Live::sink(PostgresSink::insert(&database, "ailing").batch(4, ms(1)));
        live.pass(item(1, "before", 0));
        server.run(&fault);
        live.send((2..8).map(|id| item(id, "during", 0)));
        live.await_error(words);
        server.run(&remedy);
        live.finish();
        let ids =
            server.rows("SELECT string_agg(id::text, '' ORDER BY n) FROM ailing WHERE id > 0");
        assert_eq!(ids, ["1234567"], "{fault}");
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_tuple_that_chooses_its_fields_waits_for_a_column_that_has_gone() {
    let server = shared();
    server.create("chosen", "name text");
    let live = Live::sink(PostgresSink::insert(&server.database(), "chosen"));
    let row = serde_json::json!({"name": "nail"});
    live.pass(row.clone());
    server.run("ALTER TABLE chosen RENAME name TO title");
    live.send([row]);
    live.await_error("no column `name`");
    server.run("ALTER TABLE chosen RENAME title TO name");
    live.finish();
    assert_eq!(server.rows("TABLE chosen"), ["nail"; 2]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn triggers_defaults_and_generated_columns_do_their_work() {
    let server = shared();
    let columns =
        "n int GENERATED ALWAYS AS IDENTITY, twice bigint GENERATED ALWAYS AS (2 * id) STORED";
    server.create("busy", &format!("{ITEMS}, {columns}, shout text NOT NULL"));
    server.run(
        "CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
           IF NEW.name = '' THEN RAISE 'no name' USING ERRCODE = 'ZZ001', HINT = 'Name it.'; END IF; \
           NEW.shout = upper(NEW.name); RETURN NEW; END $$; \
         CREATE TRIGGER shout BEFORE INSERT ON busy FOR EACH ROW EXECUTE FUNCTION shout()",
    );
    let items = vec![item(4, "", 0), item(5, "nail", 0)];
    let failed = write(PostgresSink::insert(&server.database(), "busy"), items);
    let [(0, why)] = &failed[..] else { panic!("{failed:?}") };
    assert!(!why.is_permanent() && !why.is_transient());
    assert_mentions(why, &["no name (SQLSTATE ZZ001)", "hint: Name it", "function shout() line 1"]);
    assert_eq!(server.rows("SELECT id, n > 0, twice, shout FROM busy"), ["5|t|10|NAIL"]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_copy_that_is_refused_before_its_data_leaves_no_later_one_unwritten() {
    let server = shared();
    server.create("gated", ITEMS);
    server.run(
        "CREATE SEQUENCE gate; CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS \
           $$ BEGIN IF nextval('gate') < 3 THEN RAISE 'closed'; END IF; RETURN NULL; END $$; \
         CREATE TRIGGER gate BEFORE INSERT ON gated EXECUTE FUNCTION gate()",
    );
    let items = (0..8).map(|id| item(id, "", 0)).collect();
    write_all(PostgresSink::insert(&server.database(), "gated"), items);
    assert_eq!(server.rows("SELECT count(*) FROM gated"), ["8"]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn row_security_views_and_rules_apply() {
    let server = shared();
    server.run(&format!(
        "CREATE TABLE guarded ({ITEMS}); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; \
         CREATE POLICY own ON guarded USING (name = current_user); \
         CREATE VIEW tenants AS SELECT * FROM guarded WHERE name = 'tenant' WITH CHECK OPTION; \
         CREATE TABLE ruled ({ITEMS}); \
         CREATE RULE pass AS ON INSERT TO ruled DO INSTEAD INSERT INTO tenants VALUES (NEW.*)"
    ));
    let tenant = server.database_for("tenant", "ALL ON guarded");
    for (id, database, table, words) in [
        (1, tenant, "guarded", "row-level security"),
        (2, server.database(), "tenants", "check option"),
        (3, server.database(), "ruled", "check option"),
    ] {
        let items = vec![item(id, "tenant", 0), item(9, "stranger", 0)];
        write_but(PostgresSink::insert(&database, table), items, &[(1, words)]);
    }
    assert_eq!(server.rows("SELECT id FROM guarded ORDER BY id"), ["1", "2", "3"]);
}
