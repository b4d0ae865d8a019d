//! The UI through its public API. `.ci/ui` also runs the tests that need Chromium or Prometheus.

mod actions;
mod browser;
mod figures;
mod findings;
mod processes;
mod prometheus;
mod safety;
mod sample;
mod support;
mod workers;
