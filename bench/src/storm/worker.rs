//! A Storm topology's workers. They are frozen between turns, so they stay warm and take no CPU.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::net::sockopt::socket_peercred;
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::json;
use storm_bench_summary::peak_resident_bytes;

use super::cluster::{Cluster, trouble};
use crate::answer::Answer;
use crate::job::Job;
use crate::sample::{Latency, Outcome};

/// On two cores the JIT compiler competes with the executors; rates level off within this time.
/// Two workers have twice the code to compile, and half the CPU each.
const WARM_UP: Duration = Duration::from_secs(10);
const TURN_LIMIT: Duration = Duration::from_secs(120);

pub struct Worker<'cluster> {
    cluster: &'cluster Cluster,
    topology: String,
    job: Job,
    processes: Vec<(Pid, BufReader<UnixStream>)>,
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
        let (topology, links) = cluster.submit(&job)?;
        let mut worker = Self { cluster, topology, job, processes: Vec::new() };
        for link in links {
            link.set_read_timeout(Some(TURN_LIMIT))?;
            // The kernel translates this id out of the cluster's PID namespace.
            worker.processes.push((socket_peercred(&link)?.pid, BufReader::new(link)));
        }
        worker.warm_up()?;
        worker.signal(Signal::STOP)?;
        Ok(worker)
    }

    pub fn measure(&mut self) -> Result<Outcome> {
        let pace = self.job.case.workload.pace();
        self.signal(Signal::CONT)?;
        // An untimed stretch lets overdue timers fire and refills the caches.
        self.turn(self.job.input / 10, pace)?;
        let replies = self.turn(self.job.input, pace)?;
        self.signal(Signal::STOP)?;

        Outcome::merge(replies.into_iter().zip(&self.processes).map(|(reply, (process, _))| {
            let peak_bytes = peak_resident_bytes(process.as_raw_pid().unsigned_abs())?;
            Ok(Outcome {
                seconds: reply.seconds,
                answer: reply.answer,
                acked: reply.acked,
                latency: Latency::of(reply.latencies),
                peak_bytes: peak_bytes.saturating_sub(reply.corpus_bytes),
            })
        }))
    }

    fn warm_up(&mut self) -> Result<()> {
        // This returns once the executors are up, which is when the warm-up's time should start.
        self.turn(1, None)?;
        let start = Instant::now();
        while start.elapsed() < WARM_UP * self.processes.len().pow(2) as u32 {
            // A slow pace alone would leave the code cold, and full speed alone the waiting paths.
            self.turn(self.job.input / 2, None)?;
            if let pace @ Some(_) = self.job.case.workload.pace() {
                self.turn(self.job.input / 4, pace)?;
            }
        }
        Ok(())
    }

    /// Every worker gets ready, then each runs until its part is done, and then each reports.
    fn turn(&mut self, input: u64, pace: Option<u64>) -> Result<Vec<Reply>> {
        let deliveries = self.job.case.workload.deliveries(input);
        let request =
            json!({ "input": input, "deliveries": deliveries, "rate": pace.unwrap_or(0) });
        let mut exchange = || {
            self.tell_all(&request.to_string())?;
            self.tell_all("run")?;
            self.tell_all("report")?
                .iter()
                .map(|reply| anyhow::Ok(serde_json::from_str(reply)?))
                .collect::<Result<_>>()
        };
        exchange().with_context(|| trouble("Storm's worker did not finish its turn"))
    }

    fn tell_all(&mut self, line: &str) -> Result<Vec<String>> {
        self.processes.iter_mut().try_for_each(|(_, link)| writeln!(link.get_mut(), "{line}"))?;
        let replies =
            self.processes.iter_mut().map(|(_, link)| link.lines().next().context("it has ended"));
        replies.map(|reply| Ok(reply??)).collect()
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        let signalled =
            self.processes.iter().try_for_each(|&(process, _)| kill_process(process, signal));
        signalled.with_context(|| trouble("Storm's worker is gone"))
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        // This fails only when the cluster has ended, and the worker with it.
        let _ = self.cluster.kill(&self.topology);
    }
}
