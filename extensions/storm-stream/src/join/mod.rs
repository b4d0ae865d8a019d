//! Joins as bolts. Start from [`Join`].

mod held;
mod interval;
mod joined;
mod kind;
mod offset;
mod start;
mod table;
mod unbounded;
mod window;

pub(crate) use held::time_of;
pub use interval::IntervalJoin;
pub use joined::{Enriched, Joined, Side};
pub use kind::{Optional, Presence, Required};
pub use offset::Offset;
pub use start::Join;
pub use table::TableJoin;
pub use unbounded::UnboundedJoin;
pub use window::{Groups, Pairs, Shape, WindowJoin};
