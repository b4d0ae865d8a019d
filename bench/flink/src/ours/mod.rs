//! Each job on our engine, and its answer with no engine.

mod brief;
mod restart;

use std::time::Instant;

use anyhow::Result;
use nexmark_queries::{Digests, Output, model};
use storm_bench_state::sums::{Kind, Sums};
use storm_bench_state::timed::Operator;
use storm_core::{Config, Topology};
use storm_local::{Checkpoints, LocalCluster};

use crate::nexmark;
use crate::plan::{Job, Life, Outcome, Plan};

pub fn run(plan: &Plan) -> Result<Outcome> {
    match plan.job {
        Job::Brief => brief::run(plan),
        Job::Query(_) => {
            let ((query, file), digests) = (nexmark::of(plan)?, Digests::new(plan.sample));
            let topology = query.topology(file, plan.parallelism, Output::Digest(digests.clone()));
            Ok(Outcome::new(run_to_end(topology, plan)?, nexmark::fold(digests.total())))
        }
        _ if plan.life != Life::Whole => restart::run(plan),
        _ => {
            let (seconds, digest) = sums(plan).measure(&plan.folder)?;
            Ok(Outcome::new(seconds, digest))
        }
    }
}

pub fn answer(plan: &Plan) -> Result<u64> {
    Ok(match plan.job {
        Job::Brief => brief::answer(plan),
        Job::Query(_) => {
            let (query, file) = nexmark::of(plan)?;
            nexmark::fold(model::digest(query, file, plan.sample)?)
        }
        _ => sums(plan).expected(),
    })
}

fn sums(plan: &Plan) -> Sums {
    let kind = match plan.job {
        Job::Tumbling => Kind::Timed(Operator::Long),
        Job::Sliding | Job::Panes => Kind::Timed(Operator::Sliding),
        Job::Sessions => Kind::Timed(Operator::Session),
        _ => Kind::Managed,
    };
    Sums { kind, keys: plan.keys, events: plan.events }
}

/// Returns the seconds from the submit to the end of the last checkpoint.
fn run_to_end(topology: Topology, plan: &Plan) -> Result<f64> {
    let config = Config::default().checkpoints(Checkpoints::folder(&plan.folder));
    let began = Instant::now();
    LocalCluster::new().submit("bench", config, topology)?.wait()?;
    Ok(began.elapsed().as_secs_f64())
}
