//! JSON as producers frame it.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

/// It decodes from any object, so an envelope that went unnoticed would give an empty one.
#[tuple]
#[derive(Default, PartialEq)]
struct Row {
    id: Option<u64>,
    #[serde(rename = "unitPrice")]
    price: Option<String>,
}

#[tuple]
#[derive(PartialEq)]
struct Change {
    op: String,
    after: Option<Row>,
}

const ROW: Row = Row { id: Some(7), price: None };
const PREFIXES: [&[u8]; 7] = [
    b"",
    b"\xef\xbb\xbf",
    b"\0\0\0\0\x2a",
    b"\0\0\x01\x86\xa1",
    b"\0\0\0\0\0\0\0\0\x7b",
    b"\x010123456789abcdef",
    b"\x03\x000123456789abcdef",
];

fn read<T: Tuple>(value: impl Into<Vec<u8>>) -> Result<Option<T>, String> {
    let record = Record { value: Some(value.into()), ..Record::default() };
    record.json().map_err(|fault| fault.to_string())
}

fn connect(payload: impl std::fmt::Display) -> String {
    let price = json!({
        "field": "unitPrice", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal",
    });
    let schema = json!({"type": "struct", "fields": [{"field": "id", "type": "int64"}, price]});
    format!(r#"{{"schema":{schema},"payload":{payload}}}"#)
}

fn twice(text: &str) -> String {
    Value::from(text).to_string()
}

fn debezium(op: &str, after: &str) -> String {
    format!(r#"{{"before":null,"after":{after},"source":{{"connector":"mysql"}},"op":"{op}"}}"#)
}

#[test]
fn what_can_mean_only_one_thing_is_taken_off() {
    let row = r#"{"id": 7}"#;
    let sorted = format!(r#"{{ "payload": {row}, "schema": null }}"#);
    for text in [row.into(), connect(row), sorted, connect(twice(row)), twice(&connect(row))] {
        for prefix in PREFIXES.into_iter().filter(|it| text.starts_with('{') || it.is_empty()) {
            assert_eq!(
                read([prefix, text.as_bytes()].concat()),
                Ok(Some(ROW)),
                "{prefix:?} {text}"
            );
        }
    }
    assert_eq!(read(connect(7)), Ok(Some(7_u64)));
    assert_eq!(read::<Row>(r#"{"schema":null,"payload":null}"#), Ok(None));
    let created = Change { op: "c".into(), after: Some(ROW) };
    assert_eq!(read(connect(debezium("c", row))), Ok(Some(created)));
}

#[tuple]
struct Enveloped {
    payload: Row,
}

#[tuple]
struct Outbox {
    id: Option<u64>,
    payload: Value,
}

#[tuple]
struct Flattened {
    #[serde(rename = "__deleted")]
    deleted: String,
}

#[test]
fn a_type_that_asks_for_the_wrapping_gets_it() {
    let row = r#"{"id": 7}"#;
    assert_eq!(read::<Enveloped>(connect(row)).unwrap().unwrap().payload, ROW);
    assert_eq!(read::<Value>(connect(row)).unwrap().unwrap()["payload"]["id"], 7);
    assert_eq!(read(twice(row)), Ok(Some(row.to_owned())));
    assert_eq!(read::<Flattened>(r#"{"__deleted":"true"}"#).unwrap().unwrap().deleted, "true");

    // These only look like it.
    let outbox: Outbox = read(connect(r#"{"id": 7, "payload": 8}"#)).unwrap().unwrap();
    assert_eq!((outbox.id, outbox.payload), (Some(7), json!(8)));
    assert_eq!(read(r#"{"schema":"v1","payload":{"id":7}}"#), Ok(Some(Row::default())));
    assert_eq!(
        read(r#"{"id":7,"__deleted":"false","a":"__debezium_unavailable_value"}"#),
        Ok(Some(ROW))
    );
}

#[test]
fn what_would_need_a_guess_is_an_error_with_a_remedy() {
    let utf16: Vec<_> = "{\"id\":7}".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let cases: [(Vec<u8>, &str); 14] = [
        (debezium("d", "null").into(), "Debezium change event"),
        (connect(debezium("u", r#"{"id":7}"#)).into(), "`after: Option<Row>`"),
        (r#"{"id":7,"__deleted":"true"}"#.into(), "deleted row"),
        (r#"{"unitPrice":"__debezium_unavailable_value"}"#.into(), "in place of `unitPrice`"),
        (connect(r#"{"unitPrice":"B9A="}"#).into(), "decimal `unitPrice` in base64"),
        (r#"{"specversion":"1.0","id":1,"data":{"id":7}}"#.into(), "CloudEvent"),
        (r#"{"database":"a","table":"b","type":"delete","data":{"id":7}}"#.into(), "Maxwell"),
        (b"\0\0\0\0\x01\x0e".into(), "Avro, Protobuf"),
        (b"\x1f\x8b\x08".into(), "gzip"),
        (utf16, "UTF-16"),
        ("{'id': 7}".into(), "Python dict"),
        ("{}\n{}".into(), "one JSON value"),
        (r#"{"id":"seven"}"#.into(), "`id`"),
        ((0..9).fold("{}".into(), |inner: String, _| connect(inner)).into(), "too many envelopes"),
    ];
    for (value, words) in cases {
        assert_mentions(read::<Row>(value).unwrap_err(), &[words]);
    }
    // Avro's 25.
    assert_mentions(read::<u64>(*b"\0\0\0\0\x012").unwrap_err(), &["Avro"]);
    let error = read::<Priced>(connect(r#"{"unitPrice":"B9A="}"#)).unwrap_err();
    assert_mentions(error, &["`decimal.format`"]);
}

#[tuple]
struct Priced {
    #[serde(rename = "unitPrice")]
    price: f64,
}

#[test]
fn a_record_shows_none_of_its_bytes() {
    let (key, value, header) = (Some(vec![201]), Some(vec![202]), Header::new("trace", [203]));
    let written = NewRecord {
        timestamp: None,
        key: key.clone(),
        value: value.clone(),
        headers: vec![header.clone()],
    };
    let read = Record { key, value, headers: Some(vec![header]), ..Record::default() };
    let shown = format!("{read:?} {written:?}");
    assert!(shown.contains("trace") && !shown.contains("20"), "{shown}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(14), ..Default::default() })]

    #[test]
    fn a_float_is_exact_under_any_framing(price in -1e9..1e9_f64, prefix in 0..7_usize, layer in 0..3) {
        let row = json!({"unitPrice": price}).to_string();
        let text = [row.clone(), connect(&row), connect(twice(&row))][layer as usize].clone();
        let read = read::<Priced>([PREFIXES[prefix], text.as_bytes()].concat()).unwrap();
        prop_assert_eq!(read.unwrap().price, price);
    }

    #[test]
    fn a_value_that_is_cut_short_is_an_error(prefix in 0..7_usize, cut in any::<prop::sample::Index>()) {
        let whole = [PREFIXES[prefix], connect(r#"{"id":7}"#).as_bytes()].concat();
        prop_assert!(read::<Row>(&whole[..cut.index(whole.len())]).is_err());
    }
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn tombstones_are_skipped_and_counted_or_given_as_deletes() {
    let (_broker, topic) = (shared(), Topic::new("tombstones", 1));
    let framed = valued([PREFIXES[2], connect(r#"{"id":7}"#).as_bytes()].concat());
    let keyed = |record| NewRecord { key: Some(connect(7).into()), ..record };
    topic.write(vec![keyed(framed), keyed(NewRecord::default())]);
    let (kafka, name) = (&kafka(), &topic.name);

    let (running, kept) = collect(KafkaSpout::<Row>::json(kafka, name, name).bounded(), 1);
    let counters = running.wait().unwrap().metrics["source"].total.counters.clone();
    assert_eq!(
        (kept.all(), counters["kafka_tombstones"], topic.committed()),
        (vec![ROW], 1, vec![2])
    );

    let entry = |record: &Record| Ok::<_, Fault>(Some((record.json_key()?, record.json()?)));
    let entries = drain(KafkaSpout::new(kafka, name, name, entry).without_commits()).unwrap();
    assert_eq!(entries, [(Some(7_u64), Some(ROW)), (Some(7), None)]);
}
