//! Windows as bolts, and the types that tell their kinds apart. Start from [`Window`].

pub(crate) mod bolt;
mod by_count;
mod by_time;
mod call;
mod days;
pub(crate) mod grid;
pub(crate) mod kinds;
pub(crate) mod panes;
pub(crate) mod plan;
mod results;
pub(crate) mod span;
mod spec;
mod totals;
mod windowed;

pub use bolt::WindowBolt;
pub use by_count::ByCount;
pub use by_time::{ByClock, ByEventTime};
pub use kinds::{Disjoint, Merging, Once, Repeated, Windowing, WindowsOf};
pub use spec::{Window, WindowSpec};
pub use windowed::{Firing, Windowed};
