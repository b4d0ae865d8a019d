//! The parameters that keep a component's state through crashes.

mod common;
mod list;
mod map;
mod position;
mod table;
mod value;

pub use crate::engine::state::sorted::Entries;
pub use common::{KeyedState, Managed};
pub use list::ListState;
pub use map::MapState;
pub use position::Position;
pub use table::SharedTable;
pub use value::State;

use crate::engine::state::schedule::Domain;
