//! What a window makes of its tuples. The methods of a [`WindowSpec`](crate::WindowSpec) build these.

mod contract;
mod extremes;
mod fold;
mod growing;
pub(crate) mod order;
mod simple;
mod sum;
mod ties;

pub use contract::Aggregate;
pub use extremes::{Max, MaxByKey, Min, MinByKey, Top};
pub use fold::{Fold, Merge, Reduce};
pub use simple::{Collect, Count};
pub use sum::{Number, Sum};
pub use ties::{MaxSetByKey, MinSetByKey};
