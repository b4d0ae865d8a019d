//! Calendar days, which a change of the clocks makes shorter or longer.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::span::Span;

pub const DAY: i64 = 86_400_000;

/// The day that `time` is in, if days begin when the zone's clocks are `offset` past midnight.
pub fn day_of(time: i64, zone: &TimeZone, offset: i64) -> Span {
    in_calendar(time, zone, offset).unwrap_or_else(|| {
        let start = time - (time - offset).rem_euclid(DAY);
        Span { start, end: start + DAY }
    })
}

/// `None` beyond the years that a calendar has.
fn in_calendar(time: i64, zone: &TimeZone, offset: i64) -> Option<Span> {
    let midnight = zone.to_datetime(Timestamp::from_millisecond(time).ok()?).start_of_day();
    let start_of = |day: i64| {
        let local = midnight.checked_add(SignedDuration::from_millis(day * DAY + offset)).ok()?;
        Some(zone.to_timestamp(local).ok()?.as_millisecond())
    };
    let (mut day, mut span) = (0, Span { start: start_of(0)?, end: start_of(1)? });
    while time < span.start {
        day -= 1;
        span = Span { start: start_of(day)?, end: span.start };
    }
    while time >= span.end {
        day += 1;
        span = Span { start: span.end, end: start_of(day + 1)? };
    }
    Some(span)
}
