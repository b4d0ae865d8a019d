//! A worker's view of its topology at Nimbus.

use std::thread;
use std::time::{Duration, Instant};

use super::channel::Conf;
use crate::ClusterError;
use crate::nimbus::Nimbus;
use crate::nimbus::notes::{Notes, RunState};

/// Storm does not tell a topology of a rebalance of ours, or of a kill while it is inactive.
pub const POLL: Duration = Duration::from_secs(1);
/// Storm restarts workers while Nimbus is down, so one waits no longer than this for its notes.
const NIMBUS_PATIENCE: Duration = Duration::from_secs(10);

/// One topology's entry at whichever Nimbus leads.
pub struct Registry {
    seeds: Vec<String>,
    nimbus: Option<Nimbus>,
    entry: Entry,
    is_failing: bool,
}

pub struct Entry {
    pub name: String,
    id: String,
    pub notes: Notes,
    /// That of the run's state, when this process last wrote that it is running. Only worker 0 does.
    pub own_stamp: Option<i64>,
}

impl Registry {
    pub fn new(seeds: Vec<String>, conf: &Conf) -> Self {
        let (name, id, notes) = (conf.name.clone(), conf.id.clone(), conf.notes.clone());
        let entry = Entry { name, id, notes, own_stamp: None };
        Self { seeds, nimbus: None, entry, is_failing: false }
    }

    pub fn state_at_start(&mut self) -> Option<RunState> {
        let began = Instant::now();
        loop {
            let state = self.ask(|nimbus, entry| entry.notes.read(nimbus));
            if state.is_some() || began.elapsed() >= NIMBUS_PATIENCE {
                return state;
            }
            thread::sleep(POLL);
        }
    }

    /// Returns whether Nimbus has it.
    pub fn record_running(&mut self) -> bool {
        self.entry.own_stamp = self.ask(|nimbus, Entry { notes, .. }| {
            notes.write(nimbus, &RunState::Running)?;
            notes.stamp::<RunState>(nimbus)
        });
        self.entry.own_stamp.is_some()
    }

    /// Tuples flow without Nimbus, so a failure is only logged, once per outage.
    pub fn ask<T>(
        &mut self,
        ask: impl FnOnce(&mut Nimbus, &Entry) -> Result<T, ClusterError>,
    ) -> Option<T> {
        let nimbus =
            self.nimbus.take().map_or_else(|| Nimbus::leader(&self.seeds, Duration::ZERO), Ok);
        let answer = nimbus.and_then(|nimbus| ask(self.nimbus.insert(nimbus), &self.entry));
        let was_failing = std::mem::replace(&mut self.is_failing, answer.is_err());
        if let Err(error) = &answer {
            self.nimbus = None;
            if !was_failing {
                tracing::warn!(
                    topology = self.entry.name,
                    "{error}; the worker carries on, and will ask again"
                );
            }
        }
        answer.ok()
    }

    /// Storm's word for the topology's state. One that has been removed counts as killed.
    pub fn status(&mut self) -> Option<String> {
        let summary = self.ask(|nimbus, entry| nimbus.find(&entry.name, &entry.id))?;
        Some(summary.map_or("KILLED".into(), |summary| summary.status))
    }
}
