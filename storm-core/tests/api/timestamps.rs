//! Times that are read from text.

use proptest::prelude::*;
use storm_core::Timestamp;

use crate::seeded;

fn read(text: &str) -> serde_json::Result<i64> {
    serde_json::from_value(text.into()).map(Timestamp::millis)
}

#[test]
fn the_last_moment_of_the_calendar_is_read_like_any_other() {
    for (text, millis) in [
        ("9999-12-31T23:59:59.999Z", 253_402_300_799_999),
        ("9999-12-31 23:59:59-05:00", 253_402_318_799_000),
        ("0001-01-01T00:00:00Z", -62_135_596_800_000),
        ("1969-12-31t23:59:59.9995z", -1),
        ("2016-12-31T23:59:60Z", 1_483_228_799_000),
    ] {
        assert_eq!(read(text).unwrap(), millis, "{text}");
    }
}

#[test]
fn a_date_or_a_local_time_is_refused_with_an_example() {
    for text in ["2026-01-31", "2026-01-31T12:00:00"] {
        assert!(read(text).unwrap_err().to_string().contains("2026-01-31T12:00:00Z"), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_offset_gives_the_same_moment(
        millis in -60_000_000_000_000..250_000_000_000_000_i64,
        minutes in -14 * 60..=14 * 60,
    ) {
        let offset = chrono::FixedOffset::east_opt(minutes * 60).unwrap();
        let time = chrono::DateTime::from_timestamp_millis(millis).unwrap().with_timezone(&offset);
        prop_assert_eq!(read(&format!("{time:?}")).unwrap(), millis);
    }
}
