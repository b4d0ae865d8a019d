//! The requests that we make of Nimbus.

mod client;
mod codec;
mod hosts;
mod methods;
pub mod notes;
mod types;

use std::io::Read;
use std::time::{Duration, SystemTime};

pub use client::{Nimbus, host_and_port};
pub use hosts::HOST;
use methods::{
    Activate, BeginFileUpload, Deactivate, FinishFileUpload, GetClusterInfo, GetTopologyConf,
    GetTopologyInfoByName, GetTopologySummaryByName, KillTopologyWithOpts, Method, SubmitTopology,
    UploadChunk,
};
use types::{ErrorInfo, KillOptions};

use crate::ClusterError;

/// What Storm's own client sends at a time. A request may be at most a megabyte.
const CHUNK_BYTES: u64 = 300 << 10;

/// A topology on a Storm cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TopologySummary {
    /// Its name.
    pub name: String,
    /// Storm's id for it, which no later topology of that name shares.
    pub id: String,
    /// `ACTIVE`, `INACTIVE`, `REBALANCING` or `KILLED`.
    pub status: String,
    /// How many slots it has.
    pub workers: usize,
    /// The time since it was submitted.
    pub uptime: Duration,
}

/// An error that Storm has on record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ComponentError {
    /// When it was reported, to the second.
    pub at: SystemTime,
    /// The `host:port` of the slot that reported it.
    pub slot: String,
    /// The component, the task and the cause.
    pub message: String,
}

impl TopologySummary {
    fn of(summary: types::TopologySummary) -> Self {
        let types::TopologySummary { id, name, num_workers, uptime_secs, status } = summary;
        Self { name, id, status, workers: num_workers, uptime: seconds(uptime_secs) }
    }
}

impl ComponentError {
    fn of(ErrorInfo { error, error_time_secs, host, port }: ErrorInfo) -> Self {
        Self {
            at: SystemTime::UNIX_EPOCH + seconds(error_time_secs),
            slot: host_and_port(&host.unwrap_or_default(), port.unwrap_or_default()),
            message: hosts::unwrap_error(&error),
        }
    }
}

/// An uptime is negative if the clock of the leading Nimbus is behind that of an earlier one.
fn seconds(count: i32) -> Duration {
    Duration::from_secs(count.try_into().unwrap_or(0))
}

impl Nimbus {
    pub fn list(&mut self) -> Result<Vec<TopologySummary>, ClusterError> {
        Ok(self.call(GetClusterInfo {})?.topologies.into_iter().map(TopologySummary::of).collect())
    }

    /// How many are free, and how many there are.
    pub fn slots(&mut self) -> Result<(usize, usize), ClusterError> {
        let types::ClusterSummary { supervisors, topologies } = self.call(GetClusterInfo {})?;
        let total: usize = supervisors.iter().map(|it| it.num_workers).sum();
        // A supervisor goes on counting the slots of a topology that has just been removed.
        let used = topologies.iter().map(|it| it.num_workers).sum();
        Ok((total.saturating_sub(used), total))
    }

    pub fn summary(&mut self, name: &str) -> Result<TopologySummary, ClusterError> {
        self.call(GetTopologySummaryByName { name: name.into() }).map(TopologySummary::of)
    }

    /// Its summary, unless it has been removed, or its name has gone to a later one.
    pub fn find(&mut self, name: &str, id: &str) -> Result<Option<TopologySummary>, ClusterError> {
        match self.summary(name) {
            Err(ClusterError::NotFound(_)) => Ok(None),
            found => Ok(Some(found?).filter(|summary| summary.id == id)),
        }
    }

    pub fn conf(&mut self, id: &str) -> Result<serde_json::Value, ClusterError> {
        let conf = self.call(GetTopologyConf { topology_id: id.into() })?;
        serde_json::from_str(&conf)
            .map_err(|error| self.failure(GetTopologyConf::NAME, error.to_string()))
    }

    /// Oldest first.
    pub fn errors(&mut self, name: &str) -> Result<Vec<ComponentError>, ClusterError> {
        let info = self.call(GetTopologyInfoByName { name: name.into() })?;
        let errors = info.errors.into_values().flat_map(|errors| errors.into_iter().rev());
        let mut errors: Vec<_> = errors.map(ComponentError::of).collect();
        errors.sort_by_key(|error| error.at);
        Ok(errors)
    }

    pub fn set_active(&mut self, name: &str, active: bool) -> Result<(), ClusterError> {
        let name = name.into();
        if active { self.call(Activate { name }) } else { self.call(Deactivate { name }) }
    }

    pub fn kill(&mut self, name: &str, wait: Duration) -> Result<(), ClusterError> {
        let wait_secs = Some(i32::try_from(wait.as_millis().div_ceil(1_000)).unwrap_or(i32::MAX));
        self.call(KillTopologyWithOpts { name: name.into(), options: KillOptions { wait_secs } })
    }

    /// Returns where Nimbus has put it.
    pub fn upload(&mut self, mut jar: impl Read) -> Result<String, ClusterError> {
        let location = self.call(BeginFileUpload {})?;
        loop {
            let mut chunk = Vec::new();
            jar.by_ref()
                .take(CHUNK_BYTES)
                .read_to_end(&mut chunk)
                .map_err(ClusterError::io("read the package"))?;
            if chunk.is_empty() {
                self.call(FinishFileUpload { location: location.clone() })?;
                return Ok(location);
            }
            self.call(UploadChunk { location: location.clone(), chunk })?;
        }
    }

    pub fn submit(
        &mut self,
        name: &str,
        jar: &str,
        conf: &serde_json::Value,
        (workers, notes): (usize, &notes::Notes),
    ) -> Result<client::Verdict<()>, ClusterError> {
        self.ask(SubmitTopology {
            name: name.into(),
            uploaded_jar_location: jar.into(),
            json_conf: conf.to_string(),
            topology: hosts::topology(workers, notes),
        })
    }
}
