//! The hashes of everyday types may never change either.
//!
//! The golden values come from a Python program written from the documentation of `KeyHasher`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use storm_core::{Key, KeyHasher, Serde};
use storm_macros::tuple;

fn hash(key: &impl Key) -> u64 {
    KeyHasher::hash(key)
}

#[test]
fn containers_keep_their_hashes() {
    assert_eq!(hash(&()), 0x3429_48b3_7d99_fce2);
    assert_eq!(hash(&(1, 2, 3)), 0xe9e5_065b_6c97_9854);
    assert_eq!(hash(&[1_u8, 2]), 0xdeb6_8373_fd05_5646);
    assert_eq!(hash(&VecDeque::from([1, 2])), 0xdeb6_8373_fd05_5646);
    assert_eq!(hash(&Arc::<str>::from("a")), 0xfb64_e1cb_71f7_0b4c);
    assert_eq!(hash(&Box::new(Serde(1))), 0x4075_f848_89a2_f458);
    assert_eq!(hash(&BTreeSet::from([1, 2])), 0xc18a_1bb0_c959_9542);
    assert_eq!(hash(&HashSet::from([2, 1])), 0xc18a_1bb0_c959_9542);
    assert_eq!(hash(&BTreeMap::from([(1, 2), (3, 4)])), 0x56a1_f87c_a0e0_9bd3);
    assert_eq!(hash(&HashMap::from([(3, 4), (1, 2)])), 0x56a1_f87c_a0e0_9bd3);
}

#[test]
fn addresses_and_uuids_keep_their_hashes() {
    assert_eq!(hash(&uuid::Uuid::from_u128(1)), 0x0507_753f_49d4_15a5);
    assert_eq!(hash(&Ipv4Addr::LOCALHOST), 0x3aa2_56b0_4a7a_1cb8);
    assert_eq!(hash(&Ipv6Addr::LOCALHOST), 0x0507_753f_49d4_15a5);
    assert_eq!(hash(&IpAddr::from(Ipv4Addr::LOCALHOST)), 0x11b5_ca44_cef6_8541);
    assert_eq!(hash(&IpAddr::from(Ipv6Addr::LOCALHOST)), 0x2c2a_5821_a138_8802);
    assert_eq!(hash(&SocketAddr::from((Ipv4Addr::LOCALHOST, 80))), 0xfcc0_25ff_e690_4eed);
}

#[test]
fn times_keep_their_hashes_whatever_their_crate_or_zone() {
    let chrono = chrono::DateTime::parse_from_rfc3339("2027-01-02T04:04:05+01:00").unwrap();
    let jiff = jiff::Timestamp::from_second(1_798_859_045).unwrap();
    let zoned = jiff.to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(1)));
    let std = UNIX_EPOCH + Duration::from_secs(1_798_859_045);
    let instants = [hash(&chrono), hash(&chrono.to_utc()), hash(&jiff), hash(&zoned), hash(&std)];
    assert_eq!(instants, [0x7c95_40e4_335b_47ad; 5]);
    assert_eq!([hash(&chrono.date_naive()), hash(&zoned.date())], [0x76d2_4892_3358_ea3a; 2]);
    assert_eq!([hash(&chrono.time()), hash(&zoned.time())], [0x016a_7ec8_ba97_7dd0; 2]);
    assert_eq!([hash(&chrono.naive_local()), hash(&zoned.datetime())], [0x60d4_5968_07d7_bf7f; 2]);
    assert_eq!(hash(&Duration::new(1, 2)), 0x7c90_4590_8e95_79fb);
    assert_eq!(hash(&chrono::TimeDelta::nanoseconds(-1)), 0x13d6_da12_694e_47e6);
    assert_eq!(hash(&jiff::SignedDuration::from_nanos(-1)), 0x13d6_da12_694e_47e6);
}

#[test]
fn json_values_keep_their_hashes() {
    assert_eq!(hash(&json!({"b": [null, true, -1], "a": "c"})), 0x3a84_70b1_db02_2fdc);
    assert_eq!(hash(&json!(2.0)), 0x968d_c379_b998_2834);
    assert_eq!(hash(&json!(-0.0)), 0x1f3b_a758_5327_3dd5);
}

#[test]
fn a_field_that_stays_behind_is_no_part_of_a_key() {
    #[tuple(key)]
    struct Cached(u8, #[tuple(skip)] f64);

    assert_eq!(hash(&Cached(1, 0.5)), hash(&1_u8));
}
