//! What the searches for Flink's best settings found, as recorded in `tuning.json`.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::paths;

const FILE: &str = "tuning.json";

/// A value for each setting of each workload.
#[derive(Serialize, Deserialize)]
pub struct Tuning(BTreeMap<String, BTreeMap<Setting, u64>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    Parallelism,
    SmallestHeapMb,
    LowLatencyParallelism,
    LowLatencyBufferTimeoutMs,
}

impl Tuning {
    pub fn load() -> Result<Self> {
        let path = paths::source(FILE);
        let read = || anyhow::Ok(serde_json::from_str(&fs::read_to_string(&path)?)?);
        read().with_context(|| format!("cannot read {}; restore it from git", path.display()))
    }

    pub fn get(&self, workload: &str, setting: Setting) -> Result<u64> {
        let value = self.0.get(workload).and_then(|settings| settings.get(&setting));
        value
            .copied()
            .with_context(|| format!("{FILE} has no {setting:?} for {workload}; pass --sweep"))
    }

    pub fn record(&mut self, workload: &str, setting: Setting, value: u64) -> Result<()> {
        eprintln!("{workload}: {setting:?} is {value}");
        self.0.entry(workload.to_owned()).or_default().insert(setting, value);
        Ok(fs::write(paths::source(FILE), serde_json::to_string_pretty(self)? + "\n")?)
    }
}
