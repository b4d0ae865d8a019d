//! Calendar days, and the far ends of time.

use storm_core::Timestamp;
use storm_stream::{Window, WindowSpec, window::Disjoint};

use crate::script::{event, play, results, start};
use crate::support::ms;

const HOUR: i64 = 3_600_000;

/// The start and the count of each day but the first and last, for an event each hour for five days.
fn days(window: WindowSpec<Disjoint>, from: &str) -> Vec<String> {
    let from: Timestamp = serde_json::from_value(from.into()).unwrap();
    let mut bolt = start(window.count());
    (0..5 * 24).for_each(|hour| _ = bolt.feed(event(from.millis() + hour * HOUR)));
    bolt.finish().unwrap();
    let days = results::<u64>(&mut bolt);
    assert!(days.windows(2).all(|pair| pair[0].end == pair[1].start));
    days[2..5].iter().map(|day| format!("{} {}", day.start, day.value)).collect()
}

#[test]
fn a_change_of_the_clocks_makes_a_day_of_23_or_25_hours() {
    assert_eq!(
        days(Window::daily("Europe/Oslo"), "2025-03-27T12:00:00Z"),
        ["2025-03-28T23:00:00Z 24", "2025-03-29T23:00:00Z 23", "2025-03-30T22:00:00Z 24"]
    );
    assert_eq!(
        days(Window::daily("America/New_York"), "2025-10-30T12:00:00Z"),
        ["2025-11-01T04:00:00Z 24", "2025-11-02T04:00:00Z 25", "2025-11-03T05:00:00Z 24"]
    );
}

#[test]
fn a_day_may_begin_at_a_local_time_that_comes_twice_or_never() {
    let window = || Window::daily("Europe/Oslo").offset(ms(150 * 60_000));
    assert_eq!(
        days(window(), "2025-10-23T12:00:00Z"),
        ["2025-10-25T00:30:00Z 24", "2025-10-26T00:30:00Z 25", "2025-10-27T01:30:00Z 24"]
    );
    assert_eq!(
        days(window(), "2025-03-27T12:00:00Z"),
        ["2025-03-29T01:30:00Z 24", "2025-03-30T01:30:00Z 23", "2025-03-31T00:30:00Z 24"]
    );
}

#[test]
fn a_day_that_a_zone_skipped_has_no_window() {
    assert_eq!(
        days(Window::daily("Pacific/Apia"), "2011-12-27T12:00:00Z"),
        ["2011-12-29T10:00:00Z 24", "2011-12-30T10:00:00Z 24", "2011-12-31T10:00:00Z 24"]
    );
}

#[test]
fn a_time_that_no_window_reaches_is_late() {
    let (script, late) =
        (format!("{} {}", i64::MIN, i64::MAX), format!("late:{} late:{}", i64::MIN, i64::MAX));
    assert_eq!(play(Window::daily("UTC").count(), &script), late);
    assert_eq!(play(Window::sliding(ms(10), ms(3)).count(), &script), late);
    assert_eq!(play(Window::session(ms(10)).count(), &script), late);
    assert_eq!(play(Window::sliding_count(2, 1).count(), &script), late);
    let beyond_calendars = play(Window::daily("Asia/Tokyo").count(), "864000000000000001");
    assert_eq!(beyond_calendars, "[864000000000000000,864000000086400000)=1@end");
}
