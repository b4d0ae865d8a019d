//! Serde's attributes shape JSON, and leave the encoding alone.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use serde::{Deserialize, Deserializer};
use serde_json::json;
use storm_local::DeadLetter;
use storm_macros::tuple;

use super::{assert_crosses, round_trip};

fn thousands<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    u64::deserialize(input).map(|number| number * 1_000)
}

#[tuple]
#[derive(PartialEq)]
pub struct Reading {
    #[serde(deserialize_with = "thousands")]
    millis: u64,
    #[serde(skip)]
    country: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

pub fn reading() -> Reading {
    Reading { millis: 17, country: "DE".into(), note: None }
}

#[test]
fn attributes_on_fields_change_json_only() {
    assert_crosses(reading());
    assert_eq!(serde_json::to_value(reading()).unwrap(), json!({"millis": 17}));
    let read: Reading = serde_json::from_value(json!({"millis": 17})).unwrap();
    assert_eq!(read, Reading { millis: 17_000, country: String::new(), note: None });
}

#[test]
fn a_skipped_variant_crosses_and_shifts_no_other() {
    #[tuple]
    #[derive(PartialEq)]
    enum Letter {
        #[serde(skip)]
        A(u8),
        #[cfg(any())]
        Absent(u8),
        B(u8),
        C(u8),
    }

    assert_crosses([Letter::A(1), Letter::B(2), Letter::C(3)]);
}

#[test]
fn every_representation_crosses() {
    #[tuple]
    #[derive(PartialEq)]
    #[serde(tag = "kind")]
    enum Tagged {
        Click { x: u8 },
    }

    #[tuple]
    #[derive(PartialEq)]
    #[serde(untagged)]
    enum Untagged {
        Small(u8),
        Large(u64),
    }

    #[tuple]
    #[derive(PartialEq)]
    struct Flat {
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }

    #[tuple]
    #[derive(PartialEq)]
    #[serde(from = "u8", into = "u8")]
    struct Rounded(f32);

    impl From<u8> for Rounded {
        fn from(number: u8) -> Self {
            Self(number.into())
        }
    }

    impl From<Rounded> for u8 {
        fn from(number: Rounded) -> Self {
            number.0 as u8
        }
    }

    let flat = Flat { rest: [("a".into(), 1)].into() };
    assert_crosses((Tagged::Click { x: 1 }, Untagged::Large(2), flat, Rounded(2.5)));
}

#[test]
fn nested_and_generic_tuples_are_exact_too() {
    type Readings = Result<Vec<Reading>, String>;

    #[tuple]
    #[derive(PartialEq)]
    struct Report<T> {
        aliased: Readings,
        by_name: HashMap<String, Option<Box<Reading>>>,
        outcome: Result<[Reading; 1], u8>,
        beside_foreign: Box<[(Reading, std::ops::Range<u8>)]>,
        generic: Vec<T>,
    }

    let tuple = Report {
        aliased: Ok(vec![reading()]),
        by_name: [("a".into(), Some(reading().into()))].into(),
        outcome: Ok([reading()]),
        beside_foreign: [(reading(), 1..2)].into(),
        generic: vec![reading()],
    };
    assert_crosses(DeadLetter { tuple, tries: 1, component: None, cause: "why".into() });
}

#[test]
fn a_type_without_serde_crosses_through_its_with() {
    #[derive(Clone, Debug, PartialEq)]
    struct Code(u8);

    mod code {
        use serde::{Deserialize, Deserializer, Serialize, Serializer};

        pub fn serialize<S: Serializer>(code: &u8, out: S) -> Result<S::Ok, S::Error> {
            code.serialize(out)
        }

        pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<u8, D::Error> {
            u8::deserialize(input)
        }
    }

    fn zero() -> Code {
        Code(0)
    }

    fn write<S: serde::Serializer>(code: &Code, out: S) -> Result<S::Ok, S::Error> {
        code::serialize(&code.0, out)
    }

    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Code, D::Error> {
        code::deserialize(input).map(Code)
    }

    #[tuple]
    #[derive(PartialEq)]
    struct Coded {
        #[serde(serialize_with = "write", deserialize_with = "read")]
        code: Code,
        #[serde(with = "code")]
        plain: u8,
        #[serde(skip, default = "zero", serialize_with = "write", deserialize_with = "read")]
        hidden: Code,
    }

    assert_crosses(Coded { code: Code(7), plain: 8, hidden: Code(9) });
}

#[test]
fn a_field_that_the_tuple_skips_arrives_as_its_default() {
    #[tuple]
    struct Timed {
        #[tuple(skip)]
        cache: Option<Instant>,
        #[tuple(skip)]
        #[serde(skip, default = "seven")]
        tries: u8,
        id: u8,
    }

    fn seven() -> u8 {
        7
    }

    let timed = round_trip(&Timed { cache: Some(Instant::now()), tries: 1, id: 3 }).unwrap();
    assert_eq!((timed.cache, timed.tries, timed.id), (None, 7, 3));
    assert_eq!(serde_json::to_value(timed).unwrap(), json!({"id": 3}));
}
