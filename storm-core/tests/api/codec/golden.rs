//! The bytes and schemas of version 1, worked out from the documentation. They may never change.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::json;
use storm_core::codec::{self, Schema};
use storm_core::{Serde, Tuple};
use storm_macros::tuple;

use super::{encoded, round_trip};

#[track_caller]
fn assert_bytes<T: Tuple + PartialEq>(tuple: T, bytes: &[u8]) {
    assert_eq!(encoded(&tuple), bytes);
    assert_eq!(round_trip(&tuple).unwrap(), tuple);
}

#[test]
fn numbers_and_text_keep_their_bytes() {
    assert_eq!(codec::VERSION, 1);
    assert_bytes((true, 200_u8, -1_i8, 300_u16, -2_i32, 'é'), &[1, 200, 255, 0xac, 2, 3, 0xe9, 1]);
    assert_bytes(u64::MAX, &[255, 255, 255, 255, 255, 255, 255, 255, 255, 1]);
    assert_bytes(1_u128 << 70, &[128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 1]);
    assert_bytes((1.0_f32, -2.0_f64), &[0, 0, 0x80, 0x3f, 0, 0, 0, 0, 0, 0, 0, 0xc0]);
    assert_bytes("é".to_owned(), &[2, 0xc3, 0xa9]);
}

#[test]
fn containers_keep_their_bytes() {
    assert_bytes([None, Some(Box::new(7_u8))], &[0, 1, 7]);
    assert_bytes((vec![200_u8], vec![200_u16], vec![(); 2]), &[1, 200, 1, 200, 1, 2, 0, 0]);
    assert_bytes(BTreeMap::from([(1_u8, 'a')]), &[1, 1, b'a']);
}

#[test]
fn times_and_addresses_keep_their_bytes() {
    assert_bytes(Duration::new(1, 2), &[1, 2]);
    assert_bytes(UNIX_EPOCH - Duration::new(0, 999_999_999), &[1, 1]);
    assert_bytes(SocketAddr::from(([0, 0, 1, 0], 80)), &[0, 0x80, 2, 80, 0, 0]);
    assert_bytes(uuid::Uuid::from_u128(1), &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]);
    let at = [0xd6, 0x1f, 1, 2, 3, 4, 5, 0];
    assert_bytes("2027-01-02T03:04:05".parse::<chrono::NaiveDateTime>().unwrap(), &at);
    assert_bytes(jiff::civil::datetime(2027, 1, 2, 3, 4, 5, 0), &at);
}

#[test]
fn self_describing_values_keep_their_bytes() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Shape {
        A,
        B { c: Option<char> },
    }

    let json = [15, 12, 1, b'a', 14, 0, 1, 2, 5, 1, 6, 1, 10, 0, 0, 0, 0, 0, 0, 0, 0x40, 16, 16];
    assert_bytes(json!({"a": [null, false, true, 1, -1, 2.0]}), &json);
    assert_bytes(Serde(Shape::A), &[12, 1, b'A']);
    let variant = [15, 12, 1, b'B', 15, 12, 1, b'c', 4, 11, b'd', 16, 16];
    assert_bytes(Serde(Shape::B { c: Some('d') }), &variant);
    assert_bytes(
        Serde((None::<u8>, 1_u128, 1_i128, 0_f32)),
        &[14, 3, 7, 1, 8, 2, 9, 0, 0, 0, 0, 16],
    );
}

#[tuple]
#[derive(PartialEq)]
enum Tree<T> {
    Empty,
    #[cfg(any())]
    Absent,
    Leaf(T),
    Branch {
        children: Vec<Tree<T>>,
    },
}

#[tuple]
#[derive(PartialEq)]
struct Forest {
    #[serde(rename = "renamed")]
    trees: BTreeMap<String, Tree<i16>>,
    #[redact]
    age: Option<Duration>,
    #[tuple(skip)]
    cache: u8,
    rest: Result<[f32; 2], std::ops::Range<u8>>,
}

#[test]
fn structs_and_enums_keep_their_bytes() {
    let tree = Tree::Branch { children: vec![Tree::Empty, Tree::Leaf(-1)] };
    let forest =
        Forest { trees: [("a".into(), tree)].into(), age: None, cache: 0, rest: Err(1..2) };
    let range = b"\x0f\x0c\x05start\x05\x01\x0c\x03end\x05\x02\x10";
    assert_bytes(forest, &[&[1, 1, b'a', 3, 2, 0, 2, 1, 0, 1], &range[..]].concat());
}

#[test]
fn a_schema_names_each_field_and_variant_once() {
    let field = |name, ty, redacted| json!({"name": name, "ty": ty, "redacted": redacted});
    let duration = json!({"Known": ["Duration", {"Tuple": [{"Unsigned": 64}, {"Unsigned": 32}]}]});
    let golden = json!({
        "version": 1,
        "root": {"Defined": 0},
        "definitions": [
            {"Struct": {"name": "Forest", "fields": [
                field("trees", json!({"Map": ["Text", {"Defined": 1}]}), false),
                field("age", json!({"Optional": duration}), true),
                field("rest", json!({"Fallible": [{"Array": [{"Float": 32}, 2]}, "SelfDescribing"]}), false),
            ]}},
            {"Enum": {"name": "Tree", "variants": [
                {"name": "Empty", "position": 0, "fields": []},
                {"name": "Leaf", "position": 2, "fields": [field("0", json!({"Signed": 16}), false)]},
                {"name": "Branch", "position": 3, "fields": [
                    field("children", json!({"List": {"Defined": 1}}), false),
                ]},
            ]}},
        ],
    });
    assert_eq!(serde_json::to_value(codec::schema_of::<Forest>()).unwrap(), golden);
    assert_eq!(serde_json::from_value::<Schema>(golden).unwrap(), codec::schema_of::<Forest>());
}

#[test]
fn each_use_of_a_generic_tuple_has_its_own_definition() {
    let schema = codec::schema_of::<(Tree<u8>, Tree<char>, Tree<u8>)>();
    assert_eq!(
        schema.root,
        codec::schema::Type::Tuple([0, 1, 0].map(codec::schema::Type::Defined).into())
    );
    assert_ne!(schema.definitions[0], schema.definitions[1]);
}
