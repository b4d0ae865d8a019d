//! Tuples from one task to another keep the order of their emits, across streams too, however the
//! tasks share their channels. Each tree still has the fate of its own tuples.

use std::collections::BTreeMap;

use proptest::prelude::*;
use storm_core::hook::EmitInfo;
use storm_core::topology::Options;
use storm_core::{KeyHasher, TopologyBuilder};
use storm_grouping::{All, Fields, Shuffle, field};
use test_support::seeded;

use crate::support::*;

/// The `serial`th emit of its task, made for the spout's tuple `tree`.
#[tuple]
struct Step {
    serial: u64,
    tree: u64,
}

/// The same under another type, with enough padding now and then to cut a batch for another worker.
#[tuple]
struct Padded(Step, String);

impl Step {
    fn is_poisoned(&self) -> bool {
        KeyHasher::hash(&self.tree).is_multiple_of(23)
    }
}

/// Emits a few tuples for each input, each on one of four streams at random.
#[derive(Clone, Default)]
struct Spread {
    serial: u64,
}

#[bolt]
impl Spread {
    fn execute(
        &mut self,
        tree: u64,
        keyed: &mut Out<Step>,
        shuffled: &mut Out<Padded>,
        copied: &mut Out<Step>,
        named: &mut Direct<Step>,
        ctx: &Context,
    ) {
        for _ in 0..emits_for(tree) {
            self.serial += 1;
            let (step, roll) = (Step { serial: self.serial, tree }, KeyHasher::hash(&self.serial));
            let tasks = ctx.tasks_of("check").unwrap();
            match roll % 4 {
                0 => keyed.emit(step),
                1 => {
                    shuffled.emit(Padded(step, "x".repeat(if roll % 97 == 1 { 70_000 } else { 0 })))
                }
                2 => copied.emit(step),
                _ => named.emit_to(tasks[(roll >> 8) as usize % tasks.len()], step),
            }
        }
    }
}

fn emits_for(tree: u64) -> u64 {
    [1, 1, 1, 0, 1, 5, 1, 2][tree as usize % 8]
}

/// Logs the sender, itself, the stream and the serial of each tuple.
#[derive(Clone)]
struct Check(Log<(TaskId, TaskId, &'static str, u64)>);

#[bolt]
impl Check {
    #[input]
    fn step(&mut self, step: Step, source: &Source, ctx: &Context) -> Result<(), Fault> {
        self.0.push((source.task(), ctx.task_id(), source.stream(), step.serial));
        if step.is_poisoned() { Err(Fault::new("poisoned")) } else { Ok(()) }
    }

    #[input]
    fn padded(&mut self, padded: Tracked<Padded>, source: &Source, ctx: &Context) {
        self.0.push((source.task(), ctx.task_id(), source.stream(), padded.0.serial));
        if padded.0.is_poisoned() { padded.fail() } else { padded.ack() }
    }
}

/// Logs the same of each emit, as a hook is told it.
#[derive(Clone)]
struct Announce(Log<(TaskId, TaskId, &'static str, u64)>);

impl TaskHook for Announce {
    fn emit(&mut self, info: &EmitInfo<'_>) {
        let tuple: &dyn std::any::Any = info.tuple;
        let padded = tuple.downcast_ref::<Padded>().map(|padded| &padded.0);
        if let Some(step) = padded.or(tuple.downcast_ref()) {
            info.targets
                .iter()
                .for_each(|&to| self.0.push((info.task, to, info.stream, step.serial)));
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Shape {
    senders: usize,
    receivers: usize,
    executors: usize,
    workers: usize,
    has_hook: bool,
}

fn shapes() -> impl Strategy<Value = Shape> {
    (1..7_usize, 1..20_usize, 1..4_usize, 1..3_usize, any::<bool>()).prop_map(
        |(senders, receivers, executors, workers, has_hook)| Shape {
            senders,
            receivers,
            executors,
            workers,
            has_hook,
        },
    )
}

fn check(shape: Shape, trees: u64, run: impl FnOnce(Config, Topology) -> Report) {
    let (numbers, arrived, announced) = (Numbers::new(0..trees), Log::new(), Log::new());
    let options =
        |tasks: usize| Options::default().tasks(tasks).executors(shape.executors.min(tasks));
    let mut builder = TopologyBuilder::new();
    let spout = builder.spout("numbers", Options::default(), numbers.clone());
    let spread = builder.bolt("spread", options(shape.senders), Spread::default());
    let check = builder.bolt("check", options(shape.receivers), Check(arrived.clone()));
    let aside = builder.bolt("aside", Options::default().tasks(2), Sink);
    builder.connect(spout.output().to(&spread), Shuffle::default());
    let by_serial = Fields::new(field("serial", |step: &Step| &step.serial));
    builder.connect(spread.stream(|it| &it.keyed).to(&check), by_serial);
    builder.connect(spread.stream(|it| &it.shuffled).to(&check), Shuffle::default());
    builder.connect(spread.stream(|it| &it.shuffled).to(&aside), Shuffle::default());
    builder.connect(spread.stream(|it| &it.copied).to(&check), All::default());
    builder.connect_direct(spread.stream(|it| &it.named).to(&check));
    let mut config = Config::default().workers(shape.workers);
    if shape.has_hook {
        config = config.task_hook(Announce(announced.clone()));
    }
    let report = run(config, builder.build());

    let (mut latest, mut copies) = (BTreeMap::new(), BTreeMap::<_, usize>::new());
    for (from, to, stream, serial) in arrived.all() {
        assert!(latest.insert((from, to), serial) < Some(serial), "{serial} from {from} is late");
        *copies.entry((from, serial, stream)).or_default() += 1;
    }
    assert_eq!(copies.len() as u64, (0..trees).map(emits_for).sum::<u64>());
    for ((.., stream), copies) in copies {
        assert_eq!(copies, if stream == "copied" { shape.receivers } else { 1 });
    }
    if shape.has_hook {
        let to_check = announced.all().into_iter().filter(|it| latest.contains_key(&(it.0, it.1)));
        assert_eq!(sorted(to_check.collect()), arrived.sorted());
    }
    for input in &report.metrics["check"].total.inputs {
        let seen = arrived.all().iter().filter(|it| it.2 == input.stream).count() as u64;
        assert_eq!((input.executed, input.acked + input.failed), (seen, seen), "{}", input.stream);
    }
    let fails = |&tree: &u64| emits_for(tree) > 0 && Step { serial: 0, tree }.is_poisoned();
    let (failed, acked): (Vec<_>, Vec<_>) = (0..trees).partition(fails);
    assert_eq!(numbers.failures().iter().map(|it| it.0).collect::<Vec<_>>(), failed);
    assert_eq!(numbers.acked.sorted(), acked);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn streams_into_one_bolt_interleave_exactly_through_rebalances(shape in shapes(), seed: u64) {
        check(shape, 400, |config, topology| {
            let sim = Simulator::new(seed).start(config, topology).unwrap();
            for executors in [shape.senders, 1] {
                sim.advance(ms(3));
                // Refused only if the run has ended already.
                let _ = sim.rebalance("spread", executors);
            }
            sim.wait().unwrap()
        });
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn streams_into_one_bolt_interleave_exactly_at_full_speed(shape in shapes()) {
        check(shape, 20_000, |config, topology| submit(config, topology).wait().unwrap());
    }
}

fn alternate(numbers: std::ops::Range<u64>, mut emit: impl FnMut(bool, u64)) {
    numbers.for_each(|number| emit(number % 3 == 0, number));
}

#[test]
fn an_async_bolts_emits_keep_their_order_across_streams() {
    #[derive(Clone)]
    struct Alternate;

    #[bolt]
    impl Alternate {
        async fn execute(&self, n: u64, first: &mut Out<u64>, second: &mut Out<u64>) {
            tokio::task::yield_now().await;
            alternate(
                n * 5..n * 5 + 5,
                |is_second, n| if is_second { second.emit(n) } else { first.emit(n) },
            );
        }
    }

    let record = Record::<u64>::new();
    let topology = topology! {
        spout numbers = Numbers::new(0..200);
        bolt alternate(concurrency = 8) = Alternate;
        bolt record = record.clone();
        numbers => alternate by shuffle;
        alternate.first => record by shuffle;
        alternate.second => record by shuffle;
    };
    assert_eq!(simulate(Config::default(), topology).wait().unwrap().acked, 200);
    assert_eq!(record.tuples(), (0..1_000).collect::<Vec<_>>());
}

#[test]
fn an_async_spouts_emits_keep_their_order_across_streams() {
    #[derive(Clone)]
    struct Alternate;

    #[spout]
    impl Alternate {
        async fn next_tuple(
            &mut self,
            first: &mut SpoutOut<u64, u64>,
            second: &mut SpoutOut<u64, u64>,
        ) -> Next {
            alternate(0..1_000, |is_second, n| {
                if is_second { second.emit_with_id(n, n) } else { first.emit_with_id(n, n) }
            });
            Next::Done
        }
    }

    let record = Record::<u64>::new();
    let topology = topology! {
        spout alternate = Alternate;
        bolt record = record.clone();
        alternate.first => record by shuffle;
        alternate.second => record by shuffle;
    };
    assert_eq!(simulate(Config::default(), topology).wait().unwrap().acked, 1_000);
    assert_eq!(record.tuples(), (0..1_000).collect::<Vec<_>>());
}
