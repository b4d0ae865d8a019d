use super::declaration::Tuple;
use crate::Timestamp;

/// A tuple that has an event time. `#[time]` on a field of a `#[tuple]` makes it one.
///
/// That field is a [`Timestamp`], a `SystemTime`, chrono's `DateTime`, jiff's `Timestamp` or
/// `ZonedDateTime`, or another timed tuple. In an enum, each variant marks one. For the end of a
/// period that leaves its end out, `#[time(exclusive)]` takes the millisecond before.
///
/// ```
/// # use storm_core::prelude::*;
/// # use storm_macros::tuple;
/// #[tuple]
/// struct Click { page: String, #[time] at: Timestamp }
///
/// let click = Click { page: "/".into(), at: Timestamp::from_millis(250) };
/// assert_eq!(click.event_time().millis(), 250);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no event time",
    label = "has no event time",
    note = "mark a field of the tuple with `#[time]`, and make that field a `Timestamp`, which reads \
            RFC 3339 text or milliseconds"
)]
pub trait Timed: Tuple {
    /// When it happened, rounded down to a millisecond.
    #[inline(always)]
    fn event_time(&self) -> Timestamp {
        Self::time_of(self).expect("a timed tuple has a `time_of`")
    }
}
