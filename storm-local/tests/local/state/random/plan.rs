//! Draws a stateful topology, and builds it anew for each run.

use fastrand::Rng;
use storm_core::macro_support::Accepts;
use storm_core::topology::{BoltNode, Grouped, Options, Stream};
use storm_core::{Bolt, TopologyBuilder};
use storm_grouping::{All, Fields, Global, Shuffle, field};
use storm_local::{RetryPolicy, Sink};

use super::components::*;
use super::probe::Probe;
use super::sources::{AsyncSource, Rates, Source};
use crate::sink::database::{Database, Row};
use crate::support::*;

pub const MAX_TRIES: u32 = 3;
const BOLTS: &[Kind] = {
    use Kind::*;
    &[Relay, Async, Batcher, Lookup, Keeper, Keeper, Fragile, Total, Delay]
};
/// `All` is last, since a sink cannot have it.
const ROUTINGS: &[Routing] = &[Routing::Shuffle, Routing::Fields, Routing::Global, Routing::All];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Source,
    AsyncSource,
    Relay,
    Async,
    Batcher,
    Lookup,
    Keeper,
    Fragile,
    Total,
    Delay,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Routing {
    Shuffle,
    Fields,
    Global,
    All,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub number: usize,
    pub kind: Kind,
    /// That of all its inputs, unless its state needs another.
    pub routing: Routing,
    /// A spout's, which may not change.
    pub tasks: usize,
    /// How many rows each task of a source has.
    pub rows: u64,
    /// From 1 to 4: a source's pause, a batch's size, a relay's emits, and so on.
    pub size: u64,
    /// One row in this many always fails, if any.
    pub poison: Option<u64>,
    /// The share of the other calls that fail, and succeed when tried again.
    pub flakiness: f64,
}

#[derive(Debug)]
pub struct Plan {
    pub nodes: Vec<Node>,
    /// By node, the earlier ones that it takes rows from.
    pub inputs: Vec<Vec<usize>>,
    /// The nodes whose rows go to the sink.
    pub outputs: Vec<usize>,
}

impl Node {
    pub fn name(&self) -> String {
        format!("{:?} {}", self.kind, self.number)
    }
}

impl Plan {
    pub fn draw(dice: &mut Rng) -> Self {
        let (sources, bolts) = (dice.usize(1..=3), dice.usize(1..=4));
        let (mut nodes, mut inputs) = (Vec::new(), Vec::new());
        for number in 0..sources + bolts {
            let (kinds, senders): (&[_], _) = match number < sources {
                true => (&[Kind::Source, Kind::Source, Kind::AsyncSource], 0),
                false => (BOLTS, dice.usize(1..=2)),
            };
            nodes.push(Node {
                number,
                kind: *dice.choice(kinds).unwrap(),
                routing: *dice.choice(ROUTINGS).unwrap(),
                tasks: dice.usize(1..=2),
                rows: dice.u64(..24),
                size: dice.u64(1..=4),
                poison: dice.choice([None, Some(5), Some(20)]).unwrap(),
                flakiness: dice.choice([0.0, 0.05, 0.2]).unwrap(),
            });
            let mut from: Vec<_> = (0..senders).map(|_| dice.usize(..number)).collect();
            from.dedup();
            inputs.push(from);
        }
        let is_output = |it: &usize| !inputs.concat().contains(it) || dice.u8(..4) == 0;
        Self { outputs: (0..nodes.len()).filter(is_output).collect(), nodes, inputs }
    }

    /// With numbers of tasks and executors, and queues, that are drawn each time.
    pub fn build(
        &self,
        dice: &mut Rng,
        probe: &Probe,
        (rows, letters): (&Database, &Database<u64>),
    ) -> Topology {
        let (mut builder, mut wiring) = (TopologyBuilder::new(), Wiring::default());
        for (&node, inputs) in self.nodes.iter().zip(&self.inputs) {
            let inputs: Vec<_> = inputs.iter().map(|&from| wiring.outputs[from]).collect();
            wiring.add(&mut builder, Part { node, probe: probe.clone() }, &inputs, dice);
        }
        let Wiring { outputs, mut summaries, letters: mut dead } = wiring;

        let max_staged = dice.choice([60, 1 << 20, 1 << 20]).unwrap();
        let sink = Sink::publishing(rows.clone()).batch(dice.usize(4..60), ms(1));
        let sink = builder.bolt("sink", bolt_options(dice), sink.max_staged(max_staged));
        summaries.extend(self.outputs.iter().map(|&from| outputs[from]));
        let routing = ROUTINGS[dice.usize(..3)];
        connect(&mut builder, &summaries, &sink, routing);

        dead.push(sink.dead_letters());
        let stamp = builder.bolt("stamp", Options::default(), Stamp(probe.clone()));
        dead.iter().for_each(|dead| builder.connect(dead.to(&stamp), Shuffle::default()));
        let letters =
            builder.bolt("letters", bolt_options(dice), Sink::publishing(letters.clone()));
        builder.connect(stamp.output().to(&letters), Shuffle::default());
        builder.build()
    }
}

type Rows = Stream<Row, Grouped>;

/// The streams of the nodes so far.
#[derive(Default)]
struct Wiring {
    outputs: Vec<Rows>,
    summaries: Vec<Rows>,
    letters: Vec<Stream<storm_local::DeadLetter<Row>, Grouped>>,
}

impl Wiring {
    fn add(&mut self, builder: &mut TopologyBuilder, part: Part, inputs: &[Rows], dice: &mut Rng) {
        let Node { kind, routing, tasks, size, .. } = part.node;
        let (name, options) = (&part.node.name(), bolt_options(dice));
        let of_spout = Options::default().tasks(tasks).executors(dice.usize(1..=tasks));
        macro_rules! outputs_of {
            ($bolt:ident) => {{
                self.letters.push($bolt.dead_letters());
                $bolt.output()
            }};
        }
        macro_rules! unkeyed {
            ($bolt:expr) => {{
                let bolt = $bolt;
                connect(builder, inputs, &bolt, routing);
                outputs_of!(bolt)
            }};
        }
        macro_rules! keyed {
            ($bolt:expr, $grouping:expr) => {{
                let bolt = $bolt;
                inputs.iter().for_each(|input| builder.connect(input.to(&bolt), $grouping));
                self.summaries.push(bolt.stream(|it| &it.summary));
                outputs_of!(bolt)
            }};
        }
        let by_key = || Fields::new(field("key", |it: &Row| &it.key));
        let output = match kind {
            Kind::Source if size == 4 => {
                builder.spout(name, of_spout.max_pending(5), Source(part)).output()
            }
            Kind::Source => builder.spout(name, of_spout, Source(part)).output(),
            Kind::AsyncSource => builder.spout(name, of_spout, AsyncSource(part)).output(),
            Kind::Relay => unkeyed!(builder.bolt(name, options, Relay(part))),
            Kind::Async => {
                let options = options.concurrency(size as usize).ordered(dice.bool());
                unkeyed!(builder.bolt(name, options, Awaiting(part)))
            }
            Kind::Batcher => {
                let batcher = move |_: &Context| Batcher(part.clone(), Vec::new());
                unkeyed!(builder.bolt_with::<Batcher, _>(name, options, batcher))
            }
            Kind::Lookup => {
                let first = Options::default().read_first(true);
                let rates = builder.spout(&format!("rates of {name}"), first, Rates(part.clone()));
                let bolt = builder.bolt(name, options, Lookup(part));
                builder.connect(rates.output().to(&bolt), All::default());
                unkeyed!(bolt)
            }
            Kind::Keeper => keyed!(builder.bolt(name, options, Keeper(part)), by_key()),
            Kind::Fragile => keyed!(builder.bolt(name, options, Fragile(part)), by_key()),
            Kind::Total => keyed!(builder.bolt(name, options, Total(part)), Global),
            Kind::Delay => {
                let options = if size == 1 { options.tick(ms(9)) } else { options };
                let bolt = builder.bolt(name, options, Delay(part));
                inputs.iter().for_each(|input| builder.connect(input.to(&bolt), by_key()));
                outputs_of!(bolt)
            }
        };
        self.outputs.push(output);
    }
}

fn bolt_options(dice: &mut Rng) -> Options {
    let retries = RetryPolicy::default().max_tries(MAX_TRIES).back_off(ms(1), ms(4));
    let tasks = dice.choice([1, 1, 2, 2, 3]).unwrap();
    let options = Options::default().tasks(tasks).executors(dice.usize(1..=tasks)).retries(retries);
    if dice.u8(..4) == 0 { options.queue_capacity(2) } else { options }
}

fn connect<B: Bolt + Accepts<Row, B::Mode>>(
    builder: &mut TopologyBuilder,
    inputs: &[Rows],
    bolt: &BoltNode<B>,
    routing: Routing,
) {
    for link in inputs.iter().map(|input| input.to(bolt)) {
        match routing {
            Routing::Shuffle => builder.connect(link, Shuffle::default()),
            Routing::Fields => builder.connect(link, Fields::new(field("key", |it: &Row| &it.key))),
            Routing::Global => builder.connect(link, Global),
            Routing::All => builder.connect(link, All::default()),
        }
    }
}
