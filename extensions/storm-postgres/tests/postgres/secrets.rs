//! What an error may quote.

use crate::support::*;

#[tuple]
#[serde(rename_all = "UPPERCASE")]
struct Payment {
    shop: String,
    #[redact]
    card: String,
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/kafka"]
fn an_error_keeps_all_that_the_server_said_but_a_redacted_value() {
    let server = shared();
    server.run(
        "CREATE FUNCTION decline() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
           RAISE 'declined % at %', replace(NEW.\"CARD\", '-', ''), NEW.\"SHOP\" \
           USING DETAIL = NEW::text, HINT = 'Ask the bank.'; END $$",
    );
    let trigger =
        "CREATE TRIGGER no BEFORE INSERT ON payments FOR EACH ROW EXECUTE FUNCTION decline()";
    let check = r#"ALTER TABLE payments ADD CONSTRAINT closed CHECK ("SHOP" <> 'Deli')"#;
    let taken = "ALTER TABLE payments ADD UNIQUE (\"CARD\"); \
                 INSERT INTO payments VALUES ('Cafe', '4111-2345')";
    for (sql_type, more, words) in [
        ("bigint", "", &["in `CARD`: invalid input syntax for type bigint: \"<redacted>\""][..]),
        ("jsonb", "", &["in `CARD`: invalid input syntax for type json", "Expected end of input"]),
        ("text", trigger, &["declined <redacted> at Deli", "hint: Ask the bank"]),
        ("bytea", check, &["constraint \"closed\"", "Failing row contains (Deli, "]),
        ("text", taken, &["Key (\"CARD\")=(<redacted>", "already exists"]),
    ] {
        server.create("payments", &format!(r#""SHOP" text PRIMARY KEY, "CARD" {sql_type}"#));
        server.run(more);
        let database = server.database();
        for sink in [
            PostgresSink::insert(&database, "payments"),
            PostgresSink::upsert(&database, "payments", ["SHOP"]),
        ] {
            let failed =
                write(sink, vec![Payment { shop: "Deli".into(), card: "4111-2345".into() }]);
            let error = failed[0].1.to_string().replace(&address(), "");
            assert_mentions(&error, words);
            // The last is the start of it in hex.
            assert!(!["4111", "2345", "343131"].iter().any(|it| error.contains(it)), "{error}");
        }
    }
}
