//! Turns samples into tables and a chart.

mod chart;
mod tables;
mod targets;

use std::path::Path;

use anyhow::Result;

use crate::case::{Case, Engine, Mode};
use crate::paths;
use crate::sample::Sample;
use crate::statistics::{Metric, Summary};

/// The samples of each case that ran, one per round.
pub struct Results(Vec<(Case, Vec<Sample>)>);

impl FromIterator<(Case, Vec<Sample>)> for Results {
    fn from_iter<I: IntoIterator<Item = (Case, Vec<Sample>)>>(rows: I) -> Self {
        Self(rows.into_iter().collect())
    }
}

impl Results {
    /// Prints the tables, and saves them in `folder` with the chart and the samples.
    pub fn publish(&self, folder: &Path) -> Result<()> {
        let markdown = tables::render(self);
        print!("{markdown}");
        paths::write(&folder.join("results.md"), &markdown)?;
        paths::write(&folder.join("chart.svg"), &chart::render(self))?;
        paths::write(&folder.join("samples.json"), &serde_json::to_string_pretty(&self.0)?)?;
        eprintln!("wrote results.md, chart.svg and samples.json to {}", folder.display());
        Ok(())
    }

    fn cases(&self) -> impl Iterator<Item = Case> {
        self.0.iter().map(|(case, _)| *case)
    }

    fn summary(&self, case: Case, metric: Metric) -> Option<Summary> {
        let (_, samples) = self.0.iter().find(|(measured, _)| *measured == case)?;
        metric.summarise(samples)
    }
}

/// How tables and the chart name a case's engine and mode.
fn entrant_label(case: Case) -> String {
    let engine = match case.engine {
        Engine::Ours => "Ours",
        Engine::Storm => "Apache Storm",
        Engine::Timely => return "timely dataflow".to_owned(),
        Engine::Loop => return "Two threads, no engine".to_owned(),
        Engine::Batches => return "Two threads, in batches".to_owned(),
        Engine::Buffered => return "`buffered(100)`, one thread".to_owned(),
    };
    let mode = match case.mode {
        Mode::Unacked => "no acking",
        Mode::Acked => "acked",
        Mode::Pooled => "acked, shared pool",
        Mode::Spinning => "acked, spinning",
        Mode::Chain => "fluent chain",
    };
    format!("{engine}, {mode}")
}
