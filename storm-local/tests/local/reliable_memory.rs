//! What `Reliable` reads ahead and keeps: bounded in bytes, and never dropped in silence.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc;

use storm_local::Reliable;

use crate::isolation::{Group, Grouper};
use crate::support::*;

const MEGABYTE: usize = 1 << 20;

/// Texts of a megabyte, and how many of them have been taken.
fn large_texts(count: usize) -> (impl Iterator<Item = String>, Arc<AtomicU64>) {
    let taken = Arc::new(AtomicU64::new(0));
    let counter = taken.clone();
    let texts = (0..count).map(move |_| {
        counter.fetch_add(1, SeqCst);
        "x".repeat(MEGABYTE)
    });
    (texts, taken)
}

/// Makes a small tuple of a large one.
#[derive(Clone)]
struct Length;

#[bolt]
impl Length {
    fn execute(&mut self, text: String, out: &mut Out<u64>) {
        out.emit(text.len() as u64);
    }
}

/// A sink that takes a minute over each tuple after its first 200.
struct Stalling(AtomicU64);

#[bolt]
impl Stalling {
    async fn execute(&self, _length: u64) {
        if self.0.fetch_add(1, SeqCst) >= 200 {
            tokio::time::sleep(secs(60)).await;
        }
    }
}

#[test]
fn copies_are_bounded_while_their_small_offspring_wait_for_a_sink() {
    for tasks in [1, 4] {
        let (texts, taken) = large_texts(600);
        let sim = simulate(
            Config::default(),
            topology! {
                spout texts(executors = tasks) = Reliable::iter(texts);
                bolt length = Length;
                bolt sink(timeout = secs(90)) = |_| Stalling(0.into());
                texts => length by shuffle;
                length => sink by shuffle;
            },
        );
        sim.advance(secs(100));
        assert!((200..260).contains(&taken.load(SeqCst)), "{taken:?}");
    }
}

#[test]
fn tuples_that_wait_out_an_outage_are_bounded() {
    let ((texts, taken), mut began) = (large_texts(300), None);
    let sim = simulate(
        Config::default(),
        topology! {
            spout texts = Reliable::iter(texts).back_off(secs(20), secs(20));
            bolt length = Length;
            bolt sink = each(move |_, ctx| {
                let is_down = ctx.now() - *began.get_or_insert(ctx.now()) < secs(50);
                if is_down { Err(Fault::transient("connection refused")) } else { Ok(()) }
            });
            texts => length by shuffle;
            length => sink by shuffle;
        },
    );
    sim.advance(secs(45));
    assert!(taken.load(SeqCst) < 130, "{taken:?}");
    assert_eq!(sim.wait().unwrap().acked, 300);
}

#[test]
fn a_bolt_that_waits_for_more_tuples_gets_them_and_one_that_ticks_is_waited_for() {
    for (tick, first_group) in [(secs(3_600), 150..=150), (secs(2), 1..=40)] {
        let groups = Record::<Group>::new();
        let topology = topology! {
            spout texts = Reliable::iter(large_texts(320).0);
            bolt length = Length;
            bolt gather(tick = tick) = |_| Grouper::new(150, false);
            bolt groups = groups.clone();
            texts => length by shuffle;
            length => gather by shuffle;
            gather => groups by shuffle;
        };
        let report = simulate(Config::default(), topology).wait().unwrap();
        assert_eq!((report.acked, report.failed), (320, 0));
        assert!(first_group.contains(&groups.tuples()[0].members.len()));
    }
}

#[test]
fn the_read_ahead_is_bounded() {
    let ((texts, taken), acked) = (large_texts(400), Arc::new(AtomicU64::new(0)));
    let (counter, leads) = (acked.clone(), Log::new());
    let log = leads.clone();
    let texts = texts.inspect(move |_| log.push(taken.load(SeqCst) - acked.load(SeqCst)));
    let texts = Reliable::iter(texts).on_ack(move |_| _ = counter.fetch_add(1, SeqCst));
    run(topology! {
        spout texts(max_pending = 1) = texts;
        bolt sink = Sink;
        texts => sink by shuffle;
    })
    .unwrap();
    let lead = leads.take().into_iter().max().unwrap();
    assert!(lead < 24, "{lead}");
}

/// Starts an endless count into a closed gate, and waits until some numbers have been read ahead.
fn read_ahead(tasks: usize) -> (Running, Gate, Log<u64>) {
    let (gate, taken) = (Gate::new(), Log::new());
    let log = taken.clone();
    let numbers = Reliable::iter((0_u64..).inspect(move |&n| log.push(n)));
    let topology = topology! {
        spout numbers(executors = tasks, max_pending = 1) = numbers;
        bolt gate = gate.clone();
        numbers => gate by shuffle;
    };
    let running = submit(Config::default(), topology);
    taken.wait_for(tasks + 4);
    (running, gate, taken)
}

#[test]
fn a_kill_processes_all_that_the_iterator_has_given() {
    for (tasks, deactivates_first) in [(1, false), (3, false), (1, true), (3, true)] {
        let (running, gate, taken) = read_ahead(tasks);
        if deactivates_first {
            running.deactivate().unwrap();
        }
        gate.release();
        assert!(running.kill(FOREVER).unwrap().drained);
        assert_eq!(sorted(gate.entered.take()), taken.take());
    }
}

#[test]
fn a_kill_processes_the_whole_batch_that_a_stream_has_given() {
    for tasks in [1, 3] {
        let (taken, record) = (Log::new(), Record::<u64>::new());
        let log = taken.clone();
        let numbers = futures_util::stream::iter((0_u64..).inspect(move |&n| log.push(n)));
        let topology = topology! {
            spout numbers(executors = tasks, max_pending = 100) = Reliable::stream(numbers);
            bolt record = record.clone();
            numbers => record by shuffle;
        };
        let running = submit(Config::default(), topology);
        record.0.wait_for(5_000);
        assert!(running.kill(FOREVER).unwrap().drained);
        assert_eq!(sorted(record.tuples()), taken.take());
    }
}

#[test]
fn reading_goes_on_after_a_deactivation() {
    let (running, gate, taken) = read_ahead(2);
    running.deactivate().unwrap();
    gate.release();
    running.activate().unwrap();
    gate.entered.wait_for(taken.len() + 100);
    running.kill(FOREVER).unwrap();
    assert_eq!(sorted(gate.entered.take()), taken.take());
}

#[test]
fn a_kill_with_no_time_for_what_was_read_ahead_is_an_error() {
    let (running, gate, _) = read_ahead(1);
    running.deactivate().unwrap();
    gate.release();
    wait_until(&running, |metrics| {
        let numbers = &metrics["numbers"].total;
        numbers.acked == numbers.emitted
    });
    // The drain may still beat its deadline, and then nothing is left.
    let before = gate.entered.len();
    match running.kill(Duration::ZERO) {
        Ok(_) => assert!(gate.entered.len() >= before + 4),
        Err(error) => assert!(error.to_string().contains("were never processed"), "{error}"),
    }
}

#[test]
fn an_item_that_is_being_read_at_a_kill_is_processed() {
    let ((sender, receiver), calls, record) = (mpsc::channel(), Log::new(), Record::<u64>::new());
    let log = calls.clone();
    let numbers = std::iter::from_fn(move || {
        log.push(());
        receiver.recv().ok()
    });
    let running = submit(
        Config::default(),
        topology! {
            spout numbers(executors = 2) = Reliable::iter(numbers);
            bolt record = record.clone();
            numbers => record by shuffle;
        },
    );
    calls.wait_for(1);
    running.deactivate().unwrap();
    sender.send(7_u64).unwrap();
    assert!(running.kill(FOREVER).unwrap().drained);
    assert_eq!(record.tuples(), [7]);
}
