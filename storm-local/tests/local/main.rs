//! The runtime's promises, a module each. Tests that involve time run on the virtual clock; those
//! on real threads wait for conditions, never for time.

mod acking;
mod async_start;
mod asynchronous;
mod backpressure;
mod batched;
mod classic;
mod cluster;
mod cycles;
mod ending;
mod errors;
mod groupings;
mod harnesses;
mod hooks;
mod isolation;
mod large_tuples;
mod metrics;
mod order;
mod panics;
mod random_graphs;
mod reader;
mod reliable;
mod reliable_memory;
mod replays;
mod sharing;
mod sink;
mod splitting;
mod state;
mod steering;
mod stores;
mod structure;
mod support;
mod ticks;
mod timeouts;
mod wakes;
mod worker;
