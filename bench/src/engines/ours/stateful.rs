//! The shapes' events, summed by key in managed state.

use std::time::Instant;

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology};

use super::SharedHarvest;
use crate::engines::work::{self, Event, Sum};

pub(super) fn build(tasks: usize, input: u64, harvest: SharedHarvest) -> Topology {
    topology! {
        spout events(executors = tasks) = Events { input, share: (0, 0), harvest: harvest.clone() };
        bolt totals(executors = tasks) = Totals { harvest };

        events => totals by fields(key);
    }
}

#[derive(Clone)]
struct Events {
    input: u64,
    share: (u64, u64),
    harvest: SharedHarvest,
}

#[spout]
impl Events {
    fn open(&mut self, ctx: &Context) {
        self.harvest.lock().began.get_or_insert_with(Instant::now);
        let share = work::share(self.input, ctx.task_index(), ctx.task_count());
        self.share = (share.start, share.end);
    }

    fn next_tuple(&mut self, sent: &mut Position<u64>, out: &mut SpoutOut<Event>) -> Next {
        let index = self.share.0 + **sent;
        if index >= self.share.1 {
            return Next::Done;
        }
        out.emit(Event::at(index).incremented());
        **sent += 1;
        Next::Ready
    }
}

#[derive(Clone)]
struct Totals {
    harvest: SharedHarvest,
}

#[bolt]
impl Totals {
    fn execute(&mut self, event: Event, sum: &mut State<u64, Sum>) {
        sum.or_default().add(event.value);
    }

    fn finish(&mut self, sum: &State<u64, Sum>) {
        self.harvest.lock().sums.extend(sum.iter().map(|(_, sum)| sum.clone()));
    }
}
