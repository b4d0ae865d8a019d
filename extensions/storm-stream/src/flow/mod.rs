//! The fluent chain.
//!
//! A [`Stream`] is either a *wire*, which leaves a component, or a *port* inside a fused bolt. The first
//! step on a wire opens such a bolt, later steps join it, and whatever needs a wire gives it an output.
//!
//! ```text
//! source ══wire══▶ [ filter ─port─▶ map ─port─▶ combine ] ══wire══▶ count
//! ```

mod aggregates;
mod combine;
mod combined_window;
mod fused;
mod futures;
mod join;
mod keyed;
mod merged;
mod node;
mod plan;
mod process;
mod route;
mod routing;
mod running;
mod step;
mod steps;
mod stream;
mod window;
mod wire;

pub use combined_window::{CombinedWindows, Partial};
pub use join::{KeyedDedup, KeyedJoin};
pub use keyed::Keyed;
pub use node::Node;
pub use plan::Flow;
pub use running::AtEnd;
pub use step::Emitter;
pub use stream::Stream;
pub use window::Windows;
