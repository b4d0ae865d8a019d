//! CSV as spreadsheets save it: [`Rows`] finds the rows and the header, and [`parse`] makes a tuple
//! of one.
//!
//! The `csv` crate is not used, for three reasons. It reads on past a stray quote, which merges rows
//! unseen. It cannot be fed the pieces of a growing file and say where each row began, once the text
//! is decoded. And its deserializer knows no `TRUE`, no decimal comma and, mostly, no column names.

mod cells;
mod header;
mod record;
mod rows;
mod value;

pub use header::{Header, Wanted};
pub use record::parse;
pub use rows::{Row, Rows};
