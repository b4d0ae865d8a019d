//! Drives the real binary.

mod counts;
mod model;
mod refusals;
mod state;
mod support;
#[cfg(unix)]
mod unix;
