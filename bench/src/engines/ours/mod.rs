//! The workloads on our engine, written as a user would: public macros and the default `Config`.

mod fan_out;
mod feed;
mod pipeline;
mod shapes;
mod stateful;
mod word_count;

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use storm_cluster::{PeerList, Secret};
use storm_core::prelude::*;
use storm_local::{Checkpoints, LocalCluster};

use super::Harvest;
use crate::case::{Mode, Shape, Workload};
use crate::corpus::Corpus;
use crate::job::Job;
use feed::Feed;

pub fn run(job: &Job, corpus: Corpus) -> Result<Harvest> {
    let harvest = SharedHarvest::default();
    let feed = Feed::new(job, harvest.clone());
    let tasks = job.case.workload.tasks_per_stage();
    let topology = match job.case.workload.shape() {
        Shape::WordCount if job.case.mode == Mode::Chain => {
            word_count::chain(tasks, feed, corpus, harvest.clone())
        }
        Shape::WordCount => word_count::build(tasks, feed, corpus, harvest.clone()),
        Shape::Pipeline => pipeline::build(tasks, feed, harvest.clone()),
        Shape::FanOut => fan_out::build(tasks, feed, harvest.clone()),
        Shape::Keyed if job.case.workload.is_stateful() => {
            stateful::build(tasks, job.input, harvest.clone())
        }
        Shape::Keyed => shapes::build(job.case.workload, feed, harvest.clone()),
    };
    let mut config = match job.case.mode {
        Mode::Unacked if !job.case.workload.is_stateful() => Config::default().acking(false),
        Mode::Pooled => Config::default().shared_pool(true),
        _ => Config::default(),
    };
    if let Some(folder) = &job.store {
        config = config.checkpoints(Checkpoints::folder(folder));
    }
    if job.case.workload == Workload::Hooked {
        config = config.task_hook(shapes::SlowestCall::default());
    }

    let running = match &job.peers {
        Some((addresses, worker)) => {
            let secret = Secret::new("the benchmark's workers are on loopback")?;
            PeerList::new(addresses, *worker, secret).submit("bench", config, topology)?
        }
        None => LocalCluster::new().submit("bench", config, topology)?,
    };
    running.wait()?;
    Ok(mem::take(&mut *harvest.lock()))
}

/// Where tasks leave their results as they end.
#[derive(Clone, Default)]
struct SharedHarvest(Arc<Mutex<Harvest>>);

impl SharedHarvest {
    fn lock(&self) -> MutexGuard<'_, Harvest> {
        self.0.lock().expect("no task panics while handing in")
    }
}
