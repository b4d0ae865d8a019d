//! The requests that we make of Nimbus. Numbers in brackets are field ids in Storm's `storm.thrift`.

mod client;
mod hosts;
pub mod notes;
mod value;

use std::io::Read;
use std::time::{Duration, SystemTime};

use client::Throws::{Missing, NameInUse, Other, Unauthorised};
pub use client::{Nimbus, host_and_port};
pub use hosts::HOST;
use value::{Value, record, text};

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
    fn read(summary: &Value) -> Self {
        Self {
            name: summary[2].text(),
            id: summary[1].text(),
            status: summary[7].text(),
            workers: summary[5].number() as usize,
            uptime: Duration::from_secs(summary[6].number()),
        }
    }
}

impl Nimbus {
    pub fn list(&mut self) -> Result<Vec<TopologySummary>, ClusterError> {
        let cluster = self.call("getClusterInfo", [], &[Unauthorised])?;
        Ok(cluster[3].items().iter().map(TopologySummary::read).collect())
    }

    /// How many are free, and how many there are.
    pub fn slots(&mut self) -> Result<(usize, usize), ClusterError> {
        let cluster = self.call("getClusterInfo", [], &[Unauthorised])?;
        let sum =
            |field| cluster[1].items().iter().map(|it| it[field].number() as usize).sum::<usize>();
        Ok((sum(3).saturating_sub(sum(4)), sum(3)))
    }

    pub fn summary(&mut self, name: &str) -> Result<TopologySummary, ClusterError> {
        let summary =
            self.call("getTopologySummaryByName", [text(name)], &[Missing, Unauthorised])?;
        Ok(TopologySummary::read(&summary))
    }

    /// Its summary, unless it has been removed, or its name has gone to a later one.
    pub fn find(&mut self, name: &str, id: &str) -> Result<Option<TopologySummary>, ClusterError> {
        match self.summary(name) {
            Err(ClusterError::NotFound(_)) => Ok(None),
            found => Ok(Some(found?).filter(|summary| summary.id == id)),
        }
    }

    pub fn conf(&mut self, id: &str) -> Result<serde_json::Value, ClusterError> {
        let conf = self.call("getTopologyConf", [text(id)], &[Missing, Unauthorised])?;
        serde_json::from_slice(conf.bytes())
            .map_err(|error| self.failure("getTopologyConf", error.to_string()))
    }

    /// Oldest first.
    pub fn errors(&mut self, name: &str) -> Result<Vec<ComponentError>, ClusterError> {
        let info = self.call("getTopologyInfoByName", [text(name)], &[Missing, Unauthorised])?;
        let errors = info[6].entries().iter().flat_map(|(_, errors)| errors.items().iter().rev());
        let read = |error: &Value| ComponentError {
            at: SystemTime::UNIX_EPOCH + Duration::from_secs(error[2].number()),
            slot: host_and_port(&error[3].text(), error[4].number() as u16),
            message: hosts::unwrap_error(&error[1].text()),
        };
        let mut errors: Vec<_> = errors.map(read).collect();
        errors.sort_by_key(|error| error.at);
        Ok(errors)
    }

    pub fn set_active(&mut self, name: &str, active: bool) -> Result<(), ClusterError> {
        let method = if active { "activate" } else { "deactivate" };
        self.call(method, [text(name)], &[Missing, Unauthorised]).map(drop)
    }

    pub fn kill(&mut self, name: &str, wait: Duration) -> Result<(), ClusterError> {
        let seconds = i32::try_from(wait.as_millis().div_ceil(1_000)).unwrap_or(i32::MAX);
        let options = record([(1, Value::I32(seconds))]);
        self.call("killTopologyWithOpts", [text(name), options], &[Missing, Unauthorised]).map(drop)
    }

    /// Returns where Nimbus has put it.
    pub fn upload(&mut self, mut jar: impl Read) -> Result<String, ClusterError> {
        let location = self.call("beginFileUpload", [], &[Unauthorised])?;
        loop {
            let mut chunk = Vec::new();
            jar.by_ref()
                .take(CHUNK_BYTES)
                .read_to_end(&mut chunk)
                .map_err(ClusterError::io("read the package"))?;
            if chunk.is_empty() {
                self.call("finishFileUpload", [location.clone()], &[Unauthorised])?;
                return Ok(location.text());
            }
            self.call("uploadChunk", [location.clone(), Value::Bytes(chunk)], &[Unauthorised])?;
        }
    }

    pub fn submit(
        &mut self,
        name: &str,
        jar: &str,
        conf: &serde_json::Value,
        (workers, notes): (usize, &notes::Notes),
    ) -> Result<(), ClusterError> {
        let arguments =
            [text(name), text(jar), text(&conf.to_string()), hosts::topology(workers, notes)];
        self.call("submitTopology", arguments, &[NameInUse, Other, Unauthorised]).map(drop)
    }
}
