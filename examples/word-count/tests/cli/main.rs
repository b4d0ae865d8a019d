//! Drives the real binary.

mod counts;
mod model;
mod refusals;
mod support;
#[cfg(unix)]
mod unix;
