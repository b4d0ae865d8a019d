//! Gathers a sample of a component's tuples. The sampler of a remote task's station holds a copy of
//! what the real one had taken when it was last asked.

use std::time::{Duration, Instant};

use storm_core::engine::SampledTuple;

use super::incoming::Origin;
use super::message::Message;
use crate::runtime::control::attempt::Attempt;
use crate::runtime::task::shared::TaskShared;

const POLL: Duration = Duration::from_millis(50);
/// It bounds the size of an answer to another worker.
const MOST_PER_TASK: usize = 100;

impl Attempt {
    pub fn sample(&self, component: usize, tuples: usize, wait: Duration) -> Vec<SampledTuple> {
        let stations = || self.layout.tasks(component).iter().map(|&task| self.station(task));
        let (began, per_task) = (Instant::now(), tuples.min(MOST_PER_TASK));
        stations().for_each(|station| self.ask_for_sample(station, Some(per_task)));
        let mut sample = Vec::new();
        while sample.len() < tuples && began.elapsed() < wait && self.outcome().is_none() {
            stations().for_each(|station| self.ask_for_sample(station, None));
            std::thread::sleep(POLL.min(wait));
            sample.clear();
            for station in stations() {
                sample.extend(station.record.sampler.taken.lock().iter().cloned().enumerate());
            }
        }
        stations().for_each(|station| self.ask_for_sample(station, Some(0)));
        // Every task's first tuple comes before any task's second.
        sample.sort_by_key(|&(turn, _)| turn);
        sample.into_iter().take(tuples).map(|(_, tuple)| tuple).collect()
    }

    fn ask_for_sample(&self, station: &TaskShared, restart: Option<usize>) {
        if let Some(tuples) = restart {
            station.record.sampler.restart(tuples);
        }
        let Some(worker) = self.peers.host_of(&self.layout, station.id) else { return };
        self.peers.links[worker].update(|state| {
            if state.is_up {
                let ask = Message::AskSample { task: station.id, restart };
                state.session.urgent.push_back(ask.encode().into());
            }
        });
    }

    pub(super) fn answer_sample(
        &self,
        asker: Origin,
        station: &TaskShared,
        restart: Option<usize>,
    ) {
        let sampler = &station.record.sampler;
        if let Some(tuples) = restart {
            sampler.restart(tuples.min(MOST_PER_TASK));
        }
        let answer = Message::Sample(station.id, sampler.taken.lock().clone()).encode();
        self.send_to(asker, |state| state.session.urgent.push_back(answer.into()));
    }
}
