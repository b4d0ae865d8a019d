//! Stateful jobs on our engine and on Apache Flink: speed, memory, restarts and latency.

mod flags;
mod measure;
mod nexmark;
mod ours;
mod paths;
mod plan;
mod process;
mod referee;
mod report;
mod timely;
mod tuning;
mod workload;

use std::time::Instant;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::json;

use flags::{Flags, RustEngine};
use measure::{Bench, latency, memory, restart, speed};
use plan::{Outcome, Reply};
use report::Table;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let flags = Flags::parse();
    if let Some(engine) = flags.serve {
        return serve(engine);
    }
    if !flags.no_flink {
        process::build_flink_jobs()?;
    }
    let mut bench = Bench { flags, tuning: tuning::Tuning::load()?, referee: Default::default() };
    let mut tables = Vec::new();
    for measure in [speed::keyed_jobs, speed::queries, memory::peaks, restart::times, latency::p99]
    {
        for table in measure(&mut bench)?.into_iter().filter(|table| !table.rows.is_empty()) {
            println!("{table}");
            tables.push(table);
            // After each table, so that a later failure does not lose it.
            save(&bench, &tables)?;
        }
    }
    ensure!(!tables.is_empty(), "no row matches --only; bench/flink/README.md lists them");
    eprintln!("wrote results.md, chart.svg and samples.json to {}", bench.flags.output.display());
    Ok(())
}

fn serve(engine: RustEngine) -> Result<()> {
    for line in io::stdin().lines() {
        let plan = serde_json::from_str(&line?)?;
        let outcome = match engine {
            RustEngine::Ours => ours::run(&plan)?,
            RustEngine::Timely => {
                let ((query, file), began) = (nexmark::of(&plan)?, Instant::now());
                let digest = timely::run(query, file, plan.parallelism)?;
                Outcome::new(began.elapsed().as_secs_f64(), nexmark::fold(digest))
            }
        };
        Reply::Done(outcome).send();
    }
    Ok(())
}

fn save(bench: &Bench, tables: &[Table]) -> Result<()> {
    let folder = &bench.flags.output;
    let markdown = Vec::from_iter(tables.iter().map(Table::to_string)).join("\n");
    let samples = format!("{:#}", json!({ "tables": tables, "runs": bench.referee.samples }));
    let files =
        [("results.md", markdown), ("chart.svg", report::chart(tables)), ("samples.json", samples)];
    fs::create_dir_all(folder)
        .and_then(|()| files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)))
        .with_context(|| format!("cannot write the report to {}", folder.display()))
}
