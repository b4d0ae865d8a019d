//! The spout loop, over a reader that is written as a connector would be.

mod checkpoints;
mod commits;
mod properties;
mod retries;
mod sample;
mod threads;
mod time;
mod timed_log;
mod topic;
