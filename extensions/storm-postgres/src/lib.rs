//! A sink and a lookup bolt for PostgreSQL.
//!
//! [`Postgres`] says how to reach a database. [`PostgresSink`] inserts or upserts into one of its
//! tables, and [`PostgresLookup`] pairs tuples with the rows of a query.
//! `docs/connectors/postgres.md` is the manual.

mod connection;
mod database;
mod error;
mod literal;
mod lookup;
mod records;
mod shape;
mod sink;
mod sql;
mod types;

pub use database::Postgres;
pub use lookup::PostgresLookup;
pub use sink::PostgresSink;

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/connectors/postgres.md")]
struct Manual;
