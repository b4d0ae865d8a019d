//! Storm's daemons, run by the `storm/cluster` script for as long as this value lives.

use std::cell::{Cell, RefCell};
use std::io::{ErrorKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::corpus::Corpus;
use crate::job::Job;
use crate::paths;

/// Covers the start of the daemons too, on a busy machine.
const WORKER_START_LIMIT: Duration = Duration::from_secs(180);

pub struct Cluster {
    script: RefCell<Child>,
    submitted: Cell<u32>,
    /// Apart from the state folder, because a socket's path must be short.
    sockets: TempDir,
}

impl Cluster {
    pub fn start() -> Result<Self> {
        build_topologies()?;
        let state = state_folder();
        if state.exists() {
            fs::remove_dir_all(&state)
                .with_context(|| format!("cannot empty {}", state.display()))?;
        }
        fs::create_dir_all(&state)?;
        let script = Command::new(paths::source("storm/cluster"))
            .arg(state)
            .stdin(Stdio::piped())
            .spawn()
            .context("cannot run storm/cluster")?;
        Ok(Self { script: RefCell::new(script), submitted: Cell::new(0), sockets: TempDir::new()? })
    }

    /// Submits the job's topology, and returns its name and a connection to each worker.
    pub(super) fn submit(&self, job: &Job) -> Result<(String, Vec<UnixStream>)> {
        let name = format!("topology-{}", self.submitted.replace(self.submitted.get() + 1));
        let socket = self.sockets.path().join(&name);
        let listener = UnixListener::bind(&socket)?;
        let plan = json!({
            "shape": job.case.workload.shape(),
            "acked": job.case.is_acked(),
            "tasks": job.case.workload.tasks_per_stage(),
            "workers": job.case.workload.workers(),
            "tuning": job.tuning,
            "corpus": Corpus::path(),
            "socket": socket,
        });
        self.order(&json!({ "name": name, "plan": plan }))?;
        let links = (0..job.case.workload.workers()).map(|_| self.await_worker(&listener));
        Ok((name, links.collect::<Result<_>>()?))
    }

    pub(super) fn kill(&self, name: &str) -> Result<()> {
        self.order(&json!({ "name": name }))
    }

    fn order(&self, order: &Value) -> Result<()> {
        let mut script = self.script.borrow_mut();
        let orders = script.stdin.as_mut().expect("the script's input is piped");
        writeln!(orders, "{order}").with_context(|| trouble("Storm's cluster has ended"))
    }

    fn await_worker(&self, listener: &UnixListener) -> Result<UnixStream> {
        listener.set_nonblocking(true)?;
        let deadline = Instant::now() + WORKER_START_LIMIT;
        while Instant::now() < deadline {
            match listener.accept() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                accepted => return Ok(accepted?.0),
            }
            let ended = self.script.borrow_mut().try_wait()?;
            ensure!(ended.is_none(), trouble("Storm's cluster has ended"));
            thread::sleep(Duration::from_millis(100));
        }
        bail!(trouble("Storm started no worker"))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the script's input first, which is its signal to end.
        let _ = self.script.get_mut().wait();
    }
}

/// Adds the remedy to an account of what went wrong.
pub(super) fn trouble(what: &str) -> String {
    format!("{what}; see the logs in {}, or pass --no-storm", state_folder().display())
}

fn state_folder() -> PathBuf {
    paths::generated("storm-state")
}

fn build_topologies() -> Result<()> {
    let maven = Command::new("mvn")
        .args(["--quiet", "--batch-mode", "package"])
        .current_dir(paths::source("storm"))
        .output()
        .context("cannot run mvn; install Maven and a JDK (17 or later), or pass --no-storm")?;
    ensure!(
        maven.status.success(),
        "Maven could not build the Storm topologies:\n{}",
        String::from_utf8_lossy(&maven.stdout)
    );
    Ok(())
}
