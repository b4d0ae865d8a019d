//! What the compiler knows of a window.

use storm_core::{Timed, Tuple};

use super::by_count::ByCount;
use super::by_time::{ByClock, ByEventTime};
use super::call::Measure;
use super::plan::Plan;
use super::windowed::Firing;

/// Each window has one accumulator of its own, so a fold needs no merge.
#[derive(Clone, Debug)]
pub enum Disjoint {}

/// Windows are merged from parts, as sliding windows and sessions are.
#[derive(Clone, Debug)]
pub enum Merging {}

/// Each window gives one result.
#[derive(Clone, Debug)]
pub enum Once {}

/// A window may give several results, so each value is a [`Firing`].
#[derive(Clone, Debug)]
pub enum Repeated {}

pub trait Results: Clone + Send + 'static {
    type Value<V: Tuple>: Tuple;

    fn value<V: Tuple>(firing: Firing<V>) -> Self::Value<V>;
}

impl Results for Once {
    type Value<V: Tuple> = V;

    fn value<V: Tuple>(firing: Firing<V>) -> V {
        firing.into_inner()
    }
}

impl Results for Repeated {
    type Value<V: Tuple> = Firing<V>;

    fn value<V: Tuple>(firing: Firing<V>) -> Firing<V> {
        firing
    }
}

/// A measure that is a time.
pub trait Time: Measure {}

impl Time for ByEventTime {}

impl Time for ByClock {}

/// A measure that `T` tuples have.
pub trait Measures<T>: Measure {}

impl<T: Timed> Measures<T> for ByEventTime {}

impl<T> Measures<T> for ByClock {}

impl<T> Measures<T> for ByCount {}

/// Seals [`Windowing`].
pub trait Planned {
    type Measure: Measure;

    fn plan(&self) -> &Plan;
}

/// Any [`WindowSpec`](crate::WindowSpec).
pub trait Windowing: Planned + Clone + Send + 'static {
    /// The `value` of a result: `V` itself, or a [`Firing`] of it.
    type Value<V: Tuple>: Tuple;

    /// Makes that.
    fn value<V: Tuple>(firing: Firing<V>) -> Self::Value<V>;
}

/// One that suits `T` tuples: they have an event time, or it needs none.
#[diagnostic::on_unimplemented(
    message = "`{T}` has no event time, which this window goes by",
    label = "needs tuples with a time",
    note = "mark a `Timestamp` field of the tuple with `#[time]`, or make the window go `.by_clock()`"
)]
pub trait WindowsOf<T>: Windowing {}
