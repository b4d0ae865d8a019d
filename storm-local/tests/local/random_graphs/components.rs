//! Components that keep an independent account of every tree.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::plan::{Plan, Routing};
use crate::support::*;

/// Ends cycles.
const MOST_HOPS: u32 = 6;
/// Bounds a run in which faults never let some tree complete.
const MOST_TRIES: u32 = 30;

#[tuple]
pub struct Message {
    pub key: u64,
    trees: BTreeSet<usize>,
    is_replay: bool,
    hops: u32,
    /// Rises with each emit, in the order in which the sender took its inputs.
    serial: u64,
}

#[derive(Default)]
pub struct World {
    trees: Vec<Tree>,
    serials: u64,
    last_serials: HashMap<(TaskId, TaskId), u64>,
    homes_of_keys: HashMap<(usize, u64), TaskId>,
    given_up: u64,
    violations: Vec<String>,
}

struct Tree {
    spout: usize,
    emitter: TaskId,
    /// Tuples sent and not yet processed.
    unprocessed: u64,
    executed: Vec<u64>,
    outcomes: Vec<bool>,
}

impl World {
    fn require(&mut self, holds: bool, promise: &str) {
        self.violations.extend((!holds).then(|| promise.to_owned()));
    }

    pub fn check(&self, plan: &Plan, report: &Report) {
        assert_eq!((&self.violations[..], report.panics), (&[][..], 0));
        assert!(self.trees.iter().all(|tree| tree.outcomes.len() == 1), "one outcome per emit");
        assert!(
            report
                .metrics
                .components
                .iter()
                .all(|each| each.pending + each.queued == 0 || !report.drained)
        );
        let left_in_ledgers: u64 =
            report.metrics.components.iter().map(|each| each.total.failed_by(Reason::Killed)).sum();
        assert!(left_in_ledgers == 0 || !report.drained, "the ledgers end empty");
        let acked: Vec<_> = self.trees.iter().filter(|tree| tree.outcomes[0]).collect();
        let (emitted, acks) = (self.trees.len() as u64, acked.len() as u64);
        assert_eq!((report.emitted, report.acked, report.failed), (emitted, acks, emitted - acks));
        if report.end == End::InputEnded {
            let tasks: usize = plan.nodes[..plan.spouts].iter().map(|node| node.tasks).sum();
            assert_eq!(acks + self.given_up, tasks as u64 * plan.tuples_per_task);
        }
        if plan.is_modelled() {
            acked.iter().for_each(|tree| assert_eq!(tree.executed, plan.model(tree.spout)));
        }
    }
}

/// One node's access to the plan and the account.
#[derive(Clone)]
pub struct Worker {
    pub node: usize,
    pub plan: Arc<Plan>,
    pub world: Arc<Mutex<World>>,
}

impl Worker {
    fn announce(&self, mut message: Message) -> Message {
        let edges = self.plan.edges.iter().filter(|edge| edge.from == self.node);
        let copies: u64 = edges.map(|edge| self.plan.copies(edge)).sum();
        let mut world = self.world.lock();
        message.trees.iter().for_each(|&tree| world.trees[tree].unprocessed += copies);
        world.serials += 1;
        message.serial = world.serials;
        message
    }

    fn receive(&self, message: &Message, source: &Source, ctx: &Context) -> Result<(), Fault> {
        let (mut world, task) = (self.world.lock(), ctx.task_id());
        let last = world.last_serials.insert((source.task(), task), message.serial);
        world.require(last < Some(message.serial), "tuples between two tasks keep their order");
        let from = ctx.graph().position(source.component()).unwrap();
        if self
            .plan
            .edges
            .iter()
            .any(|edge| (edge.from, edge.to, edge.routing) == (from, self.node, Routing::Fields))
        {
            let home = *world.homes_of_keys.entry((self.node, message.key)).or_insert(task);
            world.require(home == task, "equal keys meet");
        }
        let fails = self.plan.nodes[self.node]
            .fails_one_in
            .is_some_and(|period| message.key.is_multiple_of(period));
        if fails && !message.is_replay { Err(Fault::new("a planned failure")) } else { Ok(()) }
    }

    /// The tuples to emit for some inputs.
    fn children<'a>(&self, inputs: impl Iterator<Item = &'a Message>) -> Vec<Message> {
        let merge = |mut all: Message, next: Message| {
            all.trees.extend(next.trees);
            Message {
                hops: all.hops.max(next.hops),
                is_replay: all.is_replay || next.is_replay,
                ..all
            }
        };
        let Some(parent) = inputs.cloned().reduce(merge).filter(|parent| parent.hops < MOST_HOPS)
        else {
            return Vec::new();
        };
        let child = |copy| {
            self.announce(Message {
                key: parent.key + copy,
                hops: parent.hops + 1,
                ..parent.clone()
            })
        };
        (0..self.plan.nodes[self.node].fan_out).map(child).collect()
    }

    fn complete(&self, message: &Message) {
        let mut world = self.world.lock();
        for &tree in &message.trees {
            world.trees[tree].unprocessed -= 1;
            world.trees[tree].executed[self.node] += 1;
        }
    }
}

#[derive(Clone)]
pub struct Origin {
    worker: Worker,
    /// Keys, and how often each has been tried.
    todo: VecDeque<(u64, u32)>,
}

pub struct Id {
    tree: usize,
    key: u64,
    tries: u32,
}

#[spout]
impl Origin {
    pub fn new(worker: Worker) -> Self {
        Self { todo: (0..worker.plan.tuples_per_task).map(|key| (key, 0)).collect(), worker }
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<Message, Id>, ctx: &Context) -> Next {
        let Some((key, tries)) = self.todo.pop_front() else { return Next::Done };
        let tree = {
            let (mut world, executed) =
                (self.worker.world.lock(), vec![0; self.worker.plan.nodes.len()]);
            let (spout, emitter) = (self.worker.node, ctx.task_id());
            world.trees.push(Tree {
                spout,
                emitter,
                unprocessed: 0,
                executed,
                outcomes: Vec::new(),
            });
            world.trees.len() - 1
        };
        let message =
            Message { key, trees: [tree].into(), is_replay: tries > 0, hops: 0, serial: 0 };
        out.emit_with_id(self.worker.announce(message), Id { tree, key, tries: tries + 1 });
        Next::Ready
    }

    fn ack(&mut self, id: Id, ctx: &Context) {
        self.settle(&id, true, ctx);
    }

    fn fail(&mut self, id: Id, ctx: &Context) {
        self.settle(&id, false, ctx);
        if id.tries < MOST_TRIES {
            self.todo.push_back((id.key, id.tries));
        } else {
            self.worker.world.lock().given_up += 1;
        }
    }

    fn settle(&self, id: &Id, is_ack: bool, ctx: &Context) {
        let mut world = self.worker.world.lock();
        world.trees[id.tree].outcomes.push(is_ack);
        let Tree { emitter, unprocessed, .. } = world.trees[id.tree];
        world.require(emitter == ctx.task_id(), "an outcome reaches the emitting task");
        world.require(!is_ack || unprocessed == 0, "an acked tree was wholly processed");
    }
}

#[derive(Clone)]
pub struct Automatic(pub Worker);

#[bolt]
impl Automatic {
    fn execute(
        &mut self,
        input: Message,
        source: &Source,
        ctx: &Context,
        out: &mut Out<Message>,
    ) -> Result<(), Fault> {
        let verdict = self.0.receive(&input, source, ctx);
        // It emits even when it is about to fail, which must not complete the tree.
        self.0.children([&input].into_iter()).into_iter().for_each(|child| out.emit(child));
        verdict.map(|()| self.0.complete(&input))
    }
}

#[derive(Clone)]
pub struct Awaiting(pub Worker);

#[bolt]
impl Awaiting {
    async fn execute(
        &self,
        input: Message,
        source: &Source,
        ctx: &Context,
        out: &mut Out<Message>,
    ) -> Result<(), Fault> {
        self.0.receive(&input, source, ctx)?;
        self.0.children([&input].into_iter()).into_iter().for_each(|child| out.emit(child));
        if ctx.is_simulated() {
            tokio::time::sleep(ms(input.serial % 5)).await;
        } else if input.serial.is_multiple_of(2) {
            tokio::task::yield_now().await;
        }
        self.0.complete(&input);
        Ok(())
    }
}

pub struct ByHand {
    worker: Worker,
    size: usize,
    held: Vec<Tracked<Message>>,
}

#[bolt]
impl ByHand {
    pub fn new(worker: Worker, size: usize) -> Self {
        Self { worker, size, held: Vec::new() }
    }

    fn execute(
        &mut self,
        input: Tracked<Message>,
        source: &Source,
        ctx: &Context,
        out: &mut Out<Message>,
    ) -> Result<(), Fault> {
        self.worker.receive(&input, source, ctx)?;
        self.held.push(input);
        if self.held.len() == self.size {
            self.flush(out);
        }
        Ok(())
    }

    fn tick(&mut self, out: &mut Out<Message>) {
        self.flush(out);
    }

    fn flush(&mut self, out: &mut Out<Message>) {
        for child in self.worker.children(self.held.iter().map(|held| &**held)) {
            out.emit_anchored(&self.held, child);
        }
        for held in self.held.drain(..) {
            self.worker.complete(&held);
            held.ack();
        }
    }
}
