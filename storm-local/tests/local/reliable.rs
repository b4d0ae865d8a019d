//! Replay, back-off and dead letters.

use std::time::Instant;

use futures_util::StreamExt;
use storm_local::{DeadLetter, Reliable};

use crate::support::*;

fn poisoned(
    tries: &Log<(u64, Instant)>,
    fault: Fault,
) -> Each<impl FnMut(u64, &Context) -> Result<(), Fault> + Clone + use<>> {
    let tries = tries.clone();
    each(move |n, ctx| {
        tries.push((n, ctx.now()));
        if n == 42 { Err(fault.clone()) } else { Ok(()) }
    })
}

fn times_of(tries: &Log<(u64, Instant)>, wanted: u64) -> Vec<Instant> {
    tries.all().into_iter().filter(|(n, _)| *n == wanted).map(|(_, at)| at).collect()
}

#[test]
fn iterators_channels_and_streams_are_spouts() {
    let (plain_sender, plain) = std::sync::mpsc::channel();
    let (async_sender, asynchronous) = tokio::sync::mpsc::channel(4);
    let stream = futures_util::stream::iter(300..400_u64).then(|n| async move {
        tokio::task::yield_now().await;
        n
    });
    let (record, mut failed_once) = (Record::new(), std::collections::HashSet::new());
    let running = submit(
        Config::default(),
        topology! {
            spout iter(executors = 2) = Reliable::iter(0..100_u64);
            spout plain = Reliable::channel(plain);
            spout asynchronous(executors = 3) = Reliable::channel(asynchronous);
            spout stream(executors = 2) = Reliable::stream(stream);
            bolt flaky = manual(move |input, out| {
                if input.is_multiple_of(10) && failed_once.insert(*input) {
                    return input.fail();
                }
                out.emit(*input);
                input.ack();
            });
            bolt record = record.clone();
            iter => flaky by shuffle;
            plain => flaky by shuffle;
            asynchronous => flaky by shuffle;
            stream => flaky by shuffle;
            flaky => record by shuffle;
        },
    );
    (100..200_u64).for_each(|n| plain_sender.send(n).unwrap());
    (200..300_u64).for_each(|n| async_sender.blocking_send(n).unwrap());
    drop((plain_sender, async_sender));
    assert_eq!(running.wait().unwrap().replays, 40);
    assert_eq!(sorted(record.tuples()), (0..400).collect::<Vec<_>>());
}

#[test]
fn a_blocked_iterator_holds_up_neither_its_tuples_nor_a_kill() {
    let ((sender, receiver), acked) = (std::sync::mpsc::channel(), Log::new());
    let log = acked.clone();
    let running = submit(
        Config::default(),
        topology! {
            spout blocking = Reliable::iter(receiver).on_ack(move |n: u64| log.push(n));
            bolt sink = Sink;
            blocking => sink by shuffle;
        },
    );
    (0..5_000).for_each(|n| sender.send(n).unwrap());
    acked.wait_for(5_000);
    assert!(running.kill(FOREVER).unwrap().drained);
}

#[test]
fn an_error_or_panic_in_the_source_ends_the_run() {
    let failing = Reliable::iter([Ok(1_u64), Err("bad sector")]);
    let panicking = Reliable::iter((0..5_u64).inspect(|n| assert!(*n < 3, "bad sector")));
    let late = (0..5_000_u64).map(|n| if n == 4_321 { Err("bad sector") } else { Ok(n) });
    let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
    late.clone().for_each(|item| sender.send(item).unwrap());
    let in_batches =
        [Reliable::channel(receiver), Reliable::stream(futures_util::stream::iter(late))];
    for source in [failing, panicking].into_iter().chain(in_batches) {
        let error = run(topology! {
            spout source = source;
            source => _;
        });
        let error = error.unwrap_err().to_string();
        assert!(error.contains("its source failed") && error.contains("bad sector"), "{error}");
    }
}

#[test]
fn a_poison_tuple_gets_its_tries_and_is_acked_only_with_its_dead_letter() {
    #[derive(Clone)]
    struct Letters(Log<Tracked<DeadLetter<u64>>>);

    #[bolt]
    impl Letters {
        fn execute(&mut self, letter: Tracked<DeadLetter<u64>>) {
            self.0.push(letter);
        }
    }

    let (tries, letters, acked) = (Log::new(), Log::new(), Log::new());
    let log = acked.clone();
    let numbers = Reliable::iter(0..100_u64)
        .max_tries(5)
        .back_off(secs(1), secs(6))
        .on_ack(move |n| log.push(n));
    let sim = simulate(
        Config::default().give_up_after(secs(1)),
        topology! {
            spout numbers = numbers;
            bolt work = poisoned(&tries, Fault::new("poison"));
            bolt letters = Letters(letters.clone());
            numbers => work by shuffle;
            numbers.dead_letters => letters by shuffle;
        },
    );
    sim.advance(secs(20));
    let pauses: Vec<_> =
        times_of(&tries, 42).windows(2).map(|pair| (pair[1] - pair[0]).as_secs()).collect();
    assert_eq!((pauses, tries.len(), acked.len()), (vec![1, 2, 4, 6], 104, 99));

    let [letter] = letters.take().try_into().unwrap();
    let cause = "in bolt `work`: poison".to_owned();
    assert_eq!(*letter, DeadLetter { tuple: 42, tries: 5, component: at("work"), cause });
    letter.fail();
    sim.advance(secs(5));
    assert_eq!(acked.len(), 99);
    letters.take().into_iter().for_each(Tracked::ack);
    sim.wait().unwrap();
    assert_eq!((sorted(acked.all()), tries.len()), ((0..100).collect(), 104));
}

#[test]
fn a_permanent_error_is_a_dead_letter_at_once() {
    let (tries, letters) = (Log::new(), Record::<DeadLetter<u64>>::new());
    run(topology! {
        spout numbers = Reliable::iter(0..100_u64);
        bolt work = poisoned(&tries, Fault::permanent("malformed"));
        bolt letters = letters.clone();
        numbers => work by shuffle;
        numbers.dead_letters => letters by shuffle;
    })
    .unwrap();
    assert_eq!((tries.len(), letters.tuples()[0].tries, letters.0.len()), (100, 1, 1));
}

#[test]
fn with_no_dead_letter_stream_exhausted_tries_end_the_run() {
    let tries = Log::new();
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Reliable::iter(0..100_u64).max_tries(3);
            bolt work = poisoned(&tries, Fault::new("poison"));
            numbers => work by shuffle;
        },
    );
    let error = sim.wait().unwrap_err().to_string();
    assert!(
        error.contains("in bolt `work`: poison") && error.contains("wire `numbers.dead_letters`"),
        "{error}"
    );
    assert_eq!(times_of(&tries, 42).len(), 3);
}

#[test]
fn a_two_minute_outage_costs_no_tuple_and_bounded_memory() {
    let mut began = None;
    let sim = simulate(
        Config::default().queue_capacity(1_000),
        topology! {
            spout numbers = Reliable::iter(0..20_000_u64).max_tries(1).back_off(secs(5), secs(30));
            bolt lookup = each(move |_, ctx| {
                let is_down = ctx.now() - *began.get_or_insert(ctx.now()) < secs(120);
                if is_down { Err(Fault::transient("connection refused")) } else { Ok(()) }
            });
            numbers => lookup by shuffle;
        },
    );
    sim.advance(secs(4));
    assert!(sim.metrics()["numbers"].total.emitted < 10_000);
    assert_eq!(sim.wait().unwrap().acked, 20_000);
}

#[test]
fn an_outage_does_not_lengthen_the_pauses_of_later_tries() {
    let (tries, mut calls) = (Log::new(), 0);
    let log = tries.clone();
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Reliable::iter([42_u64]).max_tries(3).back_off(secs(1), secs(600));
            bolt work = each(move |n, ctx| {
                calls += 1;
                log.push((n, ctx.now()));
                Err(if calls <= 3 { Fault::transient("down") } else { Fault::new("poison") })
            });
            numbers => work by shuffle;
            numbers.dead_letters => _;
        },
    );
    sim.wait().unwrap();
    let times = times_of(&tries, 42);
    assert!(times.windows(2).map(|pair| (pair[1] - pair[0]).as_secs()).eq([1, 2, 4, 1, 2]));
}

/// Collects its inputs into one tuple, anchored to them all, when it has ten or on a tick.
#[derive(Default)]
struct Bundle(Vec<Tracked<u64>>);

#[bolt]
impl Bundle {
    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<u64>) {
        self.0.push(input);
        if self.0.len() == 10 {
            self.tick(out);
        }
    }

    fn tick(&mut self, out: &mut Out<u64>) {
        if !self.0.is_empty() {
            let is_poisoned = self.0.iter().any(|held| **held % 50 == 42);
            out.emit_anchored(&self.0, if is_poisoned { 42 } else { 0 });
            self.0.drain(..).for_each(Tracked::ack);
        }
    }
}

#[test]
fn tuples_that_shared_a_batch_with_a_poison_one_are_not_condemned() {
    for seed in 0..10 {
        let letters = Record::<DeadLetter<u64>>::new();
        let topology = topology! {
            spout numbers = Reliable::iter(0..200_u64).max_tries(1);
            bolt bundle(tick = ms(50)) = |_| Bundle::default();
            bolt work = poisoned(&Log::new(), Fault::permanent("poison"));
            bolt letters = letters.clone();
            numbers => bundle by shuffle;
            bundle => work by shuffle;
            numbers.dead_letters => letters by shuffle;
        };
        Simulator::new(seed).start(Config::default(), topology).unwrap().wait().unwrap();
        assert_eq!(
            sorted(letters.tuples().iter().map(|letter| letter.tuple).collect()),
            [42, 92, 142, 192]
        );
    }
}

#[test]
fn a_kill_keeps_replaying_and_owns_up_to_what_is_left() {
    let killed = |deadline| {
        let sim = simulate(
            Config::default(),
            topology! {
                spout numbers = Reliable::iter(40..45_u64).max_tries(3).back_off(secs(10), secs(10));
                bolt work = poisoned(&Log::new(), Fault::new("poison"));
                numbers => work by shuffle;
                numbers.dead_letters => _;
            },
        );
        sim.advance(secs(1));
        sim.kill(deadline)
    };
    assert_eq!(killed(secs(60)).unwrap().acked, 5);
    assert!(
        killed(secs(5))
            .unwrap_err()
            .to_string()
            .contains("1 tuples from its source were never processed")
    );
}
