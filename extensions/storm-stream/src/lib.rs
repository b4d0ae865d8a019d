//! Windows, joins and a fluent chain of steps, on managed state and event time.
//!
//! A [`Flow`] builds an ordinary topology from closures, spouts and bolts. This counts words:
//!
//! ```
//! # use storm_core::prelude::*;
//! # use storm_local::{LocalCluster, Reliable};
//! # use storm_stream::Flow;
//! let flow = Flow::new();
//! flow.source("lines", Reliable::iter(["to be or not to be".to_owned()]))
//!     .expand(|line, out| line.split_whitespace().for_each(|word| out.emit(CompactString::from(word))))
//!     .key_by(Clone::clone).at_end().count("counts").print();
//! LocalCluster::new().submit("words", Config::default(), flow.build())?.wait()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Start from | For |
//! |---|---|
//! | [`Flow`], [`Stream`], [`Keyed`] | The chain |
//! | [`Window`] | Windows and their aggregates |
//! | [`Join`], [`Dedup`] | Joins and deduplication |
//!
//! Windows and joins are plain bolts, so they work in `topology!` too.

pub mod aggregate;
mod dedup;
mod flow;
pub mod join;
pub mod window;

pub use aggregate::Aggregate;
pub use dedup::{Dedup, DedupByArrival, DedupByTime};
pub use flow::{
    AtEnd, CombinedWindows, Emitter, Flow, Keyed, KeyedDedup, KeyedJoin, Node, Partial, Stream,
    Windows,
};
pub use join::{Enriched, Join, Joined, Offset, Side};
pub use window::{Firing, Window, WindowBolt, WindowSpec, Windowed};

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/chain.md")]
    struct Chain;
    #[doc = include_str!("../../../docs/windows.md")]
    struct Windows;
    #[doc = include_str!("../../../docs/joins.md")]
    struct Joins;
}
