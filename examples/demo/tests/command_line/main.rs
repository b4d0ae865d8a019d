//! `storm-cli`, through the real processes of two programs that use it.

mod demo;
mod files;
mod graph;
mod lost_workers;
mod running;
mod settings;
mod state;
mod submitting;
mod support;
