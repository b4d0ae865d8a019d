//! A PostgreSQL sink, which writes tuples in batches and acks them after the commit.
//!
//! [`Postgres`] says how to reach a database, and [`PostgresSink`] inserts or upserts into one of
//! its tables. `docs/connectors/postgres.md` is the manual.

mod database;
mod faults;
mod row;
mod sink;
mod table;
mod writer;

pub use database::Postgres;
pub use sink::PostgresSink;

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/connectors/postgres.md")]
struct Manual;
