//! At full speed, the acks of neighbouring trees travel together. Each tree must still have the fate
//! of its own tuples.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use storm_core::KeyHasher;

use crate::support::*;

const TREES: u64 = 4_000;

#[tuple]
struct Part {
    tree: u64,
    /// Beyond the last task, it goes nowhere.
    task: usize,
    is_poisoned: bool,
    /// Now and then enough that a batch for another worker is cut here.
    padding: String,
}

#[derive(Clone, Copy, Debug)]
struct Plan {
    seed: u64,
    tasks: usize,
    /// Nearly every tree has exactly one part, as when a spout's tuples are routed by key.
    is_plain: bool,
}

impl Plan {
    fn parts(self, tree: u64) -> impl Iterator<Item = Part> {
        let roll =
            move |salt: u64, sides: u64| KeyHasher::hash(&vec![self.seed, tree, salt]) % sides;
        let count = match roll(0, 300) {
            0 => 250 + roll(1, 12),
            4.. if self.is_plain => 1,
            _ => roll(1, 12),
        };
        (1..=count).map(move |part| Part {
            tree,
            task: roll(2 * part, self.tasks as u64 + 1) as usize,
            is_poisoned: roll(2 * part + 1, 200) == 0,
            padding: if roll(2 * part + 1, 60) == 1 { "x".repeat(40_000) } else { String::new() },
        })
    }

    fn delivered(self, tree: u64) -> impl Iterator<Item = Part> {
        self.parts(tree).filter(move |part| part.task < self.tasks)
    }
}

#[bolt]
impl Plan {
    fn execute(&mut self, tree: u64, out: &mut Out<Part>) {
        self.parts(tree).for_each(|part| out.emit(part));
    }
}

impl Grouping<Part> for Plan {
    fn choose(&mut self, part: &Part, chosen: &mut Chosen) {
        if part.task < self.tasks {
            chosen.add(part.task);
        }
    }
}

/// Counts each tree's parts, and fails the poisoned ones.
#[derive(Clone)]
struct Tally(Arc<[AtomicU64]>);

#[bolt]
impl Tally {
    fn execute(&mut self, part: Part) -> Result<(), Fault> {
        self.0[part.tree as usize].fetch_add(1, SeqCst);
        if part.is_poisoned { Err(Fault::new("poisoned")) } else { Ok(()) }
    }
}

#[derive(Clone)]
struct ByHand(Tally);

#[bolt]
impl ByHand {
    fn execute(&mut self, part: Tracked<Part>) {
        self.0.0[part.tree as usize].fetch_add(1, SeqCst);
        if part.is_poisoned { part.fail() } else { part.ack() }
    }
}

#[derive(Clone)]
struct Relay;

#[bolt]
impl Relay {
    fn execute(&mut self, part: Part, out: &mut Out<Part>) {
        out.emit(part);
    }
}

/// Notes how many parts of each tree had been counted when it was acked.
#[derive(Clone)]
struct Trees {
    fresh: Range<u64>,
    tally: Tally,
    outcomes: Log<(u64, Option<u64>)>,
}

#[spout]
impl Trees {
    fn new() -> Self {
        let tally = Tally((0..TREES).map(|_| 0.into()).collect());
        Self { fresh: 0..TREES, tally, outcomes: Log::new() }
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>) -> Next {
        let Some(tree) = self.fresh.next() else { return Next::Done };
        out.emit_with_id(tree, tree);
        Next::Ready
    }

    fn ack(&mut self, tree: u64) {
        self.outcomes.push((tree, Some(self.tally.0[tree as usize].load(SeqCst))));
    }

    fn fail(&mut self, tree: u64, why: Failure) {
        assert_ne!(why.reason(), Reason::Timeout);
        self.outcomes.push((tree, None));
    }
}

fn check(wire: impl Fn(Trees, Plan) -> Topology) {
    let shapes = [(1, 1), (2, 1), (3, 1), (8, 1), (9, 1), (2, 2), (8, 3), (70, 1)];
    let cases = [false, true].into_iter().flat_map(|is_plain| shapes.map(|it| (it, is_plain)));
    for (seed, ((tasks, workers), is_plain)) in (0..).zip(cases) {
        let (plan, trees) = (Plan { seed, tasks, is_plain }, Trees::new());
        let topology = wire(trees.clone(), plan);
        Simulator::new(seed)
            .start(Config::default().workers(workers), topology)
            .unwrap()
            .wait()
            .unwrap();
        let outcome = |tree| {
            let is_sound = plan.delivered(tree).all(|part| !part.is_poisoned);
            (tree, is_sound.then(|| plan.delivered(tree).count() as u64))
        };
        assert!(sorted(trees.outcomes.all()).into_iter().eq((0..TREES).map(outcome)), "{plan:?}");
    }
}

#[test]
fn a_sink_settles_each_tree_by_its_own_tuples() {
    check(|trees, plan| {
        topology! {
            spout source = trees.clone();
            bolt split = plan;
            bolt tally(tasks = plan.tasks) = trees.tally;
            source => split by shuffle;
            split => tally by custom(plan);
        }
    });
}

#[test]
fn so_does_one_that_acks_by_hand() {
    check(|trees, plan| {
        topology! {
            spout source = trees.clone();
            bolt split = plan;
            bolt tally(tasks = plan.tasks) = ByHand(trees.tally);
            source => split by shuffle;
            split => tally by custom(plan);
        }
    });
}

#[test]
fn so_does_one_behind_a_second_split() {
    check(|trees, plan| {
        topology! {
            spout source = trees.clone();
            bolt split = plan;
            bolt relay(tasks = plan.tasks) = Relay;
            bolt tally(tasks = 2) = trees.tally;
            source => split by shuffle;
            split => relay by custom(plan);
            relay => tally by fields(tree, is_poisoned);
        }
    });
}

#[test]
fn so_does_one_whose_trees_arrive_out_of_order() {
    check(|trees, plan| {
        topology! {
            spout source = trees.clone();
            bolt detour(tasks = 3, queue_capacity = 32) = branch(1);
            bolt split = plan;
            bolt tally(tasks = plan.tasks) = trees.tally;
            source => detour by fields(self);
            detour => split by shuffle;
            split => tally by custom(plan);
        }
    });
}

#[test]
fn trees_that_wait_together_in_a_queue_do_not_time_out() {
    for seed in 0..3 {
        let (plan, trees) = (Plan { seed, tasks: 2, is_plain: false }, Trees::new());
        let topology = topology! {
            spout source = trees;
            bolt split = plan;
            bolt slow(tasks = plan.tasks) = Sink;
            source => split by shuffle;
            split => slow by custom(plan);
        };
        // Rare stalls let queues grow long, so that several of them lie ahead of one tuple.
        let simulator = Simulator::new(seed).delay("slow", 0.004, ms(450));
        let config = Config::default().message_timeout(secs(1));
        let report = simulator.start(config, topology).unwrap().wait().unwrap();
        assert_eq!((report.acked, report.failed), (TREES, 0));
    }
}

/// Blocks on the first part of one tree.
#[derive(Clone)]
struct Trap {
    tree: u64,
    release: Log<()>,
}

#[bolt]
impl Trap {
    fn execute(&mut self, part: Part) {
        if (part.tree, part.task) == (self.tree, 0) {
            self.release.wait_for(1);
        }
    }
}

#[test]
fn a_stuck_task_holds_up_no_tree_that_has_nothing_in_it() {
    let (plan, trees) = (Plan { seed: 1, tasks: 3, is_plain: false }, Trees::new());
    let reaches_first = |tree| plan.delivered(tree).any(|part| part.task == 0);
    let bystander = (TREES * 3 / 4..).find(|&tree| {
        plan.delivered(tree).count() > 1 && !reaches_first(tree) && reaches_first(tree + 1)
    });
    let (bystander, release) = (bystander.unwrap(), Log::new());
    let topology = topology! {
        spout source = trees.clone();
        bolt split = plan;
        bolt trap(executors = plan.tasks) = Trap { tree: bystander + 1, release: release.clone() };
        source => split by shuffle;
        split => trap by custom(plan);
    };
    let running = submit(Config::default(), topology);
    while !trees.outcomes.take().iter().any(|&(tree, _)| tree == bystander) {
        trees.outcomes.wait_for(1);
    }
    release.push(());
    assert_eq!(running.wait().unwrap().acked, TREES);
}
