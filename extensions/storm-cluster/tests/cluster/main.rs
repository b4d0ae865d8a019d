//! Workers in one process: simulated, and over real TLS on loopback. Those that need processes of
//! their own are in `examples/cluster`.

mod across_workers;
mod faults;
mod lost_tuples;
mod nimbus;
mod peer_list;
mod state;
mod support;
