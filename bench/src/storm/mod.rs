//! Apache Storm as a peer: real daemons, and a warm worker for each case. The Java is in `storm/`.

mod cluster;
mod worker;

pub use cluster::Cluster;
pub use worker::Worker;
