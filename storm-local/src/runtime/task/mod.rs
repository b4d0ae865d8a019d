//! Gives tasks their turns.
//!
//! A task has two halves here. Its [`TaskShared`](shared::TaskShared), with its queue and stats, stays
//! in the [`Attempt`](attempt::Attempt), where others reach it. Its [`Runner`](runner::Runner), with
//! the user's spout or bolt, belongs to one [`Executor`](executor::Executor) at a time.

pub mod attempt;
pub mod barriers;
mod bolt;
mod drift;
pub mod error_log;
pub mod executor;
pub mod executor_handle;
pub mod handoff;
mod host;
mod idleness;
mod marker_relay;
pub mod preempt;
pub mod questions;
mod replay_pacer;
mod role;
pub mod runner;
mod save_record;
mod saving;
pub mod shared;
mod source_time;
mod spout;
pub mod stalls;
mod streak;
pub mod tasks;
mod watermarks;
