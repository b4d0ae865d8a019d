//! `cargo run --example tracing-hook`
//!
//! A hook logs the life of each tuple, with no change to the components. A `#[redact]` field stays
//! out of the log. `Config::debug(true)` is a ready-made hook of this kind.

use storm_core::hook::{BoltInfo, EmitInfo, SpoutInfo};
use storm_core::prelude::*;
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology, tuple};
use tracing::{info, warn};

/// Each task gets a clone of its own.
#[derive(Clone, Default)]
struct Trace {
    component: String,
}

impl TaskHook for Trace {
    fn prepare(&mut self, ctx: &Context) {
        self.component = ctx.component().to_owned();
    }

    fn emit(&mut self, emit: &EmitInfo<'_>) {
        info!(to = ?emit.targets, "{} emitted {:?}", self.component, emit.tuple);
    }

    fn bolt_ack(&mut self, input: &BoltInfo<'_>) {
        info!(after = ?input.latency, "{} acked {:?}", self.component, input.tuple);
    }

    fn bolt_fail(&mut self, input: &BoltInfo<'_>, why: &Failure) {
        if let Some(account) = input.tuple.named("account") {
            warn!("account {account:?} failed {why}");
        }
    }

    fn spout_ack(&mut self, tree: &SpoutInfo<'_>) {
        info!(after = ?tree.latency, "{} completed a tree", self.component);
    }
}

#[tuple]
struct Login {
    account: u32,
    #[redact]
    password: String,
}

#[derive(Clone)]
struct Check;

#[bolt]
impl Check {
    fn execute(&mut self, login: Login) -> Result<(), Fault> {
        if login.password.len() < 8 { Err(Fault::permanent("short password")) } else { Ok(()) }
    }
}

fn run() -> anyhow::Result<()> {
    let logins = [(1, "cumulonimbus"), (2, "drizzle")]
        .map(|(account, password)| Login { account, password: password.into() });
    let topology = topology! {
        spout logins = Reliable::iter(logins);
        bolt check = Check;

        logins => check by shuffle;
        logins.dead_letters => _;
    };
    let config = Config::default().task_hook(Trace::default());
    LocalCluster::new().submit("tracing-hook", config, topology)?.wait()?;
    Ok(())
}

fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_target(false).init();
    run()
}

#[test]
fn the_log_has_each_event_and_no_password() {
    let file = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_writer(file.reopen().unwrap()).init();
    run().unwrap();

    let log = std::fs::read_to_string(file).unwrap();
    for event in [
        "logins emitted Login { account: 1, password: <redacted> }",
        "check acked Login { account: 1,",
        "account 2 failed in bolt `check`: short password",
        "logins completed a tree",
    ] {
        assert!(log.contains(event), "no `{event}` in:\n{log}");
    }
    assert!(!log.contains("cumulonimbus") && !log.contains("drizzle"), "{log}");
}
