//! The protocol, in both directions. The ignored tests need what `.ci/multilang` sets up.

mod apache_storm;
mod bolts;
mod checkpoints;
mod outages;
mod redaction;
mod served;
mod spouts;
mod support;
mod wire;
