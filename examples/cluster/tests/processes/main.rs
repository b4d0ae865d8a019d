//! Workers as real processes: from a peer list, and on Apache Storm. `.ci/cluster` runs them all.

#![cfg(target_os = "linux")]

mod on_storm;
mod peers;
mod support;
