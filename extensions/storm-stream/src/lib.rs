//! Windows, joins and a fluent chain of steps, on managed state and event time.

pub mod aggregate;
mod dedup;
pub mod join;
pub mod window;

pub use aggregate::Aggregate;
pub use dedup::{Dedup, DedupByArrival, DedupByTime};
pub use join::{Enriched, Join, Joined, Offset, Side};
pub use window::{Firing, Window, WindowBolt, WindowSpec, Windowed};

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/windows.md")]
    struct Windows;
}
