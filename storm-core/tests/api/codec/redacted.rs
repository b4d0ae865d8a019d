//! A redacted field is not shown even when a type with only serde's traits holds its tuple.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use storm_core::Serde;
use storm_core::codec::schema_of;
use storm_macros::tuple;

use super::{encoded, round_trip};

const HIDDEN: &str = "<redacted>";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Holder<T> {
    before: u8,
    held: T,
    after: u8,
}

/// How it is shown and how serde writes it. It must also come back whole.
#[track_caller]
fn shown_and_written<T>(held: T) -> (Value, Value)
where
    T: Clone + Debug + PartialEq + Send + Serialize + DeserializeOwned + 'static,
{
    let written = serde_json::to_value(&held).unwrap();
    let holder = Serde(Holder { before: 1, held, after: 2 });
    assert_eq!(round_trip(&holder).unwrap(), holder);
    let bytes = encoded(&holder);
    let mut shown = schema_of::<Serde<Holder<T>>>().to_json(&mut &bytes[..]).unwrap();
    assert_eq!([&shown["before"], &shown["after"]], [1, 2]);
    (shown["held"].take(), written)
}

#[tuple]
#[derive(PartialEq)]
struct Card<T> {
    #[redact]
    number: T,
    bank: String,
}

fn card<T>(number: T) -> Card<T> {
    Card { number, bank: "Nord".into() }
}

#[test]
fn only_the_field_is_hidden_and_other_formats_have_it() {
    let json = |number: Value| json!({ "number": number, "bank": "Nord" });
    assert_eq!(shown_and_written(card(41_u64)), (json(HIDDEN.into()), json(41.into())));
    assert_eq!(shown_and_written(card(None::<u8>)).0, json(HIDDEN.into()));
    assert_eq!(shown_and_written(card(card(vec![7_u8]))).0, json(HIDDEN.into()));
    assert_eq!(shown_and_written(vec![Some(card(1_u8)), None]).0, json!([json(HIDDEN.into()), ()]));
}

#[test]
fn it_is_hidden_in_each_form_of_declaration() {
    #[tuple]
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Pin(#[redact] String);

    #[tuple]
    #[derive(PartialEq)]
    enum Proof {
        Code(#[redact] u16),
        Pair(u8, #[redact] u8),
        Named {
            #[redact]
            word: String,
        },
    }

    #[tuple]
    #[derive(PartialEq)]
    struct Flat {
        open: u8,
        #[redact]
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }

    let pin = || Pin("1234".into());
    assert_eq!(shown_and_written(pin()), (json!(HIDDEN), json!("1234")));
    assert_eq!(shown_and_written(BTreeMap::from([(pin(), 5_u8)])).0, json!({ HIDDEN: 5 }));
    assert_eq!(
        shown_and_written([Proof::Code(9), Proof::Pair(1, 9), Proof::Named { word: "x".into() }]).0,
        json!([{ "Code": HIDDEN }, { "Pair": [1, HIDDEN] }, { "Named": { "word": HIDDEN } }])
    );
    let flat = Flat { open: 1, rest: [("a".into(), 2)].into() };
    assert_eq!(shown_and_written(flat), (json!(HIDDEN), json!({ "open": 1, "a": 2 })));

    let bytes = encoded(&Serde(pin()));
    assert_eq!(schema_of::<Serde<Pin>>().to_json(&mut &bytes[..]).unwrap(), HIDDEN);
    assert_eq!(round_trip(&Serde(pin())).unwrap().0, pin());
}

mod listed {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize, S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
        [value].serialize(out)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        input: D,
    ) -> Result<T, D::Error> {
        Deserialize::deserialize(input).map(|[value]: [T; 1]| value)
    }
}

#[test]
fn a_function_of_the_users_still_writes_it() {
    #[tuple]
    #[derive(PartialEq)]
    struct Keys<T> {
        #[redact]
        #[serde(rename = "a", with = "listed")]
        one: T,
        #[redact]
        #[serde(serialize_with = "listed::serialize")]
        #[serde(deserialize_with = "listed::deserialize")]
        other: u8,
    }

    assert_eq!(
        shown_and_written(Keys { one: 1_u8, other: 2 }),
        (json!({ "a": HIDDEN, "other": HIDDEN }), json!({ "a": [1], "other": [2] }))
    );
}

#[test]
fn what_a_holder_makes_of_it_on_the_way_is_hidden_whole() {
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    struct Buffered(Card<u8>);

    impl Serialize for Buffered {
        fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            serde_json::to_value(&self.0).unwrap().serialize(out)
        }
    }

    assert_eq!(shown_and_written(Buffered(card(3))).0, HIDDEN);
}
