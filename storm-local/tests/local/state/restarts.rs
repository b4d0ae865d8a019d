//! Starting from a checkpoint, and refusing to where that would be wrong.

use storm_local::worker::Plan;

use super::*;

#[test]
fn sums_are_exact_through_crashes_stops_and_rescales() {
    for seed in 0..20 {
        let (rng, store, sums) =
            (&mut fastrand::Rng::with_seed(seed), MemoryStore::new(), Record::new());
        let start =
            |tasks| Simulator::new(seed).start(stored(&store), summing(40_000, tasks, &sums));
        let mut emitted = 0;
        for _ in 0..4 {
            let simulation = start(rng.usize(1..7)).unwrap();
            simulation.advance(ms(rng.u64(250..450)));
            emitted += simulation.metrics()["numbers"].total.emitted;
            match rng.u8(..3) {
                0 => simulation.crash(),
                1 => _ = simulation.kill(ms(rng.u64(..4))).unwrap(),
                _ => assert!(simulation.kill(secs(5)).unwrap().drained),
            }
        }
        let report = start(rng.usize(1..7)).unwrap().wait().unwrap();
        assert!(emitted > 20_000 && report.emitted < 30_000, "it began again, at seed {seed}");
        assert_eq!(sorted(sums.tuples()), sums_of(0..40_000), "seed {seed}");
    }
}

#[test]
fn a_finished_run_finishes_again_with_the_same_state_and_carries_on_with_more_input() {
    let store = MemoryStore::new();
    for (end, tasks, emitted) in
        [(5_000, 2, 5_000), (5_000, 2, 0), (5_000, 3, 0), (6_000, 1, 1_000)]
    {
        let sums = Record::new();
        let report = simulate(stored(&store), summing(end, tasks, &sums)).wait().unwrap();
        assert_eq!((report.emitted, sorted(sums.tuples())), (emitted, sums_of(0..end)));
    }
}

/// Hands its sums on when the input ends, and starts again from nothing.
#[derive(Clone)]
struct Drain;

#[bolt]
impl Drain {
    fn execute(&mut self, (_, number): (u64, u64), sum: &mut State<u64, u64>) {
        *sum.or_default() += number;
    }

    fn finish(&mut self, sum: &mut State<u64, u64>, out: &mut Out<(u64, u64)>) {
        sum.drain().for_each(|sum| out.emit(sum));
    }
}

#[test]
fn what_finish_emits_counts_once_downstream_whether_it_drains_its_state_or_reads_it() {
    let store = MemoryStore::new();
    for (end, tasks) in [(1, 4), (500, 2), (500, 3), (900, 3), (901, 5), (901, 1)] {
        let (drained, read) = (Record::new(), Record::new());
        let topology = topology! {
            spout numbers = count(end);
            bolt keyed = ByRemainder;
            bolt drain(executors = tasks) = Drain;
            bolt read(executors = tasks) = Sum;
            bolt after_drain(executors = 2) = Sum;
            bolt after_read(executors = 2) = Sum;
            bolt drained = drained.clone();
            bolt shown = read.clone();
            numbers => keyed by shuffle;
            keyed => drain by fields(0);
            keyed => read by fields(0);
            drain => after_drain by fields(0);
            read => after_read by fields(0);
            after_drain => drained by global;
            after_read => shown by global;
        };
        simulate(stored(&store), topology).wait().unwrap();
        assert_eq!(sorted(drained.tuples()), sums_of(0..end));
        assert_eq!(sorted(read.tuples()), sums_of(0..end));
    }
}

#[tuple]
#[derive(Default)]
struct Before {
    cents: u64,
}

#[tuple]
#[derive(Default)]
struct Renamed {
    #[redact]
    cents: u64,
}

#[tuple]
#[derive(Default)]
struct Changed {
    cents: i64,
}

#[derive(Clone, Default)]
struct Keeps<V>(std::marker::PhantomData<V>);

#[bolt]
impl<V: Tuple + Default> Keeps<V> {
    fn execute(&mut self, _: u64, total: &mut State<u64, V>) {
        total.or_default();
    }
}

#[test]
fn state_that_nothing_claims_or_whose_type_has_changed_is_refused_by_name() {
    macro_rules! with {
        ($bolt:expr, $spouts:expr) => {
            topology! {
                spout numbers(executors = $spouts) = count(10);
                bolt totals = $bolt;
                numbers => totals by fields(self);
            }
        };
    }
    let store = MemoryStore::new();
    simulate(stored(&store), with!(Keeps::<Before>::default(), 1)).wait().unwrap();
    simulate(stored(&store), with!(Keeps::<Renamed>::default(), 1)).wait().unwrap();

    let error = error_of(stored(&store), with!(Keeps::<Changed>::default(), 1));
    let remedy = "discard(\"totals.total\")";
    assert_mentions(&error, &["`totals`", "`total`", "{cents: u64}", "{cents: i64}", remedy]);
    assert_mentions(&error_of(stored(&store), with!(Sink, 1)), &["no longer takes", remedy]);
    let error = error_of(stored(&store), with!(Keeps::<Before>::default(), 2));
    assert_mentions(&error, &["`numbers`", "`done`", "from 1 to 2"]);

    let discarding = Checkpoints::store(store.clone()).discard("totals.total");
    let changed = || with!(Keeps::<Changed>::default(), 1);
    simulate(Config::default().checkpoints(discarding), changed()).wait().unwrap();
    assert_eq!(simulate(stored(&store), changed()).wait().unwrap().emitted, 0);
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct OneWay {
    #[serde(skip_deserializing)]
    lost: u64,
}

#[derive(Clone)]
struct KeepsOneWay;

#[bolt]
impl KeepsOneWay {
    fn execute(&mut self, number: u64, kept: &mut State<u64, OneWay>) {
        kept.or_default().lost = number;
    }
}

#[test]
fn a_value_that_could_not_be_restored_is_not_saved() {
    let topology = topology! {
        spout numbers = count(10);
        bolt keeper = KeepsOneWay;
        numbers => keeper by fields(self);
    };
    let error = error_of(stored(&MemoryStore::new()), topology);
    assert_mentions(&error, &["`keeper`", "`kept` cannot be saved", "`lost`"]);
}

#[test]
fn what_would_make_a_restart_wrong_is_refused_with_its_remedy() {
    let store = MemoryStore::new();
    let plain = topology! { spout numbers = Numbers::new(0..5); bolt sink = Sink; numbers => sink by shuffle; };
    let error = Simulator::new(1).start(stored(&store), plain).err().unwrap().to_string();
    assert_mentions(&error, &["`numbers`", "Position", "at_least_once = true"]);

    let built = topology! { spout numbers = |_| Numbers::new(0..5); bolt sink = Sink; numbers => sink by shuffle; };
    assert_mentions(&error_of(stored(&store), built), &["`numbers`", "at_least_once = true"]);

    let accepted = topology! {
        spout numbers(at_least_once = true) = Numbers::new(0..5);
        bolt sink = Sink;
        numbers => sink by shuffle;
    };
    assert_eq!(simulate(stored(&store), accepted).wait().unwrap().acked, 5);

    let cycle = topology! {
        spout numbers = count(5);
        bolt again = branch(0);
        numbers => again by shuffle;
        feedback again => again by shuffle;
    };
    assert_mentions(&error_of(stored(&store), cycle), &["`feedback`", "`again`"]);

    let topology = summing(5, 1, &Record::new());
    for workers in [1, 2] {
        let error =
            Plan::check("sums", &Config::default().workers(workers), &topology).unwrap_err();
        assert_mentions(&error.to_string(), &["on a cluster", "Config::checkpoints"]);
    }

    let stateless = topology! {
        spout numbers = count(5);
        bolt sink = Sink;
        numbers => sink by shuffle;
        sink.dead_letters => _;
    };
    assert_mentions(
        &error_of(Config::default(), stateless),
        &["`dead_letters`", "`sink`", "stateful"],
    );
}

/// Counts in steps of a given size, by whatever key its edge has.
#[derive(Clone)]
struct Steps<K>(u64, std::marker::PhantomData<K>);

#[bolt]
impl<K: storm_core::StateKey> Steps<K> {
    fn state_settings(&self) -> String {
        format!("steps of {}", self.0)
    }

    fn execute(&mut self, _: u64, sum: &mut State<K, u64>) {
        *sum.or_default() += self.0;
    }

    fn finish(&mut self, sum: &State<K, u64>, out: &mut Out<u64>) {
        out.emit(sum.iter().map(|(_, sum)| sum).sum());
    }
}

#[test]
fn state_is_refused_under_other_settings_unless_it_is_discarded() {
    let (store, totals) = (MemoryStore::new(), Record::<u64>::new());
    let stepping = |end, step| {
        topology! {
            spout numbers = count(end);
            bolt steps = Steps(step, std::marker::PhantomData);
            bolt totals = totals.clone();
            numbers => steps by fields(self);
            steps => totals by global;
        }
    };
    simulate(stored(&store), stepping(10, 1)).wait().unwrap();
    simulate(stored(&store), stepping(20, 1)).wait().unwrap();
    let error = error_of(stored(&store), stepping(30, 5));
    assert_mentions(&error, &["steps of 1", "steps of 5", "discard(\"steps\")"]);
    let discarding = Checkpoints::store(store.clone()).discard("steps");
    simulate(Config::default().checkpoints(discarding), stepping(30, 5)).wait().unwrap();
    simulate(stored(&store), stepping(31, 5)).wait().unwrap();
    assert_eq!(totals.tuples(), [10, 20, 50, 55]);
}
