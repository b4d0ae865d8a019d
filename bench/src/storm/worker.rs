//! One Storm worker. It is frozen between its turns, so it stays warm and takes no CPU from others.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::net::sockopt::socket_peercred;
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::json;

use super::cluster::{Cluster, trouble};
use crate::answer::Answer;
use crate::job::Job;
use crate::sample::{Latency, Outcome, peak_resident_bytes};

/// On two cores the JIT compiler competes with the executors; rates level off within this time.
const WARM_UP: Duration = Duration::from_secs(10);
const TURN_LIMIT: Duration = Duration::from_secs(120);

pub struct Worker<'cluster> {
    cluster: &'cluster Cluster,
    topology: String,
    job: Job,
    link: BufReader<UnixStream>,
    process: Pid,
}

/// The twin of `Turn.Reply` in the Java.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    seconds: f64,
    answer: Answer,
    acked: u64,
    latencies: Vec<u64>,
    corpus_bytes: u64,
}

impl<'cluster> Worker<'cluster> {
    /// Returns once the worker is warm and frozen.
    pub fn start(cluster: &'cluster Cluster, job: Job) -> Result<Self> {
        let (topology, link) = cluster.submit(&job)?;
        link.set_read_timeout(Some(TURN_LIMIT))?;
        // The kernel translates this id out of the cluster's PID namespace.
        let process = socket_peercred(&link)?.pid;
        let mut worker = Self { cluster, topology, job, link: BufReader::new(link), process };
        worker.warm_up()?;
        worker.signal(Signal::STOP)?;
        Ok(worker)
    }

    pub fn measure(&mut self) -> Result<Outcome> {
        let pace = self.job.case.workload.pace();
        self.signal(Signal::CONT)?;
        // An untimed stretch lets overdue timers fire and refills the caches.
        self.turn(self.job.input / 10, pace)?;
        let reply = self.turn(self.job.input, pace)?;
        self.signal(Signal::STOP)?;

        let peak_bytes = peak_resident_bytes(self.process.as_raw_pid().unsigned_abs())?;
        Ok(Outcome {
            seconds: reply.seconds,
            answer: reply.answer,
            acked: reply.acked,
            latency: Latency::of(reply.latencies),
            peak_bytes: peak_bytes.saturating_sub(reply.corpus_bytes),
        })
    }

    fn warm_up(&mut self) -> Result<()> {
        // This returns once the executors are up, which is when the warm-up's time should start.
        self.turn(1, None)?;
        let start = Instant::now();
        while start.elapsed() < WARM_UP {
            // A slow pace alone would leave the code cold, and full speed alone the waiting paths.
            self.turn(self.job.input / 2, None)?;
            if let pace @ Some(_) = self.job.case.workload.pace() {
                self.turn(self.job.input / 4, pace)?;
            }
        }
        Ok(())
    }

    fn turn(&mut self, input: u64, pace: Option<u64>) -> Result<Reply> {
        let deliveries = self.job.case.workload.deliveries(input);
        let request =
            json!({ "input": input, "deliveries": deliveries, "rate": pace.unwrap_or(0) });
        let mut exchange = || {
            writeln!(self.link.get_mut(), "{request}")?;
            let mut reply = String::new();
            self.link.read_line(&mut reply)?;
            anyhow::Ok(serde_json::from_str(&reply)?)
        };
        exchange().with_context(|| trouble("Storm's worker did not finish its turn"))
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        kill_process(self.process, signal).with_context(|| trouble("Storm's worker is gone"))
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        // This fails only when the cluster has ended, and the worker with it.
        let _ = self.cluster.kill(&self.topology);
    }
}
