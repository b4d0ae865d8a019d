//! An engine's process, which takes plans and gives replies for as long as this value lives.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde::Serialize;
use storm_bench_summary::peak_resident_bytes;

use crate::paths;
use crate::plan::{Plan, Reply};

const FLINK_LOG: &str = "flink.log";

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub enum Engine {
    Ours,
    Timely,
    Flink(Heap),
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub enum Heap {
    /// Room to spare, on huge pages.
    Ample,
    /// The same, paged in at the start so that no timed run pays for that.
    AmpleAndTouched,
    Megabytes(u64),
}

impl Heap {
    fn options(self) -> String {
        match self {
            Self::Ample => "-Xms4g -Xmx4g -Xmn2g -XX:+UseTransparentHugePages".to_owned(),
            Self::AmpleAndTouched => Self::Ample.options() + " -XX:+AlwaysPreTouch",
            Self::Megabytes(size) => format!("-Xms{size}m -Xmx{size}m"),
        }
    }
}

impl Engine {
    fn command(self) -> Result<Command> {
        let mut command;
        match self {
            Self::Ours => {
                command = Command::new(env::current_exe()?);
                command.args(["--serve", "ours"]).env("MIMALLOC_ALLOW_THP", "0");
            }
            Self::Timely => {
                command = Command::new(env::current_exe()?);
                command.args(["--serve", "timely"]);
            }
            Self::Flink(heap) => {
                command = Command::new(paths::source("java/start"));
                command.stderr(File::create(paths::generated(FLINK_LOG))?);
                command.args(heap.options().split(' '));
            }
        }
        Ok(command)
    }
}

pub fn build_flink_jobs() -> Result<()> {
    let maven = Command::new("mvn")
        .args(["--quiet", "--batch-mode", "package"])
        .current_dir(paths::source("java"))
        .output()
        .context("cannot run mvn; install Maven and a JDK (17 or later), or pass --no-flink")?;
    let said = String::from_utf8_lossy(&maven.stdout);
    ensure!(maven.status.success(), "Maven could not build the Flink jobs:\n{said}");
    Ok(fs::create_dir_all(paths::generated(""))?)
}

pub struct Process {
    pub engine: Engine,
    /// How long to wait for a reply.
    pub patience: Duration,
    child: Child,
    replies: Receiver<io::Result<String>>,
}

/// The process ended or took too long, as opposed to giving a wrong answer.
#[derive(Debug)]
pub struct Silence;

impl std::fmt::Display for Silence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "no reply; Flink's errors are in {}", paths::generated(FLINK_LOG).display())
    }
}

impl Process {
    pub fn start(engine: Engine) -> Result<Self> {
        let child = engine.command()?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start {engine:?}"))?;
        let lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || lines.into_iter().try_for_each(|line| sender.send(line)));
        Ok(Self { engine, patience: Duration::from_secs(300), child, replies })
    }

    pub fn send(&mut self, plan: &Plan) -> Result<()> {
        let plans = self.child.stdin.as_mut().expect("it is piped");
        writeln!(plans, "{}", serde_json::to_string(plan)?).context(Silence)
    }

    pub fn receive(&mut self) -> Result<Reply> {
        let line = self.next_line().context(Silence)?;
        serde_json::from_str(&line).with_context(|| format!("{:?} said {line}", self.engine))
    }

    fn next_line(&mut self) -> Result<String> {
        let Self { engine, patience, .. } = *self;
        match self.replies.recv_timeout(patience) {
            Ok(line) => Ok(line?),
            Err(RecvTimeoutError::Timeout) => bail!("{engine:?} took over {patience:.1?}"),
            Err(RecvTimeoutError::Disconnected) => {
                bail!("{engine:?} ended: {}", self.child.wait()?)
            }
        }
    }

    pub fn peak_bytes(&self) -> Result<u64> {
        peak_resident_bytes(self.child.id())
    }

    /// A frozen JVM stays warm, and takes no CPU from the others' turns.
    pub fn set_frozen(&self, is_frozen: bool) -> Result<()> {
        let signal = if is_frozen { Signal::STOP } else { Signal::CONT };
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }
}

impl Drop for Process {
    /// This is a `kill -9`.
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
