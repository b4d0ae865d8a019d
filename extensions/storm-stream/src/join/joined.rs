//! What joins emit.

use storm_core::Timestamp;
use storm_macros::tuple;

/// Two tuples that have met. In an outer join, a side that may be missing is an `Option`.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Joined<K, L, R> {
    /// The key of the edges into the join.
    pub key: K,
    /// The tuple from the input `left`.
    pub left: L,
    /// The tuple from the input `right`.
    pub right: R,
    /// The later of their times, or the last millisecond of their window.
    #[time]
    pub at: Timestamp,
}

/// A tuple with its row of a table. It has the tuple's event time, if there is one.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Enriched<L, R> {
    /// The tuple.
    #[time]
    pub left: L,
    /// The row, which is an `Option` in a left join.
    pub right: R,
}

/// A tuple from either input of a join, as its stream `late` has them.
#[tuple]
#[derive(PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Side<L, R> {
    /// From `left`.
    Left(#[time] L),
    /// From `right`.
    Right(#[time] R),
}
