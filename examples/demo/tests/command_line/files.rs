//! The settings file, as people write and save it.

use proptest::prelude::*;

use crate::support::{Ended, few_seeded_cases, run, subject, with_file};

#[track_caller]
fn read(yaml: impl AsRef<[u8]>) -> Ended {
    with_file(yaml, &mut subject("graph --show db.name"))
}

#[test]
fn how_a_file_was_saved_makes_no_difference() {
    let clean = "topology.workers: 2 # two\ndb.name: café\n";
    let expected = read(clean).expect(0, &["workers: 2", r#"db.name = Some("café")"#]);
    let utf16 = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    assert_eq!(read(utf16.collect::<Vec<_>>()), expected);
    for saved in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.trim_end().to_owned(),
        format!("---\n{clean}\n\n...\n"),
        "topology:\n  workers: '2'\ndb:\n  name: \"café\"".to_owned(),
        "base: &base\n  name: café\ndb:\n  <<: *base\ntopology.workers: 2".to_owned(),
        r#"{"topology.workers": 2, "db": {"name": "café"}}"#.to_owned(),
    ] {
        assert_eq!(read(&saved), expected, "{saved:?}");
    }
}

#[test]
fn a_file_with_no_settings_is_as_good_as_none() {
    let expected = run(&mut subject("graph --show db.name")).expect(0, &["db.name = None"]);
    for yaml in ["", "\u{feff}", "\r\n", "# topology.workers: 2", "---\n", "{}", "db.name:"] {
        assert_eq!(read(yaml), expected, "{yaml:?}");
    }
}

#[test]
fn the_users_values_keep_their_spelling() {
    let long = "1234567890".repeat(5);
    for text in ["007", "1.10", "no", "0x1F", "1e999", ".inf", "2024-01-02", &long[..30], &long] {
        read(format!("db.name: {text}")).expect(0, &[&format!("db.name = Some({text:?})")]);
    }
    let json = r#"["a",{"port":"080"}]"#;
    read("db.name: [a, {port: 080}]").expect(0, &[&format!("Some({json:?})")]);
}

proptest! {
    #![proptest_config(few_seeded_cases())]

    #[test]
    fn any_quoted_text_passes_through(text in r"[\PC\n\t]{0,20}") {
        let quoted = serde_json::to_string(&text).unwrap();
        read(format!("db.name: {quoted}")).expect(0, &[&format!("db.name = Some({text:?})")]);
    }
}

#[test]
fn a_broken_file_is_refused_with_the_cause_and_none_of_its_values() {
    let cases: [(&[u8], &str); 9] = [
        (b"db.name=hunter2", "write settings as `key: value` lines"),
        (b"- hunter2", "write settings as `key: value` lines"),
        (b"a: b\ndb.name: \"hunter2\n", "line 2"),
        (b"a: b\ndb.name: *hunter2\n", "line 2"),
        (b"db:\n\tname: hunter2", "line 2"),
        (b"db.name: hunter2\ndb.name: hunter2", "`db.name` is set again on line 2"),
        (b"db.name: hunter2\ndb:\n  name: hunter2", "`db.name` is set on lines 1 and 3"),
        (b"db.name: hunter2\n---\na: b", "one YAML document"),
        (b"db.name: hunter2 caf\xe9 au lait\n", "save it as UTF-8"),
    ];
    for (yaml, cause) in cases {
        read(yaml).expect(2, &["error: storm.yaml: ", cause]).without("hunter2");
    }
    read("#".repeat((1 << 20) + 1)).expect(2, &["at most 1 MiB"]);
    run(&mut subject("graph --config missing.yaml")).expect(2, &["missing.yaml: ", "No such file"]);
}
