//! Gathers a sample of a component's tuples, from every worker.

use std::time::{Duration, Instant};

use storm_core::engine::SampledTuple;

use super::job::Job;
use crate::runtime::net::message::Message;
use crate::runtime::task::shared::TaskShared;
use crate::runtime::task::tasks::TaskEntry;

const POLL: Duration = Duration::from_millis(50);
/// It bounds the size of an answer to another worker.
const MOST_PER_TASK: usize = 100;

pub fn take(job: &Job, component: usize, tuples: usize, wait: Duration) -> Vec<SampledTuple> {
    let attempt = job.attempt();
    let tasks = || job.layout.tasks(component).iter().map(|&task| attempt.tasks.get(task));
    let began = Instant::now();
    tasks().for_each(|task| ask(task, Some(tuples.min(MOST_PER_TASK))));
    let mut sample = Vec::new();
    while sample.len() < tuples && began.elapsed() < wait && job.outcome().is_none() {
        tasks().for_each(|task| ask(task, None));
        std::thread::sleep(POLL.min(wait));
        sample = tasks().flat_map(|task| task.sample().into_iter().enumerate()).collect();
    }
    tasks().for_each(|task| ask(task, Some(0)));
    // Every task's first tuple comes before any task's second.
    sample.sort_by_key(|&(position, _)| position);
    sample.into_iter().take(tuples).map(|(_, tuple)| tuple).collect()
}

/// The answer to another worker's [`Message::AskSample`].
pub fn answer(task: &TaskShared, restart: Option<usize>) -> Message {
    if let Some(tuples) = restart {
        task.record.sampler.restart(tuples.min(MOST_PER_TASK));
    }
    Message::Sample(task.id, task.record.sampler.taken.lock().clone())
}

/// Brings the task's sample up to date, after having it start over for `restart` tuples.
fn ask(task: &TaskEntry, restart: Option<usize>) {
    match task {
        TaskEntry::Local(task) => {
            restart.into_iter().for_each(|it| task.record.sampler.restart(it))
        }
        TaskEntry::Remote(task) => {
            if restart.is_some() {
                task.sample.lock().clear();
            }
            if task.link.is_up() {
                task.link.send(&Message::AskSample { task: task.id, restart });
            }
        }
    }
}
