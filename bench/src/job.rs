//! One run of a Rust engine, in a process of its own so that its peak memory is its own.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::time::Instant;
use std::{env, io, thread};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use storm_bench_summary::peak_resident_bytes;

use crate::case::{Case, Shape};
use crate::corpus::Corpus;
use crate::engines;
use crate::sample::{Latency, Outcome};
use crate::tuning::Tuning;

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub case: Case,
    /// How many tuples the spouts emit in all.
    pub input: u64,
    pub tuning: Tuning,
    /// For one of several worker processes: the addresses of all, and its position.
    #[serde(default)]
    pub peers: Option<(Vec<String>, usize)>,
    /// The folder for checkpoints, which all the workers share.
    #[serde(default)]
    pub store: Option<PathBuf>,
}

impl Job {
    pub fn new(case: Case, tuning: Tuning) -> Self {
        Self { case, input: case.input(), tuning, peers: None, store: None }
    }

    pub fn run_in_child(&self) -> Result<Outcome> {
        let folder = self.case.workload.is_stateful().then(tempfile::tempdir).transpose()?;
        let store = folder.as_ref().map(|folder| folder.path());
        let run = |job: Self| {
            Self { store: store.map(PathBuf::from), ..job }
                .run_with(Command::new(env::current_exe()?))
        };
        let workers = self.case.workload.workers();
        if workers == 1 {
            return run(self.clone());
        }
        let listeners = (0..workers)
            .map(|_| TcpListener::bind("127.0.0.1:0"))
            .collect::<io::Result<Vec<_>>>()?;
        let addresses = listeners
            .into_iter()
            .map(|it| Ok(it.local_addr()?.to_string()))
            .collect::<Result<Vec<_>>>()?;
        thread::scope(|scope| {
            let part = |worker| Self { peers: Some((addresses.clone(), worker)), ..self.clone() };
            let children: Vec<_> =
                (0..workers).map(part).map(|job| scope.spawn(move || run(job))).collect();
            Outcome::merge(
                children.into_iter().map(|child| child.join().expect("it does not panic")),
            )
        })
    }

    /// Runs `launcher`, a command line that ends with this program, on this job.
    pub fn run_with(&self, mut launcher: Command) -> Result<Outcome> {
        // Ours runs as the word-count program does, without the huge pages that mimalloc would give
        // each of its threads. The peers get whichever setting is faster for them.
        let huge_pages = self.tuning.get("huge_pages").unwrap_or(&0);
        let output = launcher
            .env("MIMALLOC_ALLOW_THP", huge_pages.to_string())
            .args(["job", &serde_json::to_string(self)?])
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| {
                format!("cannot start {:?}; is it installed?", launcher.get_program())
            })?;
        ensure!(output.status.success(), "the engine's process ended with {}", output.status);
        serde_json::from_slice(&output.stdout).context("the engine's process printed no outcome")
    }

    /// The child's side: runs the engine and prints the outcome.
    pub fn run_here(&self) -> Result<()> {
        let corpus = match self.case.workload.shape() {
            Shape::WordCount => Corpus::load()?,
            Shape::Pipeline | Shape::FanOut | Shape::Keyed => Corpus::from_text(""),
        };
        let start = Instant::now();
        let harvest = engines::run(self, corpus)?;
        // As with Storm, the time that workers take to find each other is left out.
        let seconds =
            harvest.began.filter(|_| self.peers.is_some()).unwrap_or(start).elapsed().as_secs_f64();
        let peak_bytes =
            peak_resident_bytes(process::id())?.saturating_sub(corpus.bytes_in_memory());

        let outcome = Outcome {
            seconds,
            peak_bytes,
            answer: harvest.answer(),
            acked: harvest.acked,
            latency: Latency::of(harvest.latency_nanos),
        };
        Ok(serde_json::to_writer(io::stdout().lock(), &outcome)?)
    }
}
