//! The peers' settings: which are worth sweeping, and the winners recorded in `tuning.json`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::case::{Case, Engine, Mode};
use crate::paths;

/// A value for each knob of one case.
pub type Tuning = BTreeMap<String, u64>;

pub struct Knob {
    pub name: &'static str,
    /// The first is where a sweep starts when nothing is recorded.
    pub candidates: &'static [u64],
}

const fn knob(name: &'static str, candidates: &'static [u64]) -> Knob {
    Knob { name, candidates }
}

/// The knobs of a case, in the order that a sweep turns them. Our engine has none: it runs on defaults.
pub fn knobs(case: Case) -> Vec<Knob> {
    let paced = case.workload.pace().is_some();
    match (case.engine, case.mode) {
        (Engine::Ours, _) => vec![],
        (Engine::Loop | Engine::Buffered, _) => vec![knob("huge_pages", &[1, 0])],
        (Engine::Batches, _) => {
            vec![knob("batch", &[1024, 256, 4096, 16384]), knob("huge_pages", &[1, 0])]
        }
        (Engine::Timely, _) => vec![
            knob("batch", &[1024, 16, 64, 256, 4096, 16384, 65536]),
            knob("batches_ahead", &[0, 1, 4, 16, 64]),
            knob("huge_pages", &[1, 0]),
        ],
        (Engine::Storm, Mode::Unacked) => {
            vec![knob("batch", &[1000, 100, 4000]), knob("queue", &[32768, 8192, 131_072])]
        }
        (Engine::Storm, Mode::Spinning) => {
            vec![knob("park_micros", &[1, 0, 100]), knob("batch", &[1, 100]), knob("ackers", &[1])]
        }
        (Engine::Storm, _) if paced => vec![knob("batch", &[1, 10, 100]), knob("ackers", &[1])],
        (Engine::Storm, _) if case.workload.workers() > 1 => vec![
            knob("spout_park_micros", &[1000]),
            knob("pending", &[2000, 500, 8000]),
            knob("batch", &[100]),
            knob("transfer_batch", &[100, 1, 500]),
            knob("ackers", &[2]),
        ],
        (Engine::Storm, _) => vec![
            knob("spout_park_micros", &[1000, 50]),
            knob("pending", &[1000, 300, 5000]),
            knob("batch", &[100, 30, 500]),
            knob("ackers", &[1, 2]),
        ],
    }
}

/// The winners of the last sweep, by case.
pub struct Winners(BTreeMap<String, Tuning>);

impl Winners {
    fn path() -> PathBuf {
        paths::source("tuning.json")
    }

    pub fn load() -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_str(&fs::read_to_string(Self::path())?)?);
        read()
            .map(Self)
            .with_context(|| format!("cannot read {}; restore it from git", Self::path().display()))
    }

    pub fn tuning(&self, case: Case) -> Tuning {
        let recorded = self.0.get(&case.to_string());
        let value =
            |knob: &Knob| *recorded.and_then(|it| it.get(knob.name)).unwrap_or(&knob.candidates[0]);
        knobs(case).iter().map(|knob| (knob.name.to_owned(), value(knob))).collect()
    }

    pub fn record(&mut self, case: Case, tuning: Tuning) -> Result<()> {
        self.0.insert(case.to_string(), tuning);
        paths::write(&Self::path(), &(serde_json::to_string_pretty(&self.0)? + "\n"))
    }
}
