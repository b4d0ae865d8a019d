//! Topologies that each have something wrong with them.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_core::{RetryPolicy, TopologyBuilder};
use storm_grouping::Shuffle;
use storm_local::{Checkpoints, LocalCluster, Reliable, Running};
use storm_macros::{bolt, spout, topology, tuple};

use super::topologies::config;

pub const MOMENT: Duration = Duration::from_millis(5);

/// With a short window, so that what has stopped is soon called stuck.
pub fn hasty() -> Config {
    config().metrics_window(Duration::from_secs(1))
}

pub fn start(topology: Topology) -> Running {
    LocalCluster::new().submit("trouble", hasty(), topology).unwrap()
}

#[derive(Clone, Default)]
pub struct Switch(Arc<AtomicBool>);

impl Switch {
    pub fn set(&self, is_on: bool) {
        self.0.store(is_on, SeqCst);
    }

    pub fn is_on(&self) -> bool {
        self.0.load(SeqCst)
    }
}

/// Emits a number every moment, and replays none.
#[derive(Clone)]
pub struct Paced(pub u64);

#[spout]
impl Paced {
    fn next_tuple(&mut self, out: &mut SpoutOut<u64, ()>) -> Next {
        self.0 += 1;
        // An ack would cut `Next::Sleep` short.
        sleep(MOMENT);
        out.emit_with_id(self.0, ());
        Next::Ready
    }

    fn fail(&mut self, _id: (), _why: Failure) {}
}

/// Fails the multiples of its number, with no error. If asked, its first tick has a harmless one.
#[derive(Clone)]
pub struct Rejects(pub u64, pub bool);

#[bolt]
impl Rejects {
    fn execute(&mut self, number: Tracked<u64>) {
        if number.is_multiple_of(self.0) { number.fail() } else { number.ack() }
    }

    fn tick(&mut self) -> Result<(), Fault> {
        if std::mem::take(&mut self.1) { Err(Fault::new("the cache is cold")) } else { Ok(()) }
    }
}

/// A spout that feeds a bolt of each name, which fails the multiples of its number.
pub fn fan_out(bolts: impl IntoIterator<Item = (String, u64)>) -> Topology {
    let mut builder = TopologyBuilder::new();
    let numbers = builder.spout("numbers", Options::default(), Paced(0));
    for (name, every) in bolts {
        let bolt = builder.bolt(
            &name,
            Options::default().tick(Duration::from_secs(3_600)),
            Rejects(every, false),
        );
        builder.connect(numbers.output().to(&bolt), Shuffle::default());
    }
    builder.build()
}

/// Takes a moment, and does not return while its switch is on.
#[derive(Clone, Default)]
pub struct Slow(pub Switch);

#[bolt]
impl Slow {
    fn prepare(&mut self, ctx: &Context) {
        ctx.gauge("hit_rate").set(0.9);
        ctx.gauge("drift").set(0.0004);
    }

    fn execute(&mut self, _number: u64) {
        sleep(MOMENT);
        while self.0.is_on() {
            sleep(MOMENT);
        }
    }
}

pub fn slow(hangs: &Switch) -> Topology {
    topology! {
        spout numbers = Reliable::iter(0_u64..);
        bolt slow(executors = 1, tasks = 4) = Slow(hangs.clone());
        numbers => slow by shuffle;
    }
}

#[tuple]
struct Payment {
    card: u64,
    #[time]
    at: Timestamp,
}

/// Emits nothing while its switch is on. One payment in twenty is an hour old.
#[derive(Clone)]
struct Payments(Switch);

#[spout]
impl Payments {
    fn next_tuple(
        &mut self,
        card: &mut Position<u64>,
        out: &mut SpoutOut<Payment>,
        ctx: &Context,
    ) -> Next {
        if !self.0.is_on() {
            **card += 1;
            let age = Duration::from_secs(if card.is_multiple_of(20) { 3_600 } else { 0 });
            out.emit(Payment { card: **card, at: ctx.timestamp() - age });
        }
        Next::Sleep(MOMENT)
    }
}

#[derive(Clone)]
struct Totals(Switch);

#[bolt]
impl Totals {
    fn execute(
        &mut self,
        payment: Payment,
        total: &mut State<u64, u64>,
        late: &mut Out<Payment>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        while self.0.is_on() {
            sleep(MOMENT);
        }
        if payment.card % 50 == 1 {
            return Err(Fault::permanent("the card is unknown"));
        } else if payment.at <= ctx.watermark() {
            late.emit(payment);
        }
        *total.or_default() += 1;
        Ok(())
    }
}

/// A stateful topology in event time, with late events and dead letters.
#[derive(Default)]
pub struct Ledger {
    pub is_quiet: Switch,
    pub hangs: Switch,
}

impl Ledger {
    pub fn start(&self, folder: &Path) -> Running {
        let topology = topology! {
            spout payments(disorder = Duration::from_secs(90)) = Payments(self.is_quiet.clone());
            bolt totals(retries = RetryPolicy::default().max_tries(1)) = Totals(self.hangs.clone());
            payments => totals by fields(card);
            totals.late => _;
            totals.dead_letters => _;
        };
        let checkpoints = Checkpoints::folder(folder).every(Duration::from_millis(200));
        LocalCluster::new().submit("ledger", hasty().checkpoints(checkpoints), topology).unwrap()
    }

    /// Its second run on this folder.
    pub fn restart(&self, folder: &Path) -> Running {
        let first = self.start(folder);
        test_support::eventually(|| first.metrics()["totals"].total.acked > 0);
        first.kill(test_support::FOREVER).unwrap();
        self.start(folder)
    }
}
