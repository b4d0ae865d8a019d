//! Windows, through their bolts.

#[path = "../support/mod.rs"]
mod support;
mod wiring;
