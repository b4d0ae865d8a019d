//! How fields reach columns of each type.

use std::collections::BTreeMap;
use std::time::SystemTime;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn values_reach_their_columns_unchanged() {
    #[tuple]
    struct Wide {
        amount: String,
        at: String,
        blob: Vec<u8>,
        document: BTreeMap<String, Vec<u8>>,
        huge: u64,
        missing: Option<i32>,
        ratios: Vec<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        unsaid: Option<String>,
    }

    let server = shared();
    server.create(
        "wide",
        "amount numeric, at timestamp, blob bytea, document jsonb, huge numeric, missing int \
         DEFAULT 5, ratios float8[], unsaid text DEFAULT 'default', serial serial",
    );
    let wide = Wide {
        amount: "0.10".into(),
        at: "2024-02-29T12:00:00".into(),
        blob: vec![0, 92, 255],
        document: [("a".into(), vec![1])].into(),
        huge: u64::MAX,
        missing: None,
        ratios: vec![0.1, f64::NAN, f64::NEG_INFINITY],
        unsaid: None,
    };
    let said = Wide { unsaid: Some("said".into()), ..wide.clone() };
    write_all(PostgresSink::insert(&server.database(), "wide"), vec![wide, said]);
    let both = r#"0.10|2024-02-29 12:00:00|\x005cff|{"a": [1]}|18446744073709551615|null"#;
    let expected = ["default|1", "said|2"].map(|end| format!("{both}|{{0.1,NaN,-Infinity}}|{end}"));
    assert_eq!(server.rows("TABLE wide ORDER BY serial"), expected);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn names_and_values_stay_text() {
    #[tuple]
    struct Odd {
        #[serde(rename = "a \"key\"; --")]
        key: String,
        place: String,
    }

    let server = shared();
    let table = r#""Odd.Schema"."it's ""odd""; --""#;
    server.run(r#"CREATE SCHEMA IF NOT EXISTS "Odd.Schema""#);
    server.create(table, r#""a ""key""; --" text PRIMARY KEY, place text"#);
    let sink = PostgresSink::upsert(&server.database(), "it's \"odd\"; --", ["a \"key\"; --"]);
    let text = r#"'); SELECT 1; -- \ " $1 雨"#;
    write_all(sink.schema("Odd.Schema"), vec![Odd { key: text.into(), place: text.into() }]);
    assert_eq!(server.rows(&format!("TABLE {table}")), [format!("{text}|{text}")]);
}

#[tuple]
struct One<V> {
    id: i32,
    value: V,
}

/// A table, by its name, that is made anew for each value.
struct Table<Guard>(Server<Guard>, &'static str);

impl<Guard> Table<Guard> {
    /// Checks what a column holds after the value is inserted, and after it is upserted.
    #[track_caller]
    fn stores<V: Tuple>(&self, sql_type: &str, value: V, expected: &str) {
        let Self(server, table) = self;
        server.create(table, &format!("id int PRIMARY KEY, value {sql_type}"));
        let row = |id| vec![One { id, value: value.clone() }];
        write_all(PostgresSink::insert(&server.database(), table), row(1));
        write_all(PostgresSink::upsert(&server.database(), table, ["id"]), row(2));
        let stored = server.rows(&format!("SET TimeZone = UTC; SELECT value FROM {table}"));
        assert_eq!(stored, [expected; 2]);
    }
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_string_is_a_document_to_a_json_column_and_a_json_value_is_itself() {
    #[tuple]
    enum Colour {
        Red,
    }

    let (table, object) = (Table(shared(), "documents"), r#"{"colour": "red"}"#);
    table.stores("jsonb", r#"{"colour":"red"}"#.to_owned(), object);
    table.stores("json", Some(object.to_owned()), object);
    table.stores("jsonb", json!({"colour": "red"}), object);
    table.stores("jsonb", Some(Value::from("12")), r#""12""#);
    table.stores("jsonb", Colour::Red, r#""Red""#);
    table.stores("jsonb", vec![0.5, f64::NAN], r#"[0.5, "NaN"]"#);
    table.stores("jsonb[]", vec!["[1]".to_owned()], "{[1]}");
    table.stores("jsonb[]", vec![json!([1]), json!("1")], r#"{[1],"\"1\""}"#);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn arrays_domains_enums_and_composites_hold_what_was_sent() {
    #[tuple]
    struct Part {
        blob: Vec<u8>,
        name: Option<String>,
    }
    #[tuple]
    enum Mood {
        Glad,
    }

    let table = Table(shared(), "nested");
    table.0.run(
        "CREATE DOMAIN raw AS bytea; CREATE DOMAIN rawer AS raw; CREATE DOMAIN doc AS jsonb; \
         CREATE TYPE mood AS ENUM ('Glad'); CREATE TYPE part AS (name text, size int, blob raw)",
    );
    let blobs = vec![vec![1_u8, 2], vec![], vec![92]];
    table.stores("bytea[]", blobs.clone(), r#"{"\\x0102","\\x","\\x5c"}"#);
    table.stores("rawer[]", vec![blobs], r#"{{"\\x0102","\\x","\\x5c"}}"#);
    table.stores("rawer", r"\x".to_owned(), r"\x5c78");
    table.stores("doc", "[]".to_owned(), "[]");
    table.stores("int[]", vec![vec![Some(1), None]], "{{1,NULL}}");
    table.stores("text[]", ["NULL", "", "a,\"}"].map(String::from), r#"{"NULL","","a,\"}"}"#);
    table.stores("box[]", ["(1,1),(0,0)"; 2].map(String::from), "{(1,1),(0,0);(1,1),(0,0)}");
    table.stores("mood", Mood::Glad, "Glad");
    table.stores("mood[]", vec![Mood::Glad], "{Glad}");
    let part = Part { blob: vec![255], name: Some("a\"b".into()) };
    table.stores("part", part, r#"("a""b",,"\\xff")"#);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn times_keep_their_instant_and_numbers_their_digits() {
    let (table, noon) = (Table(shared(), "scalars"), "2024-02-29 12:00:00.25+00");
    for text in ["2024-02-29T13:00:00.25+01:00", "2024-02-29T13:00:00.25+01:00[Europe/Paris]"] {
        table.stores("timestamptz", text.to_owned(), noon);
    }
    table.stores("timestamptz", SystemTime::UNIX_EPOCH + ms(1_709_208_000_250), noon);
    table.stores("interval", ms(61_001), "00:01:01.001");
    table.stores("numeric", u128::MAX, &u128::MAX.to_string());
    table.stores("numeric", f64::NAN, "NaN");
    table.stores("float8", 0.1_f32, "0.1");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn a_value_that_does_not_fit_is_refused_and_never_cut() {
    let server = shared();
    server.run("CREATE DOMAIN code AS varchar(3) CHECK (VALUE <> 'no')");
    for (sql_type, value, words) in [
        ("varchar(3)", "abcd", "in `value`: value too long"),
        ("code", "abcd", "in `value`: value too long"),
        ("code", "no", "in `value`: value for domain code violates"),
        ("jsonb", "red", "Token \"red\" is invalid"),
    ] {
        server.create("unfitting", &format!("id int PRIMARY KEY, value {sql_type}"));
        let (database, rows) = (server.database(), vec![One { id: 1, value: value.to_owned() }]);
        write_but(PostgresSink::insert(&database, "unfitting"), rows.clone(), &[(0, words)]);
        write_but(PostgresSink::upsert(&database, "unfitting", ["id"]), rows, &[(0, words)]);
    }
}

/// The sink has no binary form for `inet`, so a value there turns its `COPY` to text.
#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn binary_copy_text_copy_and_insert_store_the_same() {
    #[tuple]
    struct Mixed {
        id: i16,
        flag: Option<bool>,
        whole: i64,
        single: f32,
        double: f64,
        text: String,
        blob: Vec<u8>,
        uuid: String,
        at: String,
        host: Option<String>,
    }

    let server = shared();
    let columns = "id int2 PRIMARY KEY, flag bool, whole int8, single float4, double float8, \
                   text text, blob bytea, uuid uuid, at timestamptz, host inet";
    let time = "(19[0-9]{2}|2[0-9]{3})-0[1-9]-[12][0-8]T1[0-9]:[0-5][0-9]:[0-5][0-9]\
                (\\.[0-9]{1,9}|\\.[0-9]{6}5)?(Z|[+-]0[0-9]:[03]0)";
    let uuid = "[0-9a-fA-F]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    let floats = (prop::num::f32::ANY, prop::num::f64::ANY);
    let row =
        (any::<(Option<bool>, i64, Vec<u8>)>(), floats, "[\\\\\t\n\r.N\"é雨 ]{0,6}", uuid, time);
    let check = |rows: Vec<_>| {
        let rows = rows.into_iter().zip(0..).map(|(row, id)| {
            let ((flag, whole, blob), (single, double), text, uuid, at) = row;
            Mixed { id, flag, whole, single, double, text, blob, uuid, at, host: None }
        });
        let rows: Vec<_> = rows.collect();
        // It turns to text after a few rows.
        let as_text = rows
            .iter()
            .map(|row| Mixed { host: (row.id > 3).then(|| "::1".into()), ..row.clone() });
        ["by_binary", "by_text", "by_insert"]
            .iter()
            .for_each(|table| server.create(table, columns));
        write_all(PostgresSink::insert(&server.database(), "by_text"), as_text.collect());
        write_all(PostgresSink::insert(&server.database(), "by_binary"), rows.clone());
        write_all(PostgresSink::upsert(&server.database(), "by_insert", ["id"]), rows.clone());
        let read = |table| {
            let columns = "flag, whole, single, double, text, blob, uuid, at";
            server.rows(&format!("SELECT {columns} FROM {table} ORDER BY id"))
        };
        prop_assert_eq!(read("by_binary"), read("by_insert"));
        prop_assert_eq!(read("by_text"), read("by_insert"));
        let texts: Vec<_> = rows.into_iter().map(|row| row.text).collect();
        prop_assert_eq!(server.rows("SELECT text FROM by_text ORDER BY id"), texts);
        Ok(())
    };
    let config = ProptestConfig { max_shrink_iters: 0, ..seeded(2) };
    TestRunner::new(config).run(&prop::collection::vec(row, 500), check).unwrap();
}
