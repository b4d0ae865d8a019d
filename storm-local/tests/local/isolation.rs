//! Finding the tuples at fault behind a bolt that gathers many into one.

use std::collections::{BTreeSet, HashMap};

use futures_util::StreamExt;
use proptest::prelude::*;
use storm_local::{DeadLetter, Reliable};

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3_600);

#[tuple]
pub struct Group {
    pub members: Vec<u64>,
}

/// Emits what it holds as one tuple: when it has `size`, on a tick, and at the end of the input.
pub struct Grouper {
    size: usize,
    holds: bool,
    held: Vec<Tracked<u64>>,
}

#[bolt]
impl Grouper {
    pub fn new(size: usize, holds: bool) -> Self {
        Self { size, holds, held: Vec::new() }
    }

    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<Group>) {
        if self.holds {
            input.hold_for(2 * HOUR);
        }
        self.held.push(input);
        if self.held.len() == self.size {
            self.flush(out);
        }
    }

    fn tick(&mut self, out: &mut Out<Group>) {
        self.flush(out);
    }

    fn flush(&mut self, out: &mut Out<Group>) {
        if !self.held.is_empty() {
            let members = self.held.iter().map(|held| **held).collect();
            out.emit_anchored(&self.held, Group { members });
            self.held.drain(..).for_each(Tracked::ack);
        }
    }
}

/// Refuses every group with a poison tuple in it, and the calls whose numbers are `slips`.
#[derive(Clone)]
struct Store {
    poisons: BTreeSet<u64>,
    slips: BTreeSet<usize>,
    calls: usize,
    stored: Log<u64>,
}

#[bolt]
impl Store {
    fn new(case: &Case) -> Self {
        let (poisons, slips) = (case.poisons.clone(), case.slips.clone());
        Self { poisons, slips, calls: 0, stored: Log::new() }
    }

    fn execute(&mut self, group: Group) -> Result<(), Fault> {
        self.calls += 1;
        if group.members.iter().any(|member| self.poisons.contains(member)) {
            return Err(Fault::permanent("poison"));
        } else if self.slips.contains(&self.calls) {
            return Err(Fault::new("a slip"));
        }
        group.members.into_iter().for_each(|member| self.stored.push(member));
        Ok(())
    }
}

#[derive(Clone, Debug, Default)]
struct Case {
    seed: u64,
    tuples: u64,
    /// The time between two tuples from the source.
    gap: Duration,
    more_spout_tasks: usize,
    size: Option<usize>,
    tick: Option<Duration>,
    holds: bool,
    poisons: BTreeSet<u64>,
    slips: BTreeSet<usize>,
}

struct Outcome {
    report: Report,
    /// The longest that the source went unread.
    longest_stop: Duration,
}

impl Case {
    /// Checks that the poison tuples, and only they, are dead letters, and the rest stored once.
    fn run(&self) -> Outcome {
        let (store, letters) = (Store::new(self), Record::<DeadLetter<u64>>::new());
        let (&Self { gap, size, holds, .. }, reads) = (self, Log::new());
        let log = reads.clone();
        let source = futures_util::stream::iter(0..self.tuples).then(move |n| {
            log.push(tokio::time::Instant::now());
            async move {
                if !gap.is_zero() {
                    tokio::time::sleep(gap).await;
                }
                n
            }
        });
        let mut builder = storm_core::TopologyBuilder::new();
        let options = storm_core::topology::Options::default;
        let tasks = options().executors(1 + self.more_spout_tasks);
        let numbers = builder.spout("numbers", tasks, Reliable::stream(source));
        let ticks = self.tick.into_iter().fold(options(), |it, period| it.tick(period));
        let grouper = builder
            .bolt_with("grouper", ticks, move |_| Grouper::new(size.unwrap_or(usize::MAX), holds));
        let sink = builder.bolt("store", options(), store.clone());
        let quarantine = builder.bolt("letters", options(), letters.clone());
        builder.connect(numbers.output().to(&grouper), storm_grouping::Shuffle::default());
        builder.connect(grouper.output().to(&sink), storm_grouping::Shuffle::default());
        let dead_letters = numbers.stream(|streams| &streams.dead_letters);
        builder.connect(dead_letters.to(&quarantine), storm_grouping::Shuffle::default());
        let simulation = Simulator::new(self.seed).start(Config::default(), builder.build());
        let report = simulation.unwrap().wait().unwrap();

        let (poisons, innocent): (Vec<_>, Vec<_>) =
            (0..self.tuples).partition(|n| self.poisons.contains(n));
        assert_eq!(sorted(letters.tuples().iter().map(|it| it.tuple).collect()), poisons);
        assert_eq!(sorted(store.stored.take()), innocent);
        let stops = reads.all();
        let longest_stop = stops.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or_default();
        Outcome { report, longest_stop }
    }
}

/// A source that gives 100 tuples per tick, for 150 ticks.
fn steady(tick: Duration) -> Case {
    let (gap, holds) = (tick / 100, tick > secs(10));
    Case { tuples: 15_000, gap, tick: Some(tick), holds, ..Case::default() }
}

#[test]
fn a_one_off_error_costs_one_replay_of_its_group() {
    for tick in [secs(1), HOUR] {
        let case = Case { tuples: 500, slips: [1].into(), ..steady(tick) };
        let Outcome { report, longest_stop } = case.run();
        assert!((90..=101).contains(&report.replays), "{}", report.replays);
        assert!(longest_stop < 2 * case.gap, "{longest_stop:?}");
    }
    let all_at_once = Case { gap: Duration::ZERO, slips: [1].into(), ..steady(secs(1)) };
    let report = all_at_once.run().report;
    assert!(report.replays <= 15_000 && report.metrics.uptime < secs(3));
}

#[test]
fn a_poison_tuple_is_found_by_halves() {
    for poison in [0, 1_234, 9_999] {
        let poisons = [poison].into();
        let case = Case { tuples: 10_000, gap: Duration::ZERO, poisons, ..steady(secs(1)) };
        let groups = case.run().report.metrics["store"].total.executed;
        assert!(groups <= 2 * 16, "{groups}");
    }
}

#[test]
fn the_source_keeps_flowing_while_poison_is_sought() {
    for tick in [secs(1), secs(120)] {
        let case = Case { poisons: [7, 60, 420].into(), ..steady(tick) };
        let longest_stop = case.run().longest_stop;
        assert!(longest_stop < 2 * case.gap, "{longest_stop:?}");
    }
}

#[test]
fn poison_in_every_group_condemns_no_other_tuple() {
    let poisons = (0..6_000).step_by(70).collect();
    Case { tuples: 6_000, poisons, ..steady(secs(1)) }.run();
}

/// Holds each number for an hour, until the other of its pair comes.
#[derive(Default)]
struct Pair(HashMap<u64, Tracked<u64>>);

#[bolt]
impl Pair {
    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<Group>) {
        let Some(other) = self.0.remove(&(*input ^ 1)) else {
            input.hold_for(HOUR);
            return drop(self.0.insert(*input, input));
        };
        out.emit_anchored([&input, &other], Group { members: vec![*input, *other] });
        [input, other].into_iter().for_each(Tracked::ack);
    }
}

#[test]
fn a_join_gets_its_pairs_back_and_one_that_cannot_be_parted_is_given_up_whole() {
    let case = Case { poisons: [42].into(), slips: [3, 4].into(), ..Case::default() };
    let (store, letters) = (Store::new(&case), Record::<DeadLetter<u64>>::new());
    let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Reliable::channel(receiver);
            bolt pair = |_| Pair::default();
            bolt store = store.clone();
            bolt letters = letters.clone();
            numbers => pair by shuffle;
            pair => store by shuffle;
            numbers.dead_letters => letters by shuffle;
        },
    );
    for batch in 1..=5 {
        (100 * batch - 100..100 * batch).for_each(|n| sender.send(n).unwrap());
        sim.advance(secs(2));
        assert_eq!(store.stored.len() as u64, 100 * batch - 2);
    }
    drop(sender);
    assert!(sim.wait().unwrap().metrics.uptime < HOUR / 4);
    assert_eq!(sorted(letters.tuples().iter().map(|it| it.tuple).collect()), [42, 43]);
}

fn cases() -> impl Strategy<Value = Case> {
    let source = (any::<u64>(), 1..400_u64, prop::sample::select(vec![0, 2, 30]), 0..3_usize);
    let size = prop::option::of(2..60_usize);
    let tick = prop::option::of(prop::sample::select(vec![ms(50), secs(1), secs(20)]));
    let poisons = prop::collection::btree_set(0..400_u64, 0..8);
    let slips = prop::collection::btree_set(1..40_usize, 0..4);
    (source, size, tick, any::<bool>(), poisons, slips).prop_map(
        |((seed, tuples, gap, more_spout_tasks), size, tick, holds, poisons, slips)| Case {
            seed,
            tuples,
            gap: ms(gap),
            more_spout_tasks,
            size,
            tick,
            holds,
            poisons,
            slips,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..ProptestConfig::default()
    })]

    #[test]
    fn exactly_the_poison_tuples_become_dead_letters(case in cases()) {
        case.run();
    }
}
