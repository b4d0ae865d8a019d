//! Types that have only serde's traits cross through those, or fail aloud.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use storm_core::{Field, FieldSpec, Serde, Tuple};
use storm_local::DeadLetter;
use storm_macros::tuple;

use super::attributes::{Reading, reading};
use super::{assert_crosses, round_trip};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Peer {
    Address(IpAddr),
    Named { name: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Verb {
    #[serde(skip)]
    Unknown,
    Get,
    Put(u128),
    Move(u8, i8),
    Copy {
        to: Option<Option<char>>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
struct Request {
    verbs: Vec<Verb>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    peer: Option<Peer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flat {
    id: u8,
    #[serde(flatten)]
    peers: BTreeMap<String, Peer>,
}

fn request() -> Request {
    let verbs =
        vec![Verb::Get, Verb::Put(1 << 99), Verb::Move(1, -1), Verb::Copy { to: Some(None) }];
    Request { verbs, peer: None }
}

#[test]
fn foreign_fields_cross_alone_and_in_collections() {
    #[tuple]
    #[derive(PartialEq)]
    struct Log {
        request: Request,
        peers: Vec<Peer>,
        by_port: BTreeMap<u16, Flat>,
    }

    let address = Peer::Address([127, 0, 0, 1].into());
    let flat = Flat { id: 1, peers: [("a".into(), address.clone())].into() };
    let peers = vec![address, Peer::Named { name: "b".into() }];
    assert_crosses(Log { request: request(), peers, by_port: [(80, flat)].into() });
}

#[test]
fn a_types_arguments_may_be_constants_or_self() {
    const WIDTH: usize = 2;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Padded<const N: usize>(u8);

    #[tuple]
    #[derive(PartialEq)]
    struct Row<const N: usize>(Padded<WIDTH>, Padded<N>, Padded<3>, Option<Box<Self>>);

    assert_crosses(Row::<1>(Padded(1), Padded(2), Padded(3), None));
}

#[test]
fn a_wrapped_foreign_type_is_a_tuple() {
    assert_crosses(Serde(request()));
    assert_eq!(serde_json::to_string(&Serde(Verb::Get)).unwrap(), r#""Get""#);
}

#[test]
fn raw_json_keeps_its_text() {
    #[tuple]
    struct Raw(Box<RawValue>);

    let raw = Raw(RawValue::from_string("[1.0,  2]".into()).unwrap());
    assert_eq!(round_trip(&raw).unwrap().0.get(), "[1.0,  2]");
}

impl Tuple for Request {
    const FIELDS: &'static [FieldSpec] = &[];

    fn field_at(&self, _: usize) -> Option<Field<'_>> {
        None
    }
}

#[test]
fn a_tuple_written_by_hand_crosses() {
    assert_crosses(request());
    assert_crosses(DeadLetter { tuple: request(), tries: 1, component: None, cause: "".into() });
}

#[track_caller]
fn assert_refused<T>(value: T, cause: &str)
where
    T: Clone + Debug + Send + Serialize + DeserializeOwned + 'static,
{
    #[tuple]
    struct Holder<T> {
        held: T,
    }

    let error = round_trip(&Holder { held: Serde(value) }).unwrap_err().to_string();
    assert!(error.starts_with("in `Holder.held`, ") && error.contains(cause), "{error}");
}

#[test]
fn what_serde_is_seen_to_lose_is_an_error() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct WriteOnly {
        #[serde(skip_deserializing)]
        total: u8,
    }

    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Renamed {
        #[serde(rename(serialize = "out"))]
        note: Option<u8>,
    }

    assert_refused(Verb::Unknown, "Verb::Unknown cannot be serialized");
    assert_refused(WriteOnly { total: 1 }, "`WriteOnly` ignores its field `total`");
    assert_refused(Renamed { note: Some(1) }, "`Renamed` ignores its field `out`");
}

#[test]
fn a_foreign_container_may_not_alter_the_tuples_in_it() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Ring<T>(Vec<T>);

    #[tuple]
    #[derive(PartialEq)]
    struct Plain(u8);

    #[tuple]
    #[derive(PartialEq)]
    enum Rings {
        Plain(Ring<Plain>),
        Altered(Ring<Option<Reading>>),
    }

    assert_crosses(Rings::Plain(Ring(vec![Plain(1)])));
    let error = round_trip(&Rings::Altered(Ring(vec![Some(reading())]))).unwrap_err().to_string();
    assert!(error.contains("`Rings::Altered.0`") && error.contains("change its value"), "{error}");
}

#[test]
fn an_error_does_not_quote_a_redacted_field() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Card(#[serde(deserialize_with = "length")] String);

    fn length<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
        u8::deserialize(input).map(|length| length.to_string())
    }

    #[tuple]
    struct Payment(#[redact] Card);

    assert_refused(Card("4111".into()), "4111");
    let error = round_trip(&Payment(Card("4111".into()))).unwrap_err().to_string();
    assert!(error.contains("`Payment.0`") && !error.contains("4111"), "{error}");
}
