//! What is refused before any tuple flows, and what a refusal may say.

use std::net::TcpListener;

use crate::support::*;

#[test]
fn a_server_that_does_not_answer_is_named_and_its_password_is_not() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let database = Postgres::new(format!("postgres://ada:hunter2@{address}/shop"));
    let sink = PostgresSink::insert(&database.clone().timeout(Duration::from_millis(100)), "items");
    let error = assert_refused(sink, &address);
    assert!(!format!("{error} {database:?}").contains("hunter2"), "{error}");
}

#[test]
fn a_malformed_url_is_not_quoted() {
    for url in [
        "postgres://ada:hun@ter2@127.0.0.1/shop",
        "postgres://ada:ter2/shop",
        "host=127.0.0.1 password=hun ter2=x",
    ] {
        let error = assert_refused(PostgresSink::insert(&Postgres::new(url), "items"), "URL");
        assert!(!error.contains("ter2"), "{error}");
    }
}

#[test]
fn a_senseless_target_is_refused() {
    let database = Postgres::new("");
    assert_refused(PostgresSink::insert(&database, &"x".repeat(64)), "1 to 63 bytes");
    assert_refused(PostgresSink::upsert(&database, "items", []), "no key");
    assert_refused(PostgresSink::insert(&database, "items").version("revision"), "use `upsert`");
    assert_refused(
        PostgresSink::upsert(&database, "items", ["id"]).skip_duplicates(),
        "use `insert`",
    );
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_missing_table_column_or_index_is_refused() {
    let server = shared();
    let upsert = |table, key| PostgresSink::upsert(&server.database(), table, [key]);
    server.create("narrow", "id bigint PRIMARY KEY, name text");
    server.create("unindexed", ITEMS);
    assert_refused(upsert("absent", "id"), "does not exist");
    assert_refused(upsert("narrow", "id"), "no column `revision`");
    assert_refused(upsert("unindexed", "name"), "unique index");
    assert_refused(upsert("unindexed", "id").setup("CREAT TABLE"), "its `setup` failed");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_table_that_could_take_no_row_is_refused() {
    let server = shared();
    let insert = || PostgresSink::insert(&server.database(), "unfit");
    server.create("unfit", "id bigint PRIMARY KEY DEFERRABLE, name text, revision int");
    assert_refused(PostgresSink::upsert(&server.database(), "unfit", ["id"]), "DEFERRABLE");
    assert_refused(insert().skip_duplicates(), "DEFERRABLE");
    assert_refused(
        PostgresSink::insert(&server.database_for("guest", "SELECT ON unfit"), "unfit"),
        "denied",
    );
    for (columns, words) in [
        ("id bigint, name text, revision int, owner text NOT NULL", "`owner` is NOT NULL"),
        ("id bigint GENERATED ALWAYS AS IDENTITY, name text, revision int", "identity column"),
        ("id bigint, name text, revision int GENERATED ALWAYS AS (id) STORED", "generated column"),
    ] {
        server.create("unfit", columns);
        assert_refused(insert(), words);
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn tasks_take_turns_at_their_setup() {
    let server = shared();
    server.run("DROP TABLE IF EXISTS made");
    let setup = format!("CREATE TABLE IF NOT EXISTS made ({ITEMS}); SELECT pg_sleep(0.1)");
    start(PostgresSink::upsert(&server.database(), "made", ["id"]).setup(&setup)).unwrap();
    assert_eq!(server.rows("SELECT count(*) FROM made"), ["0"]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_wrong_password_is_refused_and_not_shown() {
    let _server = shared();
    let database = Postgres::new(setting("POSTGRES_URL").replace('@', "hunter2@"));
    let sink = PostgresSink::insert(&database.timeout(FOREVER), "items");
    let error = assert_refused(sink, "password authentication failed");
    assert!(!error.contains("hunter2"), "{error}");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn tls_is_used_and_verified_as_the_url_says() {
    let server = shared();
    let is_encrypted = "CREATE OR REPLACE FUNCTION is_encrypted() RETURNS bool LANGUAGE sql AS \
                        'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'";
    server.run(is_encrypted);
    server.create("secure", &format!("{ITEMS}, encrypted bool DEFAULT is_encrypted()"));
    let url = setting("POSTGRES_URL");
    let sink = |url: String| PostgresSink::insert(&Postgres::new(url).timeout(FOREVER), "secure");
    let root = format!("sslrootcert={}/certificate.pem", setting("POSTGRES_RUN"));
    let by_name = url.replace("127.0.0.1", "localhost");

    write_all(sink(format!("{url}?sslmode=disable")), vec![item(0, "", 0)]);
    write_all(sink(url.clone()), vec![item(1, "", 0)]);
    write_all(sink(format!("{url}?sslmode=verify-full&{root}")), vec![item(2, "", 0)]);
    write_all(sink(format!("{by_name}?{root}&sslmode=verify-ca")), vec![item(3, "", 0)]);
    assert_eq!(server.rows("SELECT encrypted FROM secure ORDER BY id"), ["f", "t", "t", "t"]);

    assert_refused(sink(format!("{url}?sslmode=verify-full")), "certificate verify failed");
    let wrong_name = format!("{by_name}?hostaddr=127.0.0.1&sslmode=verify-full&{root}");
    assert_refused(sink(wrong_name), "certificate verify failed");
}
