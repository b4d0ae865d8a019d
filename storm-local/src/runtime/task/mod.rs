//! Gives tasks their turns.

pub mod bolt;
pub mod error_log;
pub mod executor;
pub mod host;
pub mod preempt;
pub mod runner;
pub mod shared;
pub mod spout;
pub mod streak;
