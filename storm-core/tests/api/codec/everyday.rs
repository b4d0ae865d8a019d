//! Everyday types are tuples, and keep even their extreme values.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use serde_json::json;
use storm_core::{KeyHasher, Tuple};
use uuid::Uuid;

use super::{assert_crosses, round_trip};

#[test]
fn pairs_options_and_collections_cross() {
    assert_crosses(("word".to_owned(), 3_u64));
    assert_crosses(vec![0_u8, 255]);
    assert_crosses([None, Some(None), Some(Some(()))]);
    assert_crosses((
        vec![(); 3],
        VecDeque::from([1_u8]),
        BTreeSet::from([1]),
        HashSet::from(['a']),
    ));
    assert_crosses((
        Arc::<str>::from("a"),
        Box::<str>::from("b"),
        Arc::<[u8]>::from([1]),
        Box::new(1),
    ));
    assert_crosses(HashMap::from([((1_u8, true), [2_u8; 16])]));
}

#[test]
fn a_pair_shows_its_parts_as_fields() {
    let pair = ("word".to_owned(), 0.5_f64);
    assert_eq!(pair.field("0").unwrap().key_hash(), Some(KeyHasher::hash("word")));
    assert_eq!(pair.field("1").unwrap().get(), Some(&0.5_f64));
    assert!(pair.field_at(2).is_none());
}

#[test]
fn json_values_cross() {
    assert_crosses(json!({"a": [null, true, -1, u64::MAX, 1.0, "x"], "b": {}}));
    assert_crosses(json!({"$serde_json::private::RawValue": "1"}));
    assert_crosses(json!({"a": 1}).as_object().unwrap().clone());
}

#[test]
fn addresses_and_uuids_cross() {
    let scoped = SocketAddr::from(SocketAddrV6::new(Ipv6Addr::LOCALHOST, 80, 5, 6));
    let mapped = IpAddr::from(Ipv4Addr::LOCALHOST.to_ipv6_mapped());
    let plain = SocketAddr::from((Ipv4Addr::LOCALHOST, 80));
    assert_crosses((scoped, mapped, plain, Ipv4Addr::LOCALHOST, Ipv6Addr::LOCALHOST, Uuid::max()));
}

#[test]
fn stds_times_cross() {
    let step = Duration::new(1, 1);
    assert_crosses((Duration::MAX, UNIX_EPOCH + step, UNIX_EPOCH - step));
}

#[test]
fn chronos_times_cross() {
    let leap = NaiveTime::from_hms_nano_opt(23, 59, 59, 1_500_000_000).unwrap();
    let leap = NaiveDate::from_ymd_opt(2016, 12, 31).unwrap().and_time(leap);
    assert_crosses([leap, NaiveDateTime::MIN, NaiveDateTime::MAX]);
    assert_crosses([leap.and_utc(), DateTime::<Utc>::MIN_UTC, DateTime::<Utc>::MAX_UTC]);
    assert_crosses([TimeDelta::MIN, TimeDelta::MAX, TimeDelta::nanoseconds(-1)]);

    let offset = FixedOffset::east_opt(3_601).unwrap();
    let local = leap.and_utc().with_timezone(&offset);
    assert_eq!(round_trip(&local).map(|at| (at, *at.offset())).unwrap(), (local, offset));
}

#[test]
fn jiffs_times_cross() {
    use jiff::{SignedDuration, Timestamp, civil};

    assert_crosses([civil::DateTime::MIN, civil::DateTime::MAX]);
    assert_crosses([Timestamp::MIN, Timestamp::MAX, Timestamp::from_nanosecond(-1).unwrap()]);
    assert_crosses([SignedDuration::MIN, SignedDuration::MAX]);
    assert_crosses(
        Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(2))),
    );
}
