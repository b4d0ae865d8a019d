//! A publisher's tuples are each written or a dead letter, once, whatever happens.

use storm_core::engine::{Inheritance, Participant};
use storm_core::{Blocking, Bolt, Execute, Input, Load};
use storm_local::testkit::MemoryStore;
use storm_local::{Checkpoints, DeadLetter, RetryPolicy, Sink};
use test_support::{Counting, assert_mentions};

use super::database::{Database, Numbered, Row};
use crate::support::*;

const KEYS: u64 = 7;
const DAY: Duration = Duration::from_secs(24 * 3_600);

#[derive(Clone)]
struct Keyed;

#[bolt]
impl Keyed {
    fn execute(&mut self, number: u64, out: &mut Out<Row>) {
        out.emit(Row { key: number % KEYS, number });
    }
}

/// What outlasts a run.
struct World {
    seed: u64,
    store: MemoryStore,
    rows: Database,
    letters: Database<DeadLetter<Row>>,
}

impl World {
    fn new(seed: u64) -> Self {
        let (rows, letters) = (Database::new(seed), Database::new(!seed));
        Self { seed, store: MemoryStore::new(), rows, letters }
    }

    fn config(&self) -> Config {
        Config::default().checkpoints(Checkpoints::store(self.store.connect()).every(ms(100)))
    }

    fn sink(&self) -> Sink<Database> {
        Sink::publishing(self.rows.clone()).batch(16, ms(10))
    }

    /// The numbers come at 1,000 a second.
    fn topology(&self, end: u64, tasks: usize, sink: Sink<Database>) -> Topology {
        let retries = RetryPolicy::default().max_tries(3);
        topology! {
            spout numbers = Counting::below(end).paced(10, ms(10));
            bolt keyed = Keyed;
            bolt store(executors = tasks, retries = retries) = sink;
            bolt letters = Sink::publishing(self.letters.clone());
            numbers => keyed by shuffle;
            keyed => store by fields(key);
            store.dead_letters => letters by shuffle;
        }
    }

    fn start(&self, end: u64, tasks: usize) -> Simulation {
        self.start_with(end, tasks, self.sink())
    }

    fn start_with(&self, end: u64, tasks: usize, sink: Sink<Database>) -> Simulation {
        Simulator::new(self.seed).start(self.config(), self.topology(end, tasks, sink)).unwrap()
    }

    /// Crashes while a checkpoint has tuples that are not published.
    fn crash_in_an_outage(&self, end: u64, tasks: usize) {
        let sim = self.start(end, tasks);
        sim.advance(ms(250));
        self.rows.lock().is_down = true;
        sim.advance(secs(1));
        drop(sim);
        self.rows.lock().is_down = false;
    }

    #[track_caller]
    fn assert_once(&self, end: u64) {
        let (rows, seed) = (self.rows.rows(), self.seed);
        for key in 0..KEYS {
            assert!(rows.iter().filter(|&row| row % KEYS == key).is_sorted(), "seed {seed}");
        }
        let all = sorted([rows, self.letters.rows()].concat());
        assert_eq!(all, Vec::from_iter(0..end), "seed {seed}");
    }
}

#[test]
fn through_crashes_outages_refusals_rescales_and_runs_that_wake() {
    let seeds = std::env::var("SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (world, mut random) = (World::new(seed), fastrand::Rng::with_seed(seed));
        world.rows.lock().unencodable = |row| row == 500;
        world.rows.lock().refuses = |row, random| match row % 101 {
            // Another try, or another run, may get these through.
            3 | 50 if random.bool() => Some(Fault::permanent("by chance")),
            20 => Some(Fault::new("for now")),
            70..=73 => Some(Fault::permanent("for good")),
            _ => None,
        };
        world.rows.lock().unreliability = random.f64() * 0.3;
        world.letters.lock().unreliability = random.f64() * 0.3;
        let mut frozen: Vec<Simulation> = Vec::new();
        for _ in 0..random.usize(1..10) {
            let sink = world.sink().max_staged(if random.bool() { 100 } else { 1 << 20 });
            let sim = world.start_with(1_000, random.usize(1..5), sink);
            for _ in 0..random.usize(..40) {
                world.rows.lock().is_down = random.u8(..10) == 0;
                sim.advance(ms(random.u64(..40)));
                if let Some(old) = random.choice(&frozen) {
                    old.advance(ms(random.u64(..10)));
                }
            }
            match random.u8(..4) {
                0 => frozen.push(sim),
                1 => _ = sim.kill(ms(random.u64(..100))),
                _ => drop(sim),
            }
        }
        world.rows.lock().is_down = false;
        let last = world.start(1_000, random.usize(1..5)).wait();
        last.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        frozen.iter().for_each(|old| old.advance(secs(60)));
        world.assert_once(1_000);
        let letters = world.letters.rows();
        assert!(
            letters.iter().all(|row| matches!(row % 101, 3 | 50 | 20 | 70..=73) || *row == 500)
        );
    }
}

#[test]
fn nothing_is_written_before_its_checkpoint_is_complete() {
    let world = World::new(1);
    let config = Config::default().checkpoints(Checkpoints::store(world.store.clone()));
    let sim = simulate(config, world.topology(2_000, 2, world.sink()));
    sim.advance(ms(1_500));
    let before = world.rows.rows();
    assert!(before.len() > 500);
    world.store.go_away_for(secs(60));
    sim.advance(secs(59));
    assert_eq!(world.rows.rows(), before);
    sim.wait().unwrap();
    world.assert_once(2_000);
}

#[test]
fn a_long_outage_holds_back_the_source_and_loses_nothing() {
    let world = World::new(1);
    let topology = topology! {
        spout numbers = Counting::below(200_000);
        bolt store = Sink::publishing(world.rows.retyped::<u64>()).max_staged(10_000);
        numbers => store by shuffle;
    };
    world.rows.lock().is_down = true;
    let sim = simulate(world.config(), topology);
    sim.advance(DAY / 24);
    let metrics = sim.metrics();
    assert!(metrics["numbers"].total.emitted < 100_000);
    assert!(metrics["store"].total.gauges["outage_seconds"] > 3_590.0);
    assert_mentions(&metrics["store"].errors[0].message, &["no answer", "keeps trying"]);
    world.rows.lock().is_down = false;
    sim.wait().unwrap();
    assert_eq!(world.rows.rows(), Vec::from_iter(0..200_000));
}

#[test]
fn a_kill_ends_a_sink_that_is_full_and_waits_for_the_store() {
    let world = World::new(1);
    let config = Config::default().checkpoints(Checkpoints::store(world.store.clone()));
    let sim = simulate(config, world.topology(2_000, 1, world.sink().max_staged(100)));
    sim.advance(ms(500));
    world.store.go_away_for(DAY);
    sim.advance(secs(1));
    assert!(!sim.kill(secs(1)).unwrap().drained);
    world.start(2_000, 1).wait().unwrap();
    world.assert_once(2_000);
}

#[test]
fn much_output_does_not_wait_for_the_period() {
    let world = World::new(1);
    let config = Config::default().checkpoints(Checkpoints::store(world.store.clone()).every(DAY));
    let sim = simulate(config, world.topology(10_000, 1, world.sink().max_staged(1_000)));
    sim.advance(secs(5));
    assert!(world.rows.rows().len() > 4_000);
}

#[test]
fn a_letter_has_the_tuple_its_tries_and_its_cause_even_after_a_crash() {
    let world = World::new(1);
    world.rows.lock().refuses = |row, _| (row == 5).then(|| Fault::new("no such parent"));
    let letters = Log::<DeadLetter<u64>>::new();
    let start = || {
        let topology = topology! {
            spout numbers = Counting::below(10);
            bolt store = Sink::publishing(world.rows.retyped::<u64>());
            bolt letters = letters.clone();
            numbers => store by shuffle;
            store.dead_letters => letters by shuffle;
        };
        let config = Config::default().checkpoints(Checkpoints::store(world.store.clone()));
        simulate(config, topology)
    };
    let sim = start();
    while !world.rows.rows().contains(&4) {
        sim.advance(ms(1));
    }
    world.store.fail_after(0, Fault::transient("it is away"));
    sim.advance(secs(60));
    drop(sim);
    let first = letters.take();
    assert_eq!(world.rows.rows(), [0, 1, 2, 3, 4, 6, 7, 8, 9]);

    world.store.heal();
    world.rows.lock().refuses = |_, _| None;
    start().wait().unwrap();
    let (component, cause) = (at("store"), "no such parent".to_owned());
    assert_eq!(first, [DeadLetter { tuple: 5, tries: 10, component, cause }]);
    assert_eq!(letters.take(), first);

    start().wait().unwrap();
    assert_eq!((letters.len(), world.rows.rows().len()), (0, 9));
}

#[test]
fn a_marker_stays_small_when_every_tuple_is_refused() {
    let world = World::new(1);
    world.rows.lock().refuses = |row, _| Some(Fault::permanent(format_args!("{row:>200}")));
    let config = Config::default().checkpoints(Checkpoints::store(world.store.clone()).every(DAY));
    simulate(config, world.topology(2_000, 1, world.sink())).wait().unwrap();
    assert_eq!(world.letters.rows(), Vec::from_iter(0..2_000));
    assert!(world.rows.lock().markers.values().all(|marker| marker.len() < 20_000));
}

#[test]
fn a_store_or_a_destination_from_a_backup_is_refused() {
    let world = World::new(1);
    world.start(300, 1).wait().unwrap();
    let (old_files, old_markers) = (world.store.files(), world.rows.lock().markers.clone());
    world.start(600, 1).wait().unwrap();

    let files = world.store.edit(|files| std::mem::replace(files, old_files));
    let error = world.start(900, 1).wait().unwrap_err();
    assert_mentions(error, &["`store`", "store was restored from a backup", "another name"]);

    world.store.edit(|old| *old = files);
    for (markers, words) in [(old_markers, "300 of the 600"), (Default::default(), "0 of the 600")]
    {
        world.rows.lock().markers = markers;
        assert_mentions(
            world.start(900, 1).wait().unwrap_err(),
            &["`store`", words, "put it back"],
        );
    }
    world.assert_once(600);
}

#[test]
fn batches_that_a_failover_loses_are_published_again_while_the_checkpoint_has_them() {
    let world = World::new(1);
    let config = Config::default().checkpoints(Checkpoints::store(world.store.clone()).every(DAY));
    let sim = simulate(config, world.topology(1_000, 1, world.sink()));
    let reach = |count| {
        while world.rows.rows().len() < count {
            sim.advance(ms(1));
        }
    };
    reach(100);
    let standby = (world.rows.rows(), world.rows.lock().markers.clone());
    reach(300);
    let mut tables = world.rows.lock();
    (tables.rows, tables.markers) = standby;
    drop(tables);
    sim.wait().unwrap();
    world.assert_once(1_000);
}

#[test]
fn another_type_is_refused_only_while_tuples_of_the_former_are_unpublished() {
    let world = World::new(1);
    let as_numbers = || {
        let topology = topology! {
            spout numbers = Counting::below(2_000);
            bolt store = Sink::publishing(world.rows.retyped::<u64>());
            bolt letters = Sink::publishing(world.letters.retyped::<DeadLetter<u64>>());
            numbers => store by shuffle;
            store.dead_letters => letters by shuffle;
        };
        simulate(world.config(), topology).wait()
    };
    world.crash_in_an_outage(1_000, 1);
    assert_mentions(as_numbers().unwrap_err(), &["`store`", "not of its type", "former program"]);
    world.start(1_000, 1).wait().unwrap();
    as_numbers().unwrap();
    world.assert_once(2_000);
}

#[test]
fn it_can_be_made_at_least_once_after_a_crash_and_exactly_once_again() {
    let world = World::new(1);
    world.crash_in_an_outage(1_000, 3);
    world.start_with(1_000, 2, world.sink().at_least_once()).wait().unwrap();
    let mut rows = sorted(std::mem::take(&mut world.rows.lock().rows));
    rows.dedup();
    assert_eq!(rows, Vec::from_iter(0..1_000));
    world.start(2_000, 3).wait().unwrap();
    assert_eq!(sorted(world.rows.rows()), Vec::from_iter(1_000..2_000));
}

#[test]
fn with_no_store_a_lost_answer_repeats_nothing_and_no_marker_is_left() {
    let world = World::new(1);
    let config = Config::default().checkpoints(Checkpoints::memory());
    world.rows.lock().unreliability = 0.3;
    simulate(config.clone(), world.topology(3_000, 2, world.sink())).wait().unwrap();
    world.assert_once(3_000);
    assert!(world.rows.lock().markers.is_empty());

    let world = World::new(1);
    let sim = simulate(config, world.topology(50, 1, world.sink()));
    sim.advance(ms(30));
    world.rows.lock().is_down = true;
    sim.advance(secs(5));
    assert_mentions(sim.kill(secs(1)).unwrap_err(), &["`store`", "50 of", "not written"]);
}

/// It writes a number that it cannot read.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct OneWay(#[serde(deserialize_with = "all_but_three")] u64);

fn all_but_three<'de, D: serde::Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    let number = serde::Deserialize::deserialize(input)?;
    if number == 3 { Err(serde::de::Error::custom("not three")) } else { Ok(number) }
}

#[tuple]
struct Wrapped(OneWay);

impl Numbered for Wrapped {
    fn number(&self) -> u64 {
        self.0.0
    }
}

#[derive(Clone)]
struct Wrap;

#[bolt]
impl Wrap {
    fn execute(&mut self, number: u64, out: &mut Out<Wrapped>) {
        out.emit(Wrapped(OneWay(number)));
    }
}

#[test]
fn a_tuple_that_could_not_be_read_back_from_the_checkpoint_is_a_letter() {
    let (world, letters) = (World::new(1), Log::<DeadLetter<Wrapped>>::new());
    let topology = topology! {
        spout numbers = Counting::below(5);
        bolt wrap = Wrap;
        bolt store = Sink::publishing(world.rows.retyped::<Wrapped>());
        bolt letters = letters.clone();
        numbers => wrap by shuffle;
        wrap => store by shuffle;
        store.dead_letters => letters by shuffle;
    };
    simulate(world.config(), topology).wait().unwrap();
    assert_eq!((world.rows.rows(), letters.len()), (vec![0, 1, 2, 4], 1));
    assert_mentions(&letters.all()[0].cause, &["checkpoint", "not three"]);
}

/// A sink whose first checkpoint is this, whatever the store has.
#[derive(Clone)]
struct Inheriting(Sink<Database<u64>>, &'static [u8]);

impl Bolt for Inheriting {
    type Outputs = ();
    type Mode = Blocking;

    fn participant(&mut self) -> Option<&mut dyn Participant> {
        self.0.participant()
    }

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        let saved = vec![self.1.into()];
        self.0.restore(Inheritance { store_id: 0xab, generation: 2, is_durable: true, saved })?;
        self.0.prepare(ctx)
    }

    fn poll(&mut self, must_end: bool, ctx: &Context) -> Result<Load, Fault> {
        self.0.poll(must_end, ctx)
    }
}

impl Execute<u64> for Inheriting {
    fn execute(
        &mut self,
        input: Input<'_, u64>,
        out: &mut (),
        source: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.0.execute(input, out, source, ctx)
    }
}

#[test]
fn version_1_of_its_state_and_of_its_marker_is_read() {
    // Shard 0, series 1, tuples 10 to 14, the schema of `u64`, and the tuples.
    const SAVED: &[u8] = &[1, 0, 1, 10, 14, 1, 1, 1, 64, 0, 20, 21, 22, 0xac, 0x02];
    // Series 1, generation 1, published up to 12, with tuple 11 refused after 1 try.
    const MARKER: &[u8] = &[1, 1, 1, 12, 1, 11, 1, 1, 2, b'n', b'o'];
    let (rows, letters) = (Database::<u64>::new(1), Log::<DeadLetter<u64>>::new());
    rows.lock().markers.insert("00000000000000ab-store-0".into(), MARKER.into());
    let topology = topology! {
        spout numbers = Counting::below(0);
        bolt store = Inheriting(Sink::publishing(rows.clone()), SAVED);
        bolt letters = letters.clone();
        numbers => store by shuffle;
        store.dead_letters => letters by shuffle;
    };
    simulate(World::new(1).config(), topology).wait().unwrap();
    assert_eq!(rows.rows(), [22, 300]);
    let letter = DeadLetter { tuple: 21, tries: 1, component: at("store"), cause: "no".into() };
    assert_eq!(letters.all(), [letter]);
}

#[test]
fn going_back_behind_what_was_published_is_refused_unless_it_is_asked_for() {
    let world = World::new(1);
    let from = |name: &str, repeats: bool, tasks| {
        let checkpoints = Checkpoints::store(world.store.connect()).start_from(name);
        let checkpoints = if repeats { checkpoints.repeat_output() } else { checkpoints };
        simulate(
            Config::default().checkpoints(checkpoints),
            world.topology(1_000, tasks, world.sink()),
        )
    };
    let sim = world.start(1_000, 3);
    sim.advance(ms(250));
    sim.savepoint("early").unwrap();
    let early = sim.metrics()["numbers"].total.emitted;
    sim.advance(ms(250));
    sim.stop_at_savepoint("last", secs(5)).unwrap();
    sim.wait().unwrap();

    let files = world.store.files();
    let error = from("early", false, 3).wait().unwrap_err();
    assert_mentions(error, &["`early`", "behind what `store` has", "repeat_output"]);
    assert_eq!(world.store.files(), files);
    from("last", false, 2).wait().unwrap();
    world.assert_once(1_000);

    let sim = from("early", true, 2);
    sim.advance(ms(300));
    sim.crash();
    world.start(1_000, 3).wait().unwrap();
    let repeated = sorted(world.rows.rows().split_off(1_000));
    assert!((early - 10..=early).contains(&repeated[0]));
    assert_eq!(repeated, Vec::from_iter(repeated[0]..1_000));
}
