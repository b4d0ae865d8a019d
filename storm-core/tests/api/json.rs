//! JSON is exact, and its errors name the field and the cause but no redacted value.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use storm_core::{Tuple, json};
use storm_macros::tuple;

#[tuple]
#[derive(PartialEq)]
struct Item {
    price: f64,
    weight: Option<f32>,
}

#[tuple]
struct Order {
    id: u64,
    items: Vec<Item>,
    day: Option<chrono::NaiveDate>,
}

#[tuple]
#[serde(rename_all = "camelCase")]
struct Card {
    #[redact]
    card_number: u64,
    #[redact]
    #[serde(default, rename = "born")]
    birthday: Option<jiff::civil::Date>,
    #[redact]
    #[serde(default)]
    limits: BTreeMap<String, f64>,
}

#[tuple]
struct Wallet {
    cards: Vec<Card>,
}

fn error_of<T: Tuple>(text: &str) -> String {
    let error = json::decode::<T>(text.as_bytes()).unwrap_err().to_string();
    assert_eq!(json::decode_str::<T>(text).unwrap_err().to_string(), error);
    error
}

fn refusal_of(tuple: &impl Tuple) -> String {
    let mut out = b"before".to_vec();
    let error = json::encode(tuple, &mut out).unwrap_err().to_string();
    assert_eq!(out, b"before");
    error
}

#[test]
fn an_error_names_the_path_and_the_cause() {
    assert_eq!(
        error_of::<Order>(r#"{"id":1,"items":[{"price":1},{"price":"2; 3"}]}"#),
        "not a valid `Order`: in `items[1].price`, invalid type: string \"2; 3\", expected f64 at column 44"
    );
    assert_eq!(
        error_of::<Order>(r#"{"id":1,"items":[{}]}"#),
        "not a valid `Order`: in `items[0]`, missing field `price` at column 19"
    );
    assert_eq!(
        error_of::<Vec<Item>>("[\n{\"price\":1e999}]"),
        "not a valid `Vec<Item>`: in `[0].price`, number out of range at its line 2, column 14"
    );
}

#[test]
fn a_date_in_another_spelling_is_quoted_beside_the_right_one() {
    let error = error_of::<Order>(r#"{"id":1,"items":[],"day":"31/12/2024"}"#);
    for part in ["in `day`", "\"31/12/2024\"", "like \"2024-12-31\"", "serde(with"] {
        assert!(error.contains(part), "{error}");
    }
}

#[test]
fn each_spelling_of_nan_is_named_and_is_not_taken_for_bad_framing() {
    for word in ["NaN", "nan", "-nan", "Infinity", "-Infinity", "inf", "+Inf"] {
        for field in ["price", "weight", "ignored"] {
            let text = format!(r#"{{"id":1,"items":[{{"{field}": {word}}}]}}"#);
            let error = json::decode_str::<Order>(&text).unwrap_err();
            let wanted = format!("in `items[0].{field}`, `{word}` is no JSON number");
            assert!(error.to_string().contains(&wanted) && !error.is_syntax(), "{error}");
        }
    }
    for text in ["", "{\"price\":1", "{\"price\":1} {}", "price=1", "{\"price\":None}"] {
        let error = json::decode_str::<Item>(text).unwrap_err();
        assert!(error.is_syntax() && error.to_string().starts_with("not JSON: "), "{error}");
    }
}

#[test]
fn a_huge_value_is_cut_short() {
    let error = error_of::<Item>(&format!(r#"{{"price":"{}"}}"#, "é".repeat(100_000)));
    assert!(error.len() < 600 && error.contains("expected f64"), "{error}");
}

#[test]
fn a_nested_redacted_value_is_not_quoted_but_its_field_and_cause_are() {
    for (card, place, cause) in [
        (r#"{"cardNumber":"4111"}"#, "cards[0].cardNumber", "string <redacted>, expected u64"),
        (r#"{"cardNumber":"\u0034111"}"#, "cards[0].cardNumber", "expected u64"),
        (r#"{"cardNumber":-4111}"#, "cards[0].cardNumber", "integer <redacted>, expected u64"),
        (r#"{"cardNumber":"4111","cardNumber":1}"#, "cards[0].cardNumber", "expected u64"),
        (r#"{"cardNumber":1,"born":"4111/01/02"}"#, "cards[0].born", "invalid digit"),
        (r#"{"cardNumber":1,"limits":{"4111":"x"}}"#, "cards[0].limits.<redacted>", "f64"),
        (r#"{"cardNumber":1,"limits":{"4111":NaN}}"#, "cards[0].limits.<redacted>", "NaN"),
        (r#""4111""#, "cards[0]", "expected struct Card"),
        (r#"{"born":"4111-01-02"}"#, "cards[0]", "missing field `cardNumber`"),
    ] {
        let error = error_of::<Wallet>(&format!(r#"{{"cards":[{card}]}}"#));
        assert!(error.contains(&format!("in `{place}`")) && error.contains(cause), "{error}");
        assert!(!error.contains("4111"), "{error}");
    }
}

#[test]
fn tags_flattening_and_foreign_types_do_not_expose_a_value() {
    #[tuple]
    #[serde(tag = "kind")]
    enum Tagged {
        Paid { card: Card },
    }
    #[tuple]
    struct Flat {
        #[serde(flatten)]
        card: Card,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Foreign {
        card: Card,
    }
    #[tuple]
    struct Outer {
        foreign: Foreign,
    }
    for error in [
        error_of::<Tagged>(r#"{"kind":"Paid","card":{"cardNumber":"4111"}}"#),
        error_of::<Flat>(r#"{"cardNumber":"4111"}"#),
        error_of::<Outer>(r#"{"foreign":{"card":{"cardNumber":"4111"}}}"#),
    ] {
        assert!(error.contains("expected u64") && !error.contains("4111"), "{error}");
    }
}

#[test]
fn a_float_that_is_not_finite_is_refused_by_name() {
    let order = |price, weight| {
        let items = vec![Item { price: 1.0, weight: None }, Item { price, weight }];
        Order { id: 1, items, day: None }
    };
    assert_eq!(
        refusal_of(&order(f64::NAN, None)),
        "this `Order` cannot be written: in `items[1].price`, NaN is no finite number; use an \
         `Option`, and make it `None`"
    );
    let infinite = order(1.0, Some(f32::NEG_INFINITY));
    assert!(refusal_of(&infinite).contains("in `items[1].weight`, infinity"));
    assert_eq!(json::check_finite(&infinite).unwrap_err().to_string(), refusal_of(&infinite));
    assert!(json::check_finite(&order(1.0, None)).is_ok());
    assert!(refusal_of(&f64::NAN).starts_with("this `f64` cannot be written: NaN"));

    let limits = BTreeMap::from([("4111".to_owned(), f64::NAN)]);
    let error = refusal_of(&Card { card_number: 1, birthday: None, limits });
    assert!(error.contains("in `limits.<redacted>`, NaN"), "{error}");
}

#[test]
fn what_serde_cannot_write_is_refused_by_name() {
    #[tuple]
    struct Grid {
        cells: BTreeMap<(u8, u8), u8>,
    }
    let error = refusal_of(&Grid { cells: BTreeMap::from([((1, 2), 3)]) });
    assert!(error.contains("in `cells`, key must be a string"), "{error}");
}

#[test]
fn raw_json_is_written_on_one_line() {
    #[tuple]
    struct Wrapped {
        raw: Box<RawValue>,
    }
    let (raw, mut out) = (RawValue::from_string("[1,\r\n \"a\\n\"]".into()).unwrap(), Vec::new());
    json::encode(&Wrapped { raw }, &mut out).unwrap();
    assert_eq!(out, br#"{"raw":[1, "a\n"]}"#);
}

#[tuple]
struct Nothing {}

#[tuple]
struct Count(i128);

#[tuple]
enum Kind {
    Unit,
    Newtype(f32),
    Pair(u8, f32),
    Struct { weight: f32 },
}

#[tuple]
struct Every {
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<Option<char>>,
    #[serde(rename = "a \"name\"")]
    text: String,
    item: Item,
    nothing: (Nothing, ()),
    empty: Nothing,
    count: Count,
    kind: Kind,
    day: chrono::NaiveDate,
    map: BTreeMap<u8, bool>,
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_shape_is_written_as_serde_json_writes_it(
        first: Option<Option<char>>,
        text in "[a\"\\\\\\x00-\\x20é\\x7f]{0,3}[a-z]{0,40}",
        count: i128,
        map: BTreeMap<u8, bool>,
        kind in 0..4_usize,
        weight in prop::sample::select(vec![0.1, -0.0, 1e30, f32::NAN]),
    ) {
        let is_finite = kind == 0 || weight.is_finite();
        let kinds = [Kind::Unit, Kind::Newtype(weight), Kind::Pair(1, weight), Kind::Struct { weight }];
        let (item, day) = (Item { price: 0.1, weight: None }, chrono::NaiveDate::MIN);
        let (kind, count, nothing) = (kinds[kind].clone(), Count(count), (Nothing {}, ()));
        let every = Every { first, text, item, nothing, empty: Nothing {}, count, kind, day, map };
        let mut out = Vec::new();
        prop_assert_eq!(json::encode(&every, &mut out).is_ok(), is_finite);
        prop_assert_eq!(out, if is_finite { serde_json::to_vec(&every).unwrap() } else { vec![] });
    }

    #[test]
    fn finite_floats_come_back_exactly_and_others_are_refused(price: u64, weight: Option<u32>) {
        let item = Item { price: f64::from_bits(price), weight: weight.map(f32::from_bits) };
        let mut out = Vec::new();
        let is_finite = item.price.is_finite() && item.weight.is_none_or(f32::is_finite);
        prop_assert_eq!(json::encode(&item, &mut out).is_ok(), is_finite);
        if is_finite {
            prop_assert_eq!(&out, &serde_json::to_vec(&item).unwrap());
            prop_assert_eq!(json::decode::<Item>(&out).unwrap(), item);
        }
    }

    #[test]
    fn no_damage_to_a_record_exposes_its_redacted_value(at in 0..70_usize, cut in 0..3_usize, with in r#"[\[\]{}",:\\\na-c-]{0,2}"#) {
        let mut text = r#"{"cards":[{"cardNumber":41114111,"limits":{"41114111":41114111}}]}      "#.to_owned();
        text.replace_range(at..at + cut, &with);
        if let Err(error) = json::decode_str::<Wallet>(&text) {
            prop_assert!(!error.to_string().contains("4111"), "{text}: {error}");
        }
    }
}
