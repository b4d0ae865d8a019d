//! The next release of `fraud`, to try an upgrade with. It differs only in [`totals`], whose state has
//! a new field.
//!
//! Run its `check` while `fraud` runs. Then stop that, and start this on the same `--state`.

#[path = "../../program.rs"]
mod program;
#[path = "../../rejects.rs"]
mod rejects;
#[path = "../../rules.rs"]
mod rules;
#[path = "../../topology.rs"]
mod topology;
mod totals;
#[path = "../../tuples.rs"]
mod tuples;

fn main() -> std::process::ExitCode {
    program::run()
}
