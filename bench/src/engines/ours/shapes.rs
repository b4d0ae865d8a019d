//! One small keyed job, in each of the shapes that users give a topology.
//!
//! A spout shuffles 24-byte events to a relay, which sends them by key to a sink. The components do
//! next to nothing, so a shape's rate beside the plain one shows what the engine charges for it.

use std::hint::black_box;
use std::mem;
use std::time::Duration;

use storm_core::hook::BoltInfo;
use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};

use super::SharedHarvest;
use super::feed::Feed;
use crate::case::Workload;
use crate::engines::work::{CONCURRENCY, Event, Sum};

pub(super) fn build(workload: Workload, feed: Feed, harvest: SharedHarvest) -> Topology {
    let (executors, tasks) = (workload.executors_per_stage(), workload.tasks_per_stage());
    let total = Total { sum: Sum::default(), harvest };
    match workload {
        Workload::TwoStreams => topology! {
            spout events(executors = executors) = Events { feed };
            bolt sort(executors = executors) = Sort;
            bolt total(executors = executors) = total;

            events => sort by shuffle;
            sort.events => total by fields(key);
            sort.refunds => total by fields(key);
        },
        Workload::Tracked => topology! {
            spout events(executors = executors) = Events { feed };
            bolt relay(executors = executors) = TrackedRelay;
            bolt total(executors = executors) = TrackedTotal(total);

            events => relay by shuffle;
            relay => total by fields(key);
        },
        Workload::EightBolts => topology! {
            spout events(executors = executors) = Events { feed };
            bolt relay1(executors = executors) = Relay;
            bolt relay2(executors = executors) = Relay;
            bolt relay3(executors = executors) = Relay;
            bolt relay4(executors = executors) = Relay;
            bolt relay5(executors = executors) = Relay;
            bolt relay6(executors = executors) = Relay;
            bolt relay7(executors = executors) = Relay;
            bolt relay8(executors = executors) = Relay;
            bolt total(executors = executors) = total;

            events => relay1 by shuffle;
            relay1 => relay2 by shuffle;
            relay2 => relay3 by shuffle;
            relay3 => relay4 by shuffle;
            relay4 => relay5 by shuffle;
            relay5 => relay6 by shuffle;
            relay6 => relay7 by shuffle;
            relay7 => relay8 by shuffle;
            relay8 => total by fields(key);
        },
        Workload::Async => topology! {
            spout events(executors = executors) = Events { feed };
            bolt relay(executors = executors, concurrency = CONCURRENCY) = AsyncRelay;
            bolt total(executors = executors) = total;

            events => relay by shuffle;
            relay => total by fields(key);
        },
        _ => topology! {
            spout events(executors = executors, tasks = tasks) = Events { feed };
            bolt relay(executors = executors, tasks = tasks) = Relay;
            bolt total(executors = executors, tasks = tasks) = total;

            events => relay by shuffle;
            relay => total by fields(key);
        },
    }
}

/// Keeps the longest call that it has seen.
#[derive(Clone, Default)]
pub(super) struct SlowestCall(Duration);

impl TaskHook for SlowestCall {
    fn bolt_execute(&mut self, info: &BoltInfo<'_>) {
        self.0 = self.0.max(info.latency);
    }

    fn cleanup(&mut self) {
        black_box(self.0);
    }
}

#[tuple]
struct Refund {
    key: u64,
    value: u64,
    noise: u64,
}

#[derive(Clone)]
struct Events {
    feed: Feed,
}

#[spout]
impl Events {
    fn open(&mut self, ctx: &Context) {
        self.feed.open(ctx);
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<Event, u64>) -> Next {
        self.feed.emit_next(out, Event::at)
    }

    fn ack(&mut self, index: u64) {
        self.feed.ack(index);
    }

    fn close(&mut self) {
        self.feed.close();
    }
}

#[derive(Clone)]
struct Relay;

#[bolt]
impl Relay {
    fn execute(&mut self, input: Event, out: &mut Out<Event>) {
        out.emit(input.incremented());
    }
}

#[derive(Clone)]
struct AsyncRelay;

#[bolt]
impl AsyncRelay {
    async fn execute(&self, input: Event, out: &mut Out<Event>) {
        out.emit(input.incremented());
    }
}

#[derive(Clone)]
struct TrackedRelay;

#[bolt]
impl TrackedRelay {
    fn execute(&mut self, input: Tracked<Event>, out: &mut Out<Event>) {
        out.emit_anchored([&input], input.incremented());
        input.ack();
    }
}

/// Sends each event down one of two streams, at random: the worst case for keeping their order.
#[derive(Clone)]
struct Sort;

#[bolt]
impl Sort {
    fn execute(&mut self, input: Event, events: &mut Out<Event>, refunds: &mut Out<Refund>) {
        let Event { key, value, noise } = input.incremented();
        if noise.is_multiple_of(2) {
            events.emit(Event { key, value, noise });
        } else {
            refunds.emit(Refund { key, value, noise });
        }
    }
}

#[derive(Clone)]
struct Total {
    sum: Sum,
    harvest: SharedHarvest,
}

#[bolt]
impl Total {
    #[input]
    fn event(&mut self, input: Event) {
        self.sum.add(input.value);
    }

    #[input]
    fn refund(&mut self, input: Refund) {
        self.sum.add(input.value);
    }

    fn cleanup(&mut self) {
        self.harvest.lock().sums.push(mem::take(&mut self.sum));
    }
}

#[derive(Clone)]
struct TrackedTotal(Total);

#[bolt]
impl TrackedTotal {
    fn execute(&mut self, input: Tracked<Event>) {
        self.0.sum.add(input.value);
        input.ack();
    }

    fn cleanup(&mut self) {
        self.0.cleanup();
    }
}
