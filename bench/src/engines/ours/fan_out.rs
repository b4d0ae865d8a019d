//! Every payload goes to every task of the sink.

use std::mem;

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};

use super::SharedHarvest;
use super::feed::Feed;
use crate::engines::work::{self, Sum};

pub(super) fn build(tasks: usize, feed: Feed, harvest: SharedHarvest) -> Topology {
    topology! {
        spout payloads(executors = tasks) = Payloads { feed };
        bolt weigh(executors = tasks) = Weigh { sum: Sum::default(), harvest };

        payloads => weigh by all;
    }
}

#[tuple]
struct Payload {
    bytes: Vec<u8>,
}

#[derive(Clone)]
struct Payloads {
    feed: Feed,
}

#[spout]
impl Payloads {
    fn open(&mut self, ctx: &Context) {
        self.feed.open(ctx);
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<Payload, u64>) -> Next {
        self.feed.emit_next(out, |index| Payload { bytes: work::payload(index) })
    }

    fn ack(&mut self, index: u64) {
        self.feed.ack(index);
    }

    fn close(&mut self) {
        self.feed.close();
    }
}

#[derive(Clone)]
struct Weigh {
    sum: Sum,
    harvest: SharedHarvest,
}

#[bolt]
impl Weigh {
    fn execute(&mut self, input: Payload) {
        self.sum.add(work::weight(&input.bytes));
    }

    fn cleanup(&mut self) {
        self.harvest.lock().sums.push(mem::take(&mut self.sum));
    }
}
