//! The running sum, in a run that waits to be killed and in the one after it.

use anyhow::Result;
use storm_bench_state::digest::Digest;
use storm_bench_state::events::{Event, event_of};
use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology};

use crate::plan::{Life, Outcome, Plan, Reply};

pub fn run(plan: &Plan) -> Result<Outcome> {
    let digest = Digest::default();
    let owes_first_result = plan.life == Life::Restarted;
    let topology = topology! {
        spout events = Events(plan.clone());
        bolt sums(executors = 2) = Sums { owes_first_result, digest: digest.clone() };
        events => sums by fields(key);
    };
    Ok(Outcome::new(super::run_to_end(topology, plan)?, digest.get()))
}

#[derive(Clone)]
struct Events(Plan);

#[spout]
impl Events {
    fn next_tuple(
        &mut self,
        next: &mut Position<u64>,
        out: &mut SpoutOut<Event<u64>, u64>,
    ) -> Next {
        let Plan { events, keys, life, .. } = self.0;
        assert!(life != Life::Restarted || **next > 0, "the restart began from nothing");
        match (events - **next, life) {
            (0, Life::UntilKilled) => return Next::Idle,
            (0, _) => return Next::Done,
            (1, Life::UntilKilled) => out.emit_with_id(event_of(**next, keys), **next),
            _ => out.emit(event_of(**next, keys)),
        }
        **next += 1;
        Next::Ready
    }

    fn ack(&mut self, _last: u64) {
        Reply::Saved.send();
    }
}

#[derive(Clone)]
struct Sums {
    owes_first_result: bool,
    digest: Digest,
}

#[bolt]
impl Sums {
    fn execute(&mut self, event: Event<u64>, sum: &mut State<u64, u64>) {
        *sum.or_default() += event.value;
        if std::mem::take(&mut self.owes_first_result) {
            Reply::FirstResult.send();
        }
    }

    fn finish(&mut self, sum: &State<u64, u64>) {
        self.digest.add_all(sum.iter());
    }
}
