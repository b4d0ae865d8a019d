//! Fraud alerts and merchants' totals that stay exact through crashes and outages.
//!
//! The topology is in [`topology`]. `servers/fraud` starts Kafka and PostgreSQL with some data, and
//! says what to try.

mod program;
mod rejects;
mod rules;
mod topology;
mod totals;
mod tuples;

fn main() -> std::process::ExitCode {
    program::run()
}
