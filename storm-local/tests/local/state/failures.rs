//! A failed call is undone, tried again in place, and in the end one dead letter.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use storm_local::{DeadLetter, RetryPolicy};

use super::*;

type Pair = (u64, u64);
type Verdict = Arc<dyn Fn(u64, &Context) -> Result<(), Fault> + Send + Sync>;

/// Changes its state and emits more than a batch before it finds out whether the call fails.
#[derive(Clone)]
struct Risky(Verdict);

#[bolt]
impl Risky {
    fn execute(
        &mut self,
        (_, number): (u64, u64),
        sum: &mut State<u64, u64>,
        out: &mut Out<(u64, u64)>,
        noise: &mut Out<(u64, u64)>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        *sum.or_default() += number;
        out.emit((number, *sum.or_default()));
        (self.0)(number, ctx).inspect_err(|_| (0..3_000).for_each(|_| noise.emit((0, 0))))
    }
}

fn running_sums(numbers: impl Iterator<Item = u64>) -> Vec<(u64, u64)> {
    let mut sums = [0; KEYS as usize];
    let next = |number: u64| {
        sums[(number % KEYS) as usize] += number;
        (number, sums[(number % KEYS) as usize])
    };
    numbers.map(next).collect()
}

/// Returns the running sums, and the dead letters.
fn risk(simulator: Simulator, verdict: Verdict) -> (Vec<Pair>, Vec<DeadLetter<Pair>>) {
    let (sums, letters) = (Record::new(), Record::new());
    let topology = topology! {
        spout numbers = count(3_000);
        bolt keyed = ByRemainder;
        bolt risky(executors = 2, retries = RetryPolicy::default().max_tries(4)) = Risky(verdict);
        bolt sums = sums.clone();
        bolt letters = letters.clone();
        numbers => keyed by shuffle;
        keyed => risky by fields(0);
        risky => sums by global;
        risky.noise => sums by global;
        risky.dead_letters => letters by global;
    };
    let report = simulator.start(Config::default(), topology).unwrap().wait().unwrap();
    assert_eq!((report.emitted, report.replays), (3_000, 0));
    (sorted(sums.tuples()), letters.tuples())
}

#[test]
fn errors_and_panics_leave_no_trace_but_one_letter_each() {
    for simulator in [Simulator::new(1), Simulator::new(2).traced()] {
        let (sums, mut letters) = risk(
            simulator,
            Arc::new(|number, _| match number {
                100 => Err(Fault::new("plain")),
                200 => Err(Fault::permanent("permanent")),
                2_999 => panic!("a panic"),
                _ => Ok(()),
            }),
        );
        assert_eq!(sums, running_sums((0..2_999).filter(|it| ![100, 200].contains(it))));
        letters.sort_by_key(|letter| letter.tuple.1);
        let told: Vec<_> = letters.iter().map(|it| (it.tuple.1, it.tries)).collect();
        assert_eq!(told, [(100, 4), (200, 1), (2_999, 4)]);
        assert_eq!(letters[0].component, at("risky"));
        assert_mentions(&letters[2].cause, &["a panic"]);
    }
}

#[test]
fn an_outage_of_an_hour_keeps_each_keys_order_and_makes_no_letter() {
    let end = Timestamp::from_millis(1_735_689_600_000) + secs(3_600);
    let is_away = move |number, ctx: &Context| number >= 1_500 && ctx.timestamp() < end;
    let verdict = move |number, ctx: &Context| match is_away(number, ctx) {
        true => Err(Fault::transient("away")),
        false => Ok(()),
    };
    assert_eq!(risk(Simulator::new(3), Arc::new(verdict)), (running_sums(0..3_000), vec![]));
}

#[test]
fn simulated_faults_are_tried_again() {
    let simulator = Simulator::new(4).fail("risky", 0.1).lose("keyed", 0.1).fail("sums", 0.1);
    assert_eq!(risk(simulator, Arc::new(|_, _| Ok(()))), (running_sums(0..3_000), vec![]));
}

#[test]
fn an_unwired_letter_ends_the_run_and_is_in_no_checkpoint() {
    let store = MemoryStore::new();
    for _ in 0..2 {
        let topology = topology! {
            spout numbers = count(3_000);
            bolt picky = each(|it, _| if it == 2_500 { Err(Fault::permanent("no")) } else { Ok(()) });
            numbers => picky by shuffle;
        };
        let error = error_of(stored(&store), topology);
        assert_mentions(&error, &["`picky`", "2500 after 1 try", "Wire `picky.dead_letters`"]);
    }
}

/// It returns no `Result`, so nothing is kept to undo it until it has panicked.
#[derive(Clone)]
struct Fragile;

#[bolt]
impl Fragile {
    fn execute(&mut self, (_, number): (u64, u64), sum: &mut State<u64, u64>) {
        *sum.or_default() += number;
        assert!(number % 4_000 != 3_333, "poison");
    }

    fn finish(&mut self, sum: &State<u64, u64>, out: &mut Out<(u64, u64)>) {
        sum.iter().for_each(|(&key, &sum)| out.emit((key, sum)));
    }
}

#[test]
fn a_panic_with_no_copy_rolls_back_once_and_is_then_one_letter() {
    for (is_stored, is_real) in [(true, false), (true, true), (false, false)] {
        let (sums, letters) = (Record::new(), Record::<DeadLetter<(u64, u64)>>::new());
        let retries = RetryPolicy::default().max_tries(2);
        let topology = topology! {
            spout numbers = Count { end: 9_000, pause: ms(if is_real { 0 } else { 100 }) };
            bolt keyed = ByRemainder;
            bolt fragile(executors = 2, retries = retries) = Fragile;
            bolt sums = sums.clone();
            bolt letters = letters.clone();
            numbers => keyed by shuffle;
            keyed => fragile by fields(0);
            fragile => sums by global;
            fragile.dead_letters => letters by global;
        };
        let config = if is_stored { stored(&MemoryStore::new()) } else { Config::default() };
        let ended = if is_real {
            submit(config, topology).wait()
        } else {
            simulate(config, topology).wait()
        };
        let metrics = ended.unwrap().metrics;
        assert_eq!(metrics.rollbacks, u64::from(is_stored));
        let causes: Vec<_> = metrics.restores.iter().map(|it| it.cause.to_string()).collect();
        assert_eq!(causes, Vec::from_iter(is_stored.then_some("`fragile` panicked")));
        assert_eq!(sorted(sums.tuples()), sums_of((0..9_000).filter(|it| it % 4_000 != 3_333)));
        assert_eq!(sorted(letters.tuples().iter().map(|it| it.tuple.1).collect()), [3_333, 7_333]);
    }
}

#[derive(Clone, Default)]
struct Flaky(Arc<AtomicU64>);

#[bolt]
impl Flaky {
    async fn execute(&self, number: u64, out: &mut Out<u64>) -> Result<(), Fault> {
        out.emit(number);
        tokio::time::sleep(ms(number % 3)).await;
        match self.0.fetch_add(1, Relaxed) % 9 {
            _ if number == 77 => Err(Fault::new("poison")),
            0 => Err(Fault::transient("busy")),
            _ => Ok(()),
        }
    }
}

#[test]
fn an_async_call_is_tried_again_in_its_place() {
    let (passed, letters) = (Record::<u64>::new(), Record::<DeadLetter<u64>>::new());
    let topology = topology! {
        spout numbers = count(2_000);
        bolt flaky(concurrency = 16) = Flaky::default();
        bolt passed = passed.clone();
        bolt letters = letters.clone();
        numbers => flaky by shuffle;
        flaky => passed by global;
        flaky.dead_letters => letters by global;
    };
    simulate(stored(&MemoryStore::new()), topology).wait().unwrap();
    assert_eq!(passed.tuples(), Vec::from_iter((0..2_000).filter(|&it| it != 77)));
    assert_eq!(Vec::from_iter(letters.tuples().iter().map(|it| (it.tuple, it.tries))), [(77, 10)]);
}

/// Holds its inputs until a barrier. It fails the odd ones there once, and 50 always and at once.
#[derive(Default)]
struct Batcher {
    held: Vec<Tracked<u64>>,
    failed: Vec<u64>,
}

#[bolt]
impl Batcher {
    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<u64>) {
        if *input == 50 {
            out.emit(50);
            return input.fail();
        }
        self.held.push(input);
    }

    fn barrier(&mut self, out: &mut Out<u64>) {
        for input in self.held.drain(..) {
            if *input % 2 == 1 && !self.failed.contains(&input) {
                self.failed.push(*input);
                input.fail();
            } else {
                out.emit(*input);
                input.ack();
            }
        }
    }
}

#[test]
fn a_tracked_tuple_that_fails_is_executed_again() {
    let (passed, letters) = (Record::<u64>::new(), Record::<DeadLetter<u64>>::new());
    let topology = topology! {
        spout numbers = count(300);
        bolt batcher = |_| Batcher::default();
        bolt passed = passed.clone();
        bolt letters = letters.clone();
        numbers => batcher by shuffle;
        batcher => passed by global;
        batcher.dead_letters => letters by global;
    };
    simulate(stored(&MemoryStore::new()), topology).wait().unwrap();
    assert_eq!(sorted(passed.tuples()), Vec::from_iter((0..300).filter(|&it| it != 50)));
    assert_eq!(Vec::from_iter(letters.tuples().iter().map(|it| (it.tuple, it.tries))), [(50, 10)]);
}

#[derive(Clone)]
struct TwoInputs;

#[bolt]
impl TwoInputs {
    #[input]
    fn number(&mut self, _: u64) -> Result<(), Fault> {
        Err(Fault::permanent("a number"))
    }

    #[input]
    fn pair(&mut self, _: (u64, u64)) -> Result<(), Fault> {
        Err(Fault::permanent("a pair"))
    }
}

#[derive(Clone)]
struct OwnLetters;

#[bolt]
impl OwnLetters {
    fn execute(&mut self, number: u64, out: &mut Out<(u64, u64)>, dead_letters: &mut Out<String>) {
        out.emit((number, number));
        dead_letters.emit(number.to_string());
    }
}

#[test]
fn letters_go_by_their_type_and_a_bolts_own_stream_of_that_name_comes_first() {
    let numbers = Record::<DeadLetter<u64>>::new();
    let (pairs, own) = (Record::<DeadLetter<(u64, u64)>>::new(), Record::<String>::new());
    let topology = topology! {
        spout source = count(2);
        bolt pairing = OwnLetters;
        bolt both = TwoInputs;
        bolt numbers = numbers.clone();
        bolt pairs = pairs.clone();
        bolt own = own.clone();
        source => pairing by shuffle;
        source => both by shuffle;
        pairing => both by shuffle;
        pairing.dead_letters => own by shuffle;
        both.dead_letters => numbers by shuffle;
        both.dead_letters => pairs by shuffle;
    };
    simulate(stored(&MemoryStore::new()), topology).wait().unwrap();
    assert_eq!(Vec::from_iter(numbers.tuples().iter().map(|it| it.tuple)), [0, 1]);
    assert_eq!(Vec::from_iter(pairs.tuples().iter().map(|it| it.tuple)), [(0, 0), (1, 1)]);
    assert_eq!(own.tuples(), ["0", "1"]);
}

/// Emits and acks three inputs at a time, but fails 5.
#[derive(Default)]
struct Threes(Vec<Tracked<u64>>);

#[bolt]
impl Threes {
    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<u64>) {
        self.0.push(input);
        if self.0.len() == 3 {
            self.barrier(out);
        }
    }

    fn barrier(&mut self, out: &mut Out<u64>) {
        for input in self.0.drain(..) {
            if *input == 5 {
                input.fail_with(Fault::permanent("five"));
            } else {
                out.emit(*input);
                input.ack();
            }
        }
    }

    fn flush(&mut self, out: &mut Out<u64>) {
        self.barrier(out);
    }
}

#[test]
fn a_call_that_is_undone_loses_none_of_the_earlier_tuples_that_it_acked() {
    let passed = Record::<u64>::new();
    let topology = topology! {
        spout numbers = count(9);
        bolt threes = |_| Threes::default();
        bolt passed = passed.clone();
        numbers => threes by shuffle;
        threes => passed by global;
        threes.dead_letters => _;
    };
    simulate(stored(&MemoryStore::new()), topology).wait().unwrap();
    assert_eq!(sorted(passed.tuples()), [0, 1, 2, 3, 4, 6, 7, 8]);
}
