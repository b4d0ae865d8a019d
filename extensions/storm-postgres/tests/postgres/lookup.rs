//! The lookup bolt.

use std::hash::Hash;
use std::sync::mpsc;

use storm_local::DeadLetter;
use storm_macros::bolt;
use storm_postgres::PostgresLookup;

use crate::support::*;

#[tuple]
#[derive(PartialEq)]
struct Named {
    name: String,
}

#[derive(Clone)]
struct Collect<T>(mpsc::Sender<T>);

#[bolt]
impl<T: Tuple> Collect<T> {
    fn execute(&mut self, tuple: T) {
        self.0.send(tuple).unwrap();
    }
}

trait LookupKey: Tuple + Eq + Hash + Sync {}
impl<K: Tuple + Eq + Hash + Sync> LookupKey for K {}

/// Its tuples are their own keys.
fn lookup<K: LookupKey, R>(database: &Postgres, query: &str) -> PostgresLookup<K, K, R> {
    PostgresLookup::new(database, query, K::clone)
}

struct Outputs<T, R> {
    rows: mpsc::Receiver<(T, Option<R>)>,
    letters: mpsc::Receiver<DeadLetter<T>>,
}

/// Its message timeout is shorter than the outage here.
fn live<T: Tuple, R: Tuple + Sync>(
    lookup: PostgresLookup<T, impl LookupKey, R>,
) -> (Live<T>, Outputs<T, R>) {
    let ((tuples, source), (found, rows), (dead, letters)) =
        (mpsc::channel(), mpsc::channel(), mpsc::channel());
    let topology = topology! {
        spout tuples = Reliable::channel(source).max_tries(1);
        bolt database = lookup;
        bolt found = Collect(found);
        bolt dead = Collect(dead);
        tuples => database by shuffle;
        database => found by shuffle;
        tuples.dead_letters => dead by shuffle;
    };
    let running = test_support::submit(Config::default().message_timeout(secs(2)), topology);
    (Live { tuples, running }, Outputs { rows, letters })
}

/// The rows that were emitted and the causes of the dead letters, or the error that ended the run.
fn run<T: Tuple, R: Tuple + Sync>(
    lookup: PostgresLookup<T, impl LookupKey, R>,
    tuples: impl IntoIterator<Item = T>,
) -> Result<(Vec<Option<R>>, Vec<String>), String> {
    let (Live { tuples: sender, running }, outputs) = live(lookup);
    tuples.into_iter().for_each(|tuple| _ = sender.send(tuple));
    drop(sender);
    running.wait().map_err(|error| error.to_string())?;
    let rows = outputs.rows.try_iter().map(|(_, row)| row).collect();
    Ok((rows, outputs.letters.try_iter().map(|letter| letter.cause).collect()))
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn keys_are_looked_up_in_batches_and_tuples_keep_their_order() {
    let server = shared();
    server.create("evens", ITEMS);
    server.run("INSERT INTO evens SELECT id, 'n' || id FROM generate_series(0, 4998, 2) AS id");
    let (live, outputs) = live(lookup(&server.database(), "SELECT * FROM evens WHERE id = $1"));
    let keys = (0..5_000_u64).map(|n| n * 7 % 5_000);
    live.send(keys.clone());
    let queries = live.finish().metrics["database"].total.counters["queries"];
    let expected = keys.map(|id| (id, (id % 2 == 0).then(|| Named { name: format!("n{id}") })));
    assert!(outputs.rows.try_iter().eq(expected));
    assert!(queries < 1_000, "{queries}");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_query_means_for_each_key_what_it_would_alone() {
    let server = shared();
    server.run(
        "CREATE TABLE rates AS SELECT code::char(5), day::date, rate FROM \
         (VALUES ('EUR', '2024-01-01', 1), ('EUR', '2024-02-01', 2)) AS it(code, day, rate)",
    );
    let query = r#"SELECT rate || '$1''$2' || E'''\'$1' || $a$ $1;$a$ AS "$2" /* ' /* ' */ ' */
                   FROM rates AS a$1 -- it's $3
                   WHERE code=$1 AND day <= $2::date ORDER BY day DESC LIMIT 1; -- the latest"#;
    let keys = [("EUR ", "2024-01-15"), ("EUR", "2024-03-01"), ("EUR", "2023-01-01")];
    let keys = keys.map(|(code, day)| (code.to_owned(), day.to_owned()));
    let (rows, _) = run(lookup::<_, String>(&server.database(), query), keys).unwrap();
    assert_eq!(rows, [Some("1$1'$2''$1 $1;".into()), Some("2$1'$2''$1 $1;".into()), None]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn columns_reach_their_fields_unchanged() {
    #[tuple]
    struct Wide {
        amount: String,
        at: chrono::DateTime<chrono::Utc>,
        blobs: Vec<Vec<u8>>,
        document: Named,
        missing: Option<i32>,
        ratios: Vec<f64>,
        whole: i64,
    }

    let server = shared();
    let query = r#"SELECT 0.10 AS amount, '2024-02-29 13:00+01'::timestamptz AS at,
        ARRAY[$1::bytea] AS blobs, '{"name": "a"}'::jsonb AS document, NULL::int AS missing,
        '{90.28571428571429,NaN,-Infinity}'::float8[] AS ratios, 9007199254740993 AS whole, 1"#;
    let (rows, letters) =
        run(lookup::<_, Wide>(&server.database(), query), [vec![0_u8, 255]]).unwrap();
    let expected = "[Some(Wide { amount: \"0.10\", at: 2024-02-29T12:00:00Z, blobs: [[0, 255]], \
                    document: Named { name: \"a\" }, missing: None, \
                    ratios: [90.28571428571429, NaN, -inf], whole: 9007199254740993 })]";
    assert_eq!(format!("{rows:?}"), expected, "{letters:?}");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_bad_key_or_row_fails_its_own_tuple_and_shows_no_secret() {
    #[tuple]
    struct Card {
        #[redact]
        number: String,
    }

    let server = shared();
    let query = "SELECT name FROM (VALUES (1, 'a'), (2, 'b'), (2, 'c'), (3, NULL)) AS it(id, name) \
                 WHERE id = $1";
    let lookup = PostgresLookup::new(&server.database(), query, |card: &Card| card.number.clone());
    let cards = ["1", "2", "3", "4111x", "5"].map(|number| Card { number: number.into() });
    let (rows, letters) = run(lookup, cards).unwrap();
    assert_eq!(rows, [Some(Named { name: "a".into() }), None]);
    assert_eq!(letters.len(), 3);
    assert_mentions(
        letters.concat(),
        &["several rows", "in `name` of its row", "type integer: \"<redacted>\""],
    );
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_query_that_does_not_fit_is_refused_at_the_start() {
    #[tuple]
    struct Count {
        count: u32,
    }

    let server = shared();
    server.create("hidden", ITEMS);
    let database = server.database_for("visitor", "USAGE ON SCHEMA public");
    for (query, words) in [
        ("SELECT 1 AS count FROM absent WHERE id = $1", "does not exist"),
        ("SELECT revision AS count FROM hidden WHERE id = $1", "permission denied"),
        ("SELECT $1::int AS total", "no column `count`"),
        ("SELECT $1::text AS count", "`count` is text"),
        ("SELECT $1::int AS count, 2 AS count", "several columns `count`"),
        ("SELECT $1::int + $2 AS count", "2 parameters, and the key has 1"),
        ("SELECT 1 AS count WHERE 1 = ANY($1)", "write the query for one key"),
        ("DELETE FROM hidden WHERE id = $1", "write a SELECT"),
    ] {
        let error = run(lookup::<i32, Count>(&database, query), []).unwrap_err();
        assert_mentions(error, &["`database`", words]);
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn the_cache_is_bounded_in_size_and_age_and_remembers_misses() {
    let server = shared();
    let lookup = lookup::<u64, String>(&server.database(), "SELECT name FROM cached WHERE id = $1");
    server.create("cached", ITEMS);
    server.run("INSERT INTO cached VALUES (1, 'old'), (3, 'old')");
    let cached = [lookup.clone().cache(2, FOREVER), lookup.clone().cache(2, ms(300)), lookup];
    let [small, brief, uncached] = cached.map(live);
    let ask = |(live, outputs): &(Live<u64>, Outputs<u64, String>), key| {
        live.send([key]);
        outputs.rows.recv_timeout(FOREVER).unwrap().1.unwrap_or("none".into())
    };
    for each in [&small, &brief, &uncached] {
        assert_eq!([1, 2].map(|key| ask(each, key)), ["old", "none"]);
    }
    server.run("UPDATE cached SET name = 'new'; INSERT INTO cached VALUES (2, 'new')");

    assert_eq!([1, 2].map(|key| ask(&uncached, key)), ["new", "new"]);
    assert_eq!([2, 1, 3, 1, 2].map(|key| ask(&small, key)), ["none", "old", "new", "old", "new"]);
    eventually(|| [1, 2].map(|key| ask(&brief, key)) == ["new", "new"]);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_lookup_waits_through_an_outage_and_follows_a_changed_table() {
    let server = exclusive();
    server.create("away", "id int, name text");
    server.run("INSERT INTO away VALUES (1, 'one')");
    let (live, outputs) =
        live(lookup::<u64, String>(&server.database(), "SELECT name FROM away WHERE id = $1"));
    live.pass(1);
    server
        .run("ALTER TABLE away ALTER id TYPE bigint; INSERT INTO away VALUES (5000000000, 'big')");
    live.pass(5_000_000_000);

    control("postgres", "--stop");
    live.send([1, 2]);
    live.await_error("Connection refused");
    let (began, uptime) = (live.running.metrics().uptime, || live.running.metrics().uptime);
    eventually(|| uptime() > began + 2 * live.running.config().settings().message_timeout);
    control("postgres", "--start");
    live.finish();
    let names: Vec<_> = outputs.rows.try_iter().map(|(_, name)| name.unwrap_or_default()).collect();
    assert_eq!(names, ["one", "big", "one", ""]);
}
