//! The spout and the sink. Each ignored test starts a Redis of its own, with `servers/redis`.
#![cfg(unix)]

mod checkpoints;
mod connecting;
mod sink;
mod spout;
mod support;
mod tls;
mod trimming;
