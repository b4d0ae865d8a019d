//! Windows, joins and a fluent chain of steps, on managed state and event time.

pub mod aggregate;
pub mod window;

pub use aggregate::Aggregate;
pub use window::{Firing, Window, WindowBolt, WindowSpec, Windowed};

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/windows.md")]
    struct Windows;
}
