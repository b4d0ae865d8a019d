//! The 23 queries of Nexmark, a benchmark of an online auction house, on the fluent chain.
//!
//! A [`Load`] writes a file of events, and a [`Query`] makes a topology that reads it. The [`model`]
//! works out the same answers in plain loops.

mod catalog;
mod digest;
mod event;
mod file;
mod load;
pub mod model;
mod queries;
mod row;
mod source;

pub use catalog::{Output, Query};
pub use digest::{Digest, Digests};
pub use event::{Auction, Bid, Person};
pub use file::{Decode, EventFile};
pub use load::Load;
pub use row::{Column, Row};
