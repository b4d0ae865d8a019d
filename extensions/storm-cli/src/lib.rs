//! A command line for a topology's program: `run`, `submit`, `worker`, `check` and `graph`.
//!
//! [`App::run`] parses it beside the program's own arguments, and layers settings from a
//! `storm.yaml`, the environment and flags over the program's [`Config`](storm_core::Config).

mod app;
mod arguments;
mod commands;
mod diagram;
mod error;
mod settings;
mod signals;
mod state;

pub use app::App;

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/command-line.md")]
struct Manual;
