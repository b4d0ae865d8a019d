//! One measurement: a form of job, on some events.

use std::env;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use storm_bench_state::digest::Digest;
use storm_bench_state::events::{EventKey, Events, event_of};
use storm_core::prelude::*;
use storm_local::{Checkpoints, LocalCluster};

use crate::forms::{Form, Keyed};
use crate::keys::{Hot, Keys, Wide};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Job {
    /// One of the forms that are compiled for every type of key.
    Keyed(Keyed, Keys),
    Numbers(Form),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Case {
    pub job: Job,
    pub keys: u64,
    pub events: u64,
    pub uses_system_allocator: bool,
}

impl Case {
    /// Returns its seconds, and its peak memory in bytes.
    pub fn run_in_child(&self) -> Result<[f64; 2]> {
        let program = if self.uses_system_allocator { "system" } else { "mimalloc" };
        let mut child = Command::new(env::current_exe()?.with_file_name(program));
        child.args(["--case", &serde_json::to_string(self)?]).env("MIMALLOC_ALLOW_THP", "0");
        let output = child.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "a case's process ended with {}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Returns the seconds from the submit to the end of the run, with its last checkpoint.
    pub fn run(&self) -> Result<f64> {
        match self.job {
            Job::Keyed(form, Keys::Numbers) => {
                self.time::<u64>(1, |events, digest| form.topology(events, digest))
            }
            Job::Keyed(form, Keys::Hot) => {
                self.time::<Hot>(1, |events, digest| form.topology(events, digest))
            }
            Job::Keyed(form, Keys::Text) => {
                self.time::<String>(1, |events, digest| form.topology(events, digest))
            }
            Job::Keyed(form, Keys::Wide) => {
                self.time::<Wide>(1, |events, digest| form.topology(events, digest))
            }
            Job::Numbers(form) => {
                self.time(form.copies(), |events, digest| form.topology(events, digest))
            }
        }
    }

    /// Each event must count so many `copies` of its value towards its key.
    fn time<K: EventKey>(
        &self,
        copies: u64,
        build: impl Fn(Events<K>, Digest) -> Topology,
    ) -> Result<f64> {
        let (folder, digest, expected) =
            (tempfile::tempdir()?, Digest::default(), Digest::default());
        let topology = build(Events::new(self.keys, self.events), digest.clone());
        let config = match self.job {
            Job::Keyed(Keyed::HashMap, _) | Job::Numbers(Form::LargeInHashMap) => {
                Config::default().acking(false)
            }
            _ => Config::default().checkpoints(Checkpoints::folder(folder.path())),
        };
        let began = Instant::now();
        LocalCluster::new().submit("wide", config, topology)?.wait()?;
        let seconds = began.elapsed().as_secs_f64();

        let events = (0..self.events).map(|number| event_of::<K>(number, self.keys));
        expected.add(events.map(|event| (event.key.number(), copies * event.value)));
        ensure!(digest.get() == expected.get(), "the sums are wrong");
        Ok(seconds)
    }
}
