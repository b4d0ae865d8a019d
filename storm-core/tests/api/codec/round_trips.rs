//! Seeded values come back as they were, and seeded damage is never a panic.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::Value;
use storm_core::{CompactString, Serde, codec};
use storm_macros::tuple;

use super::{encoded, round_trip};

type Numbers = ((u8, u16, u32, u64, u128, usize), (i8, i16, i32, i64, i128, isize));
type Mixed = (Option<Option<char>>, BTreeMap<String, Vec<u8>>, Result<bool, ()>);

#[tuple]
#[derive(PartialEq)]
enum Node {
    Numbers(Numbers, Serde<Numbers>),
    Mixed(Option<Option<char>>, BTreeMap<String, Vec<u8>>, Result<bool, ()>, Serde<Mixed>),
    Known(Duration, SystemTime, SocketAddr),
    Text(CompactString),
    Json(Value),
    Children(Vec<Node>),
}

fn json() -> impl Strategy<Value = Value> {
    let scalars = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    scalars.prop_recursive(3, 12, 3, |inner| {
        let objects = btree_map(any::<String>(), inner.clone(), 0..3).prop_map(Value::from_iter);
        prop_oneof![vec(inner, 0..3).prop_map(Value::from), objects]
    })
}

fn nodes() -> impl Strategy<Value = Node> {
    let maps = btree_map(any::<String>(), vec(any::<u8>(), 0..4), 0..3);
    let leaves = prop_oneof![
        any::<Numbers>().prop_map(|numbers| Node::Numbers(numbers, Serde(numbers))),
        (any::<Option<Option<char>>>(), maps, any::<Result<bool, ()>>())
            .prop_map(|all| Node::Mixed(all.0, all.1.clone(), all.2, Serde(all))),
        any::<(Duration, SystemTime, SocketAddr)>().prop_map(|(a, b, c)| Node::Known(a, b, c)),
        any::<String>().prop_map(|text| Node::Text(text.into())),
        json().prop_map(Node::Json),
    ];
    leaves.prop_recursive(3, 12, 3, |inner| vec(inner, 0..3).prop_map(Node::Children))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_tuple_comes_back_equal(node in nodes()) {
        prop_assert_eq!(round_trip(&node).unwrap(), node);
    }

    #[test]
    fn numbers_of_every_length_come_back(bits: u128, shift in 0..128_u32) {
        let wide = bits >> shift;
        let numbers = (wide, wide as u64, -((wide >> 1) as i128), wide as i64);
        prop_assert_eq!(round_trip(&numbers).unwrap(), numbers);
    }

    #[test]
    fn a_varint_is_leb128_whatever_follows_it(bits: u64, shift in 0..64_u32, rest in vec(any::<u8>(), 0..20)) {
        let (number, bytes) = (bits >> shift, encoded(&(bits >> shift)));
        prop_assert_eq!(&bytes, &postcard::to_stdvec(&number).unwrap());
        let bytes = &mut &[&bytes[..], &rest].concat()[..];
        prop_assert_eq!(codec::decode::<u64>(bytes).unwrap(), number);
        prop_assert_eq!(bytes, &rest);
    }

    #[test]
    fn a_varint_of_over_64_bits_is_refused(last in 2..=u8::MAX, zeros in 0..10_usize) {
        let bytes = [vec![0xff; 9], vec![last], vec![0; zeros]].concat();
        prop_assert!(codec::decode::<u64>(&mut &bytes[..]).is_err());
    }

    #[test]
    fn floats_keep_their_bits(narrow: u32, wide: u64, is_nan: bool) {
        let (narrow, wide) = if is_nan { (narrow | 0xff << 23, wide | 0x7ff << 52) } else { (narrow, wide) };
        let floats = (f32::from_bits(narrow), f64::from_bits(wide));
        let (own, Serde(foreign)) = round_trip(&(floats, Serde(floats))).unwrap();
        prop_assert_eq!([own, foreign].map(|(a, b)| (a.to_bits(), b.to_bits())), [(narrow, wide); 2]);
    }

    #[test]
    fn bytes_that_are_cut_short_are_refused(node in nodes(), cut: prop::sample::Index) {
        let bytes = encoded(&node);
        prop_assert!(codec::decode::<Node>(&mut &bytes[..cut.index(bytes.len())]).is_err());
    }

    #[test]
    fn damaged_bytes_are_refused_or_are_a_sound_tuple(node in nodes(), at: prop::sample::Index, byte: u8) {
        let mut bytes = encoded(&node);
        *at.get_mut(&mut bytes) = byte;
        if let Ok(other) = codec::decode::<Node>(&mut &bytes[..]) {
            prop_assert_eq!(round_trip(&other).unwrap(), other);
        }
    }
}
