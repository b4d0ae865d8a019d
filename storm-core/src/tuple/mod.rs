//! The `Tuple` trait, and the everyday types that have it.

#[macro_use]
mod items;

mod containers;
mod declaration;
mod field;
#[cfg(feature = "serde_json")]
mod json;
mod known;
mod scalars;
mod timed;
mod wrapper;

pub use declaration::{AnyTuple, Own, Tuple};
pub use field::{Field, FieldSpec};
pub use timed::Timed;
pub use wrapper::Serde;
