//! Managed state: typed in memory, encoded only where it has changed, and undone when a call fails.
//!
//! ```text
//! Scoped: one parameter of a bolt, with the current key
//! ├─ Keyed: its values       each Keyed has   a Table, which marks the entries that change
//! ├─ Keyed: its timers                        a Log, which turns those marks into parts
//! └─ Keyed: its expiries                      a journal of the current call's changes
//! ```

mod agenda;
mod bits;
pub mod coder;
pub mod content;
#[cfg(feature = "serde_json")]
mod dump;
mod estate;
mod grouping;
pub mod keyed;
pub mod list;
mod log;
pub mod map;
pub mod prefetch;
pub mod saver;
pub mod schedule;
pub mod scoped;
pub mod sorted;
mod table;
mod times;
pub mod whole;
