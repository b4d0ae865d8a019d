//! Integers pass through two bolts that do next to nothing, so only the engine's own work shows.

use std::mem;

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};

use super::SharedHarvest;
use super::feed::Feed;
use crate::engines::work::Sum;

pub(super) fn build(tasks: usize, feed: Feed, harvest: SharedHarvest) -> Topology {
    topology! {
        spout numbers(executors = tasks) = Numbers { feed };
        bolt increment(executors = tasks) = Increment;
        bolt total(executors = tasks) = Total { sum: Sum::default(), harvest };

        numbers   => increment by shuffle;
        increment => total     by shuffle;
    }
}

#[tuple]
struct Number {
    value: u64,
}

#[derive(Clone)]
struct Numbers {
    feed: Feed,
}

#[spout]
impl Numbers {
    fn open(&mut self, ctx: &Context) {
        self.feed.open(ctx);
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<Number, u64>) -> Next {
        self.feed.emit_next(out, |index| Number { value: index })
    }

    fn ack(&mut self, index: u64) {
        self.feed.ack(index);
    }

    fn close(&mut self) {
        self.feed.close();
    }
}

#[derive(Clone)]
struct Increment;

#[bolt]
impl Increment {
    fn execute(&mut self, input: Number, out: &mut Out<Number>) {
        out.emit(Number { value: input.value + 1 });
    }
}

#[derive(Clone)]
struct Total {
    sum: Sum,
    harvest: SharedHarvest,
}

#[bolt]
impl Total {
    fn execute(&mut self, input: Number) {
        self.sum.add(input.value);
    }

    fn cleanup(&mut self) {
        self.harvest.lock().sums.push(mem::take(&mut self.sum));
    }
}
