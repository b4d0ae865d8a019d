use std::ops::RangeInclusive;
use std::time::Duration;

use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_core::{Topology, TopologyBuilder};
use storm_grouping::{Fields, Shuffle, field};
use storm_local::{LocalCluster, Reliable, Running};
use storm_macros::{bolt, spout, topology, tuple};
use test_support::FOREVER;

pub const CARD: &str = "4111-secret-card";
/// Markup, and what ends a Prometheus label or a path's segment.
pub const AWKWARD: &str = "<img src=x onerror=alert(1)>\"} \\ /?#%é";
/// One executor of `price` can do no more than this many a second.
pub const ONE_EXECUTOR: f64 = 20.0;

#[tuple]
struct Order {
    number: u64,
    customer: String,
    #[redact]
    card: String,
}

fn order(number: u64) -> Order {
    let customer = ["ada", "grace", "edsger", "barbara", "tony"][number as usize % 5].to_owned();
    Order { number, customer, card: CARD.to_owned() }
}

/// Emits these orders, and replays none.
#[derive(Clone)]
struct Orders(RangeInclusive<u64>);

#[spout]
impl Orders {
    fn next_tuple(&mut self, out: &mut SpoutOut<Order, u64>) -> Next {
        let Some(number) = self.0.next() else { return Next::Done };
        out.emit_with_id(order(number), number);
        Next::Ready
    }

    fn fail(&mut self, _number: u64, _why: Failure) {}
}

#[derive(Clone)]
struct Sleep(Duration);

#[bolt]
impl Sleep {
    fn execute(&mut self, order: Order, out: &mut Out<Order>) {
        std::thread::sleep(self.0);
        out.emit(order);
    }
}

/// Refuses every order whose number is a multiple of this.
#[derive(Clone)]
struct Refuse(u64, &'static str);

#[bolt]
impl Refuse {
    fn prepare(&mut self, ctx: &Context) {
        ctx.counter(self.1).add(3);
        ctx.gauge("shelf").set(1.5);
        ctx.histogram("basket").record(7);
    }

    fn execute(&mut self, order: Order) -> Result<(), Fault> {
        if order.number.is_multiple_of(self.0) {
            return Err(Fault::permanent(format_args!("order {}: {}", order.number, self.1)));
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Unprepared;

#[bolt]
impl Unprepared {
    fn prepare(&mut self, _ctx: &Context) -> Result<(), Fault> {
        Err(Fault::new("the database is missing"))
    }

    fn execute(&mut self, _order: Order) {}
}

pub fn config() -> Config {
    let config = Config::default().metrics_window(Duration::from_secs(3));
    config.message_timeout(FOREVER).set("db.password", "hunter2")
}

pub fn start(name: &str, topology: Topology) -> Running {
    LocalCluster::new().submit(name, config(), topology).unwrap()
}

/// Endless, and held up by `price`, which has tasks to spare.
pub fn shop() -> Topology {
    topology! {
        spout orders = Orders(1..=u64::MAX);
        bolt price(executors = 1, tasks = 4) = Sleep(Duration::from_secs_f64(1.0 / ONE_EXECUTOR));
        bolt ship(executors = 2) = Refuse(25, "the address is incomplete");
        orders => price by shuffle;
        price => ship by fields(customer);
    }
}

/// 100 orders. Each goes to both tasks of `copy`, so `ship` gets 200, and refuses 2 as its last.
pub fn hundred() -> Topology {
    topology! {
        spout orders(max_pending = 1) = Orders(1..=100);
        bolt copy(executors = 2) = Sleep(Duration::from_millis(1));
        bolt ship = Refuse(100, AWKWARD);
        orders => copy by all;
        copy => ship by fields(customer);
    }
}

pub fn broken() -> Topology {
    topology! {
        spout orders = Orders(1..=u64::MAX);
        bolt store = Unprepared;
        orders => store by shuffle;
    }
}

/// Endless, with awkward text in a name, in tuples and in errors.
pub fn awkward() -> Topology {
    let (mut builder, options) = (TopologyBuilder::new(), Options::default);
    let orders = (1..).map(|number| Order { customer: AWKWARD.repeat(40), ..order(number) });
    let orders = builder.spout("orders", options(), Reliable::iter(orders));
    let slow = builder.bolt(AWKWARD, options(), Sleep(Duration::from_millis(20)));
    let ship = builder.bolt("ship", options(), Refuse(3, AWKWARD));
    builder.connect(orders.output().to(&slow), Shuffle::default());
    builder.connect(slow.output().to(&ship), Shuffle::default());
    builder.discard_all();
    builder.build()
}

/// Fifty components: six markets of eight, which meet in two bolts. `price-de` holds its own up.
pub fn markets() -> Topology {
    let mut builder = TopologyBuilder::new();
    let options = || Options::default().tasks(2);
    let by_customer = || Fields::new(field("customer", |order: &Order| &order.customer));
    let audit = builder.bolt("audit", options(), Refuse(200, "the ledger is locked"));
    let archive = builder.bolt("archive", options(), Refuse(u64::MAX, "refusals"));
    for market in ["us", "uk", "de", "fr", "jp", "br"] {
        let paced = (1..).map(order).inspect(|_| std::thread::sleep(Duration::from_millis(40)));
        let name = format!("orders-{market}");
        let orders = builder.spout(&name, Options::default(), Reliable::iter(paced));
        let [parse, check, price, tax, fraud, merge, bill] =
            ["parse", "check", "price", "tax", "fraud", "merge", "bill"].map(|step| {
                let millis = match (step, market) {
                    ("price", "de") => 80,
                    ("fraud", _) => 8,
                    _ => 1,
                };
                let sleep = Sleep(Duration::from_millis(millis));
                builder.bolt(&format!("{step}-{market}"), options(), sleep)
            });
        builder.connect(orders.output().to(&parse), Shuffle::default());
        for (from, to) in [(&parse, &check), (&check, &price), (&price, &tax), (&check, &fraud)] {
            builder.connect(from.output().to(to), Shuffle::default());
        }
        for (from, to) in [(&tax, &merge), (&fraud, &merge), (&merge, &bill)] {
            builder.connect(from.output().to(to), by_customer());
        }
        builder.connect(bill.output().to(&audit), Shuffle::default());
        builder.connect(bill.output().to(&archive), Shuffle::default());
    }
    builder.discard_all();
    builder.build()
}

#[derive(Clone)]
struct Halve;

#[bolt]
impl Halve {
    fn execute(&mut self, number: u64, done: &mut Out<u64>, again: &mut Out<u64>) {
        if number.is_multiple_of(2) { again.emit(number / 2) } else { done.emit(number) }
    }
}

/// It has a second stream, an edge from a bolt to itself, and a longer cycle.
pub fn cycles() -> Topology {
    topology! {
        spout numbers = Reliable::iter(1..=100_u64);
        bolt halve = Halve;
        bolt check = Halve;
        numbers => halve by shuffle;
        feedback halve.again => halve by shuffle;
        halve => check by fields(self);
        feedback check.again => halve by global;
        check => _;
    }
}
