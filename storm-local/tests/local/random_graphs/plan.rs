//! Draws a topology, builds it, and says what it should compute.

use std::sync::Arc;

use parking_lot::Mutex;
use storm_core::topology::{BoltNode, Grouped, Link, Options, Stream};
use storm_core::{KeyHasher, TopologyBuilder};
use storm_grouping::{All, Fields, Global, PartialKey, Random, Shuffle, field};

use super::components::{Automatic, Awaiting, ByHand, Message, Origin, Worker, World};
use crate::support::*;

/// Keeps the trees small enough that injected faults let them complete.
const MOST_TUPLES_PER_TREE: u64 = 40;

pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed << 32)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0 += 1;
        (KeyHasher::hash(&self.0) % bound as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Spout,
    Automatic,
    Async,
    /// Holds this many inputs, and anchors its output to them all.
    Gather(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Routing {
    Shuffle,
    Local,
    Fields,
    PartialKey,
    All,
    Global,
    Random,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub style: Style,
    pub executors: usize,
    pub tasks: usize,
    /// Emits per input.
    pub fan_out: u64,
    /// Fails the first try of one key in this many.
    pub fails_one_in: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub routing: Routing,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// The spouts come first, and edges lead to later nodes, except the one feedback edge.
    pub nodes: Vec<Node>,
    pub spouts: usize,
    pub edges: Vec<Edge>,
    pub tuples_per_task: u64,
    queue_capacity: usize,
    workers: usize,
    max_pending: Option<usize>,
}

impl Plan {
    /// A plan that is not `wild` has no merging of trees and no cycle, so the model covers it.
    pub fn draw(dice: &mut Dice, wild: bool) -> Self {
        loop {
            let plan = Self::draw_any(dice, wild);
            if (0..plan.spouts)
                .all(|spout| plan.model(spout).iter().sum::<u64>() <= MOST_TUPLES_PER_TREE)
            {
                return plan;
            }
        }
    }

    fn draw_any(dice: &mut Dice, wild: bool) -> Self {
        use Routing::*;
        let (spouts, mut nodes, mut edges) = (1 + dice.below(2), Vec::new(), Vec::new());
        for to in 0..spouts + 1 + dice.below(4) {
            let gather = Style::Gather(if wild { 1 + dice.below(3) } else { 1 });
            let style = if to < spouts {
                Style::Spout
            } else {
                dice.pick(&[Style::Automatic, Style::Async, gather])
            };
            let tasks = 1 + dice.below(4);
            let (fan_out, fails_one_in) =
                (dice.pick(&[0, 1, 1, 1, 2, 3]), dice.pick(&[None, None, Some(7)]));
            nodes.push(Node {
                style,
                executors: 1 + dice.below(tasks),
                tasks,
                fan_out,
                fails_one_in,
            });
            let sure_source = dice.below(to.max(1));
            for from in (0..to).filter(|_| to >= spouts) {
                let routing = dice.pick(&[Shuffle, Local, Fields, PartialKey, All, Global, Random]);
                edges.extend((from == sure_source || dice.below(4) == 0).then_some(Edge {
                    from,
                    to,
                    routing,
                }));
            }
        }
        let Edge { from, to, .. } = dice.pick(&edges);
        if wild && dice.below(3) == 0 && nodes[to].fan_out <= 1 {
            edges.push(Edge {
                from: to,
                to: if from < spouts { to } else { from },
                routing: Shuffle,
            });
        }
        let tuples_per_task = dice.pick(if wild { &[1, 5, 15] } else { &[3, 30, 300] });
        let (queue_capacity, workers) = (dice.pick(&[1, 2, 16, 16_384]), 1 + dice.below(3));
        Self {
            nodes,
            spouts,
            edges,
            tuples_per_task,
            queue_capacity,
            workers,
            max_pending: dice.pick(&[None, None, Some(4)]),
        }
    }

    pub fn name(&self, node: usize) -> String {
        format!("node{node}")
    }

    pub fn config(&self) -> Config {
        let config = Config::default()
            .queue_capacity(self.queue_capacity)
            .workers(self.workers)
            .give_up_after(Duration::MAX);
        self.max_pending.into_iter().fold(config, Config::max_pending)
    }

    /// How many tasks get each tuple sent along an edge.
    pub fn copies(&self, edge: &Edge) -> u64 {
        if edge.routing == Routing::All { self.nodes[edge.to].tasks as u64 } else { 1 }
    }

    pub fn is_modelled(&self) -> bool {
        let merges = self.nodes.iter().any(|node| matches!(node.style, Style::Gather(2..)));
        !merges && self.edges.iter().all(|edge| edge.from < edge.to)
    }

    /// The sequential model: how many tuples of one of the spout's trees each node executes.
    pub fn model(&self, spout: usize) -> Vec<u64> {
        let mut executed = vec![0; self.nodes.len()];
        for edge in self.edges.iter().filter(|edge| edge.from < edge.to) {
            let emitted = if edge.from == spout {
                1
            } else {
                executed[edge.from] * self.nodes[edge.from].fan_out
            };
            executed[edge.to] += emitted * self.copies(edge);
        }
        executed
    }

    pub fn build(&self, world: &Arc<Mutex<World>>) -> Topology {
        enum Added {
            Spout,
            Automatic(BoltNode<Automatic>),
            Async(BoltNode<Awaiting>),
            ByHand(BoltNode<ByHand>),
        }

        let (mut builder, plan) = (TopologyBuilder::new(), Arc::new(self.clone()));
        let (mut added, mut streams) = (Vec::new(), Vec::<Stream<Message, Grouped>>::new());
        for (position, node) in self.nodes.iter().enumerate() {
            let (name, options) = (
                self.name(position),
                Options::default().executors(node.executors).tasks(node.tasks),
            );
            let worker = Worker { node: position, plan: plan.clone(), world: world.clone() };
            let (stream, bolt) = match node.style {
                Style::Spout => {
                    (builder.spout(&name, options, Origin::new(worker)).output(), Added::Spout)
                }
                Style::Automatic => {
                    let bolt = builder.bolt(&name, options, Automatic(worker));
                    (bolt.output(), Added::Automatic(bolt))
                }
                Style::Async => {
                    let bolt = builder.bolt(&name, options.concurrency(3), Awaiting(worker));
                    (bolt.output(), Added::Async(bolt))
                }
                Style::Gather(size) => {
                    let bolt = builder.bolt_with(&name, options.tick(ms(200)), move |_| {
                        ByHand::new(worker.clone(), size)
                    });
                    (bolt.output(), Added::ByHand(bolt))
                }
            };
            streams.push(stream);
            added.push(bolt);
        }
        builder.discard_all();
        for edge in &self.edges {
            let link = match &added[edge.to] {
                Added::Automatic(bolt) => streams[edge.from].to(bolt),
                Added::Async(bolt) => streams[edge.from].to(bolt),
                Added::ByHand(bolt) => streams[edge.from].to(bolt),
                Added::Spout => unreachable!("edges end at bolts"),
            };
            connect(
                &mut builder,
                if edge.from < edge.to { link } else { link.feedback() },
                edge.routing,
            );
        }
        builder.build()
    }
}

fn connect(builder: &mut TopologyBuilder, link: Link<Message, Grouped>, routing: Routing) {
    let key = field("key", |message: &Message| &message.key);
    match routing {
        Routing::Shuffle => builder.connect(link, Shuffle::default()),
        Routing::Local => builder.connect(link, Shuffle::local()),
        Routing::Fields => builder.connect(link, Fields::new(key)),
        Routing::PartialKey => builder.connect(link, PartialKey::new(key)),
        Routing::All => builder.connect(link, All::default()),
        Routing::Global => builder.connect(link, Global),
        Routing::Random => builder.connect(link, Random::default()),
    }
}
