//! Joins, co-groups and deduplication.

#[path = "../support/mod.rs"]
mod support;
