//! `cargo run --example join`
//!
//! A bolt with two inputs holds each order or payment until its partner comes. It acks by hand, so
//! a failure further on replays both halves.

use std::collections::HashMap;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use storm_core::prelude::*;
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology, tuple};

/// How long a half may wait. This can be far longer than the message timeout.
const PATIENCE: Duration = Duration::from_secs(3600);

#[tuple]
struct Order {
    id: u32,
    item: String,
}

#[tuple]
struct Payment {
    order: u32,
    cents: u32,
}

#[derive(Default)]
struct Join {
    orders: HashMap<u32, Tracked<Order>>,
    payments: HashMap<u32, Tracked<Payment>>,
}

#[bolt]
impl Join {
    #[input]
    fn order(&mut self, order: Tracked<Order>, out: &mut Out<String>) {
        if let Some(payment) = self.payments.remove(&order.id) {
            return pair(order, payment, out);
        }
        order.hold_for(PATIENCE);
        self.orders.insert(order.id, order);
    }

    #[input]
    fn payment(&mut self, payment: Tracked<Payment>, out: &mut Out<String>) {
        if let Some(order) = self.orders.remove(&payment.order) {
            return pair(order, payment, out);
        }
        payment.hold_for(PATIENCE);
        self.payments.insert(payment.order, payment);
    }

    /// The input has ended, so no partner is coming for what is still held.
    fn flush(&mut self, out: &mut Out<String>) {
        for (id, order) in self.orders.drain() {
            out.emit_anchored([&order], format!("order {id}: {} was not paid for", order.item));
            order.ack();
        }
        for (id, payment) in self.payments.drain() {
            out.emit_anchored([&payment], format!("order {id}: unknown, but paid for"));
            payment.ack();
        }
    }
}

fn pair(order: Tracked<Order>, payment: Tracked<Payment>, out: &mut Out<String>) {
    let entry = format!("order {}: {} for {} cents", order.id, order.item, payment.cents);
    out.emit_anchored([order.anchor(), payment.anchor()], entry);
    order.ack();
    payment.ack();
}

#[derive(Clone)]
struct Ledger(Sender<String>);

#[bolt]
impl Ledger {
    fn execute(&mut self, entry: String) -> Result<(), Fault> {
        Ok(self.0.send(entry)?)
    }
}

fn shop(payment_delay: Duration, entries: Sender<String>) -> Topology {
    let orders = [(1, "umbrella"), (2, "raincoat"), (3, "barometer")]
        .map(|(id, item)| Order { id, item: item.into() });
    let payments = [(3, 4500), (9, 100), (1, 1200)].map(|(order, cents)| Payment { order, cents });
    let late_payments = stream::iter(payments).then(move |payment| async move {
        tokio::time::sleep(payment_delay).await;
        payment
    });
    topology! {
        spout orders = Reliable::iter(orders);
        spout payments = Reliable::stream(late_payments);
        // A `Tracked` cannot be cloned, so a closure builds each task.
        bolt join(executors = 2) = |_| Join::default();
        bolt ledger = Ledger(entries);

        orders   => join   by fields(id);
        payments => join   by fields(order);
        join     => ledger by global;
    }
}

fn main() -> anyhow::Result<()> {
    let (sender, entries) = mpsc::channel();
    let topology = shop(Duration::from_millis(300), sender);
    let running = LocalCluster::new().submit("join", Config::default(), topology)?;
    entries.iter().for_each(|entry| println!("{entry}"));
    running.wait()?;
    Ok(())
}

#[test]
fn payments_may_come_long_after_the_message_timeout() {
    let (sender, entries) = mpsc::channel();
    let topology = shop(Duration::from_secs(600), sender);
    let simulation = storm_local::testkit::Simulator::new(1).start(Config::default(), topology);
    let report = simulation.unwrap().wait().unwrap();

    let mut entries: Vec<_> = entries.try_iter().collect();
    entries.sort();
    assert_eq!(
        entries,
        [
            "order 1: umbrella for 1200 cents",
            "order 2: raincoat was not paid for",
            "order 3: barometer for 4500 cents",
            "order 9: unknown, but paid for",
        ]
    );
    assert_eq!((report.acked, report.failed), (6, 0));
}
