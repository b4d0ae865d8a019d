//! The spouts and the sink, on real files. Tests that involve time run on the virtual clock.

mod following;
mod reading;
mod resuming;
mod sink;
mod sink_csv;
mod sink_rolling;
mod support;
