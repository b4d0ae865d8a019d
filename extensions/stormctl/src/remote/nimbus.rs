//! Steering through Apache Storm's Nimbus.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use storm_cluster::StormSubmitter;

use super::{Reported, Steering, Summary};

/// Storm's default message timeout.
const DEFAULT_WAIT: Duration = Duration::from_secs(30);

pub fn submitter(seeds: &str) -> StormSubmitter {
    StormSubmitter::new(seeds.split(',').map(str::trim).filter(|seed| !seed.is_empty()))
}

impl Steering for StormSubmitter {
    fn list(&self) -> Result<Vec<Summary>> {
        let summaries = self.list()?.into_iter().map(|it| Summary {
            name: it.name,
            id: it.id,
            status: it.status,
            workers_total: it.workers,
            workers_unreachable: 0,
            uptime_seconds: it.uptime.as_secs(),
        });
        Ok(summaries.collect())
    }

    fn errors(&self, topology: &Summary) -> Result<Vec<Reported>> {
        let errors = self.errors(&topology.name)?.into_iter().map(|error| Reported {
            time: error.at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            source: error.slot,
            message: error.message.trim().to_owned(),
        });
        Ok(errors.collect())
    }

    fn set_active(&self, topology: &Summary, active: bool) -> Result<()> {
        Ok(if active { self.activate(&topology.name) } else { self.deactivate(&topology.name) }?)
    }

    fn rebalance(&self, topology: &Summary, executors: &BTreeMap<String, usize>) -> Result<()> {
        let mut done = Vec::new();
        for (component, &count) in executors {
            match self.rebalance(&topology.name, component, count) {
                Ok(()) => done.push(format!("`{component}`")),
                Err(error) if done.is_empty() => return Err(error.into()),
                failed => failed.context(format!("only {} changed", done.join(" and ")))?,
            }
        }
        Ok(())
    }

    fn kill(&self, topology: &Summary, wait: Option<Duration>) -> Result<Duration> {
        let wait = wait.unwrap_or(DEFAULT_WAIT);
        self.kill(&topology.name, wait)?;
        Ok(wait)
    }
}
