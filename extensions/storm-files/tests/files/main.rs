//! The spouts and the sink, on real files. Tests that involve time run on the virtual clock.

mod checkpoints;
mod compressed;
mod event_time;
mod event_time_live;
mod folders;
mod following;
mod histories;
mod logrotate;
mod reading;
mod resuming;
mod rotation;
mod sink;
mod sink_csv;
mod sink_exactly_once;
mod sink_rolling;
mod spreadsheets;
mod support;
mod timed;
