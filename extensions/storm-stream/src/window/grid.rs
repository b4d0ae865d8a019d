//! Where windows lie, if that does not depend on the tuples.
//!
//! Every start and end of a window cuts time into *panes*. So a window is a row of whole panes, and
//! a slide has at most two of them, whatever the size.

use jiff::tz::TimeZone;

use super::days::{DAY, day_of};
pub use super::span::Span;

/// The greatest size, slide or gap. With the limit on times, it keeps every sum here from overflowing.
pub const LONGEST: i64 = 1 << 58;
const FURTHEST: i64 = 1 << 62;

/// Whether windows reach this time, which they do for over 100 million years either way.
#[inline]
pub fn is_in_range(time: i64) -> bool {
    (-FURTHEST..=FURTHEST).contains(&time)
}

/// A watermark may be any number. Past every window, one is as good as another.
fn clamped(time: i64) -> i64 {
    time.clamp(-FURTHEST - 4 * LONGEST, FURTHEST + 4 * LONGEST)
}

#[derive(Clone, Debug)]
pub struct Grid {
    pub size: i64,
    pub slide: i64,
    /// Less than the slide.
    pub offset: i64,
    /// For calendar days.
    pub zone: Option<TimeZone>,
}

impl Grid {
    pub fn regular(size: i64, slide: i64) -> Self {
        Self { size, slide, offset: 0, zone: None }
    }

    pub fn days(zone: TimeZone) -> Self {
        Self { zone: Some(zone), ..Self::regular(DAY, DAY) }
    }

    /// The last window that starts at or before `time`.
    #[inline]
    pub fn last_starting_by(&self, time: i64) -> Span {
        let time = clamped(time);
        match &self.zone {
            Some(zone) => day_of(time, zone, self.offset),
            None => self.aligned(time, self.slide, self.size),
        }
    }

    /// The first window whose end is after `time`.
    #[inline]
    pub fn first_ending_after(&self, time: i64) -> Span {
        self.last_starting_by(clamped(time) - self.size + self.slide)
    }

    /// Whether no two windows overlap. Each is then one pane.
    #[inline]
    pub fn is_disjoint(&self) -> bool {
        self.size <= self.slide
    }

    /// Whether `time` is in a window, and not in a gap between two.
    #[inline]
    pub fn covers(&self, time: i64) -> bool {
        self.slide <= self.size || self.last_starting_by(time).contains(time)
    }

    /// The pane that `time` is in. A gap is one too.
    #[inline]
    pub fn pane_of(&self, time: i64) -> Span {
        let last = self.last_starting_by(time);
        if self.size == self.slide {
            return last;
        }
        let next_end = self.first_ending_after(time).end;
        Span {
            start: last.start.max(next_end - self.slide),
            end: next_end.min(last.start + self.slide),
        }
    }

    /// The span of `length` from the last multiple of `step`, plus the offset, at or before `time`.
    #[inline]
    pub fn aligned(&self, time: i64, step: i64, length: i64) -> Span {
        let start = time - (time - self.offset).rem_euclid(step);
        Span { start, end: start + length }
    }
}
