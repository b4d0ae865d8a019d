//! `async fn execute` and `async fn next_tuple`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::support::*;

#[derive(Clone)]
struct Lookup {
    delay: fn(u64) -> Duration,
    in_flight: Arc<AtomicUsize>,
    peak: Arc<AtomicUsize>,
}

#[bolt]
impl Lookup {
    fn new(delay: fn(u64) -> Duration) -> Self {
        Self { delay, in_flight: Arc::default(), peak: Arc::default() }
    }

    async fn execute(&self, input: u64, out: &mut Out<u64>) {
        self.peak.fetch_max(self.in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        sleep((self.delay)(input)).await;
        self.in_flight.fetch_sub(1, SeqCst);
        out.emit(input);
    }
}

#[test]
fn calls_overlap_up_to_the_limit() {
    let lookup = Lookup::new(|_| ms(50));
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..1_000);
            bolt lookup(concurrency = 100) = lookup.clone();
            numbers => lookup by shuffle;
            lookup => _;
        },
    );
    let report = sim.wait().unwrap();
    assert_eq!((report.acked, lookup.peak.load(SeqCst)), (1_000, 100));
    assert!((ms(500)..ms(560)).contains(&report.elapsed), "{:?}", report.elapsed);
    let stats = &report.metrics["lookup"].total;
    assert!(
        stats.execute_latency.mean.abs_diff(ms(50)) < ms(2) && stats.capacity > 0.85,
        "{stats:?}"
    );
}

#[test]
fn output_keeps_the_order_of_input_unless_told_otherwise() {
    for (ordered, expected) in [(true, [0, 1, 2, 3]), (false, [3, 2, 1, 0])] {
        let record = Record::new();
        let sim = simulate(
            Config::default(),
            topology! {
                spout numbers = Numbers::new(0..4);
                bolt lookup(concurrency = 4, ordered = ordered) = Lookup::new(|n| secs(4 - n));
                bolt record = record.clone();
                numbers => lookup by shuffle;
                lookup => record by shuffle;
            },
        );
        sim.wait().unwrap();
        assert_eq!(record.tuples(), expected);
    }
}

#[test]
fn a_call_has_its_own_timeout_which_may_exceed_the_message_timeout() {
    let numbers = Numbers::new(0..3);
    let sim = simulate(
        Config::default().message_timeout(secs(1)),
        topology! {
            spout numbers = numbers.clone();
            bolt lookup(concurrency = 3, timeout = secs(10)) = Lookup::new(|n| secs([11, 9, 0][n as usize]));
            numbers => lookup by shuffle;
            lookup => _;
        },
    );
    assert_eq!(sim.wait().unwrap().acked, 2);
    assert_eq!(numbers.failures(), [(0, Reason::Timeout, at("lookup"))]);
}

#[test]
fn hand_acked_calls_report_their_real_cause_once() {
    #[derive(Clone)]
    struct Varied;

    #[bolt]
    impl Varied {
        async fn execute(&self, input: Tracked<u64>, out: &mut Out<u64>) -> Result<(), String> {
            let borrowed_across_an_await = &input;
            tokio::task::yield_now().await;
            match **borrowed_across_an_await {
                0 => out.emit_anchored([&input], 0),
                1 => return Err("refused".into()),
                2 => panic!("broken"),
                3 => return Ok(()),
                _ => out.emit(4),
            }
            input.ack();
            Ok(())
        }
    }

    let numbers = Numbers::new(0..5);
    let report = run(topology! {
        spout numbers = numbers.clone();
        bolt varied(concurrency = 5) = Varied;
        bolt picky = each(|n, _| if n == 4 { Err(Fault::new("four")) } else { Ok(()) });
        numbers => varied by shuffle;
        varied => picky by shuffle;
    })
    .unwrap();
    let varied = [(1, Reason::Error), (2, Reason::Panic), (3, Reason::Dropped)]
        .map(|(id, reason)| (id, reason, at("varied")));
    assert_eq!(numbers.failures(), [&varied[..], &[(4, Reason::Error, at("picky"))]].concat());
    let stats = &report.metrics["varied"].total;
    assert_eq!((stats.executed, stats.acked, stats.failed), (5, 2, 3));
}

#[test]
fn a_shared_tick_does_not_wait_for_calls_and_an_exclusive_one_does() {
    #[derive(Clone)]
    struct Shared(Log<()>);

    #[bolt]
    impl Shared {
        async fn execute(&self, _input: u64) {
            sleep(ms(950)).await;
        }

        fn tick(&self) {
            self.0.push(());
        }
    }

    #[derive(Clone)]
    struct Exclusive(Log<()>);

    #[bolt]
    impl Exclusive {
        async fn execute(&self, _input: u64) {
            sleep(ms(950)).await;
        }

        fn tick(&mut self) {
            self.0.push(());
        }
    }

    let (shared, exclusive) = (Log::new(), Log::new());
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::endless();
            bolt shared(tick = ms(100), concurrency = 2) = Shared(shared.clone());
            bolt exclusive(tick = ms(100), concurrency = 2) = Exclusive(exclusive.clone());
            numbers => shared by shuffle;
            numbers => exclusive by shuffle;
        },
    );
    sim.advance(ms(2_050));
    assert_eq!((shared.len(), exclusive.len()), (20, 2));
}

#[test]
fn a_kill_cancels_calls_at_its_deadline() {
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..3);
            bolt lookup(concurrency = 2) = Lookup::new(|_| secs(20));
            numbers => lookup by shuffle;
            lookup => _;
        },
    );
    sim.advance(secs(1));
    let report = sim.kill(secs(1)).unwrap();
    assert!(report.elapsed < secs(3) && report.failed == 3 && report.errors == 0);
}

struct Receiver {
    numbers: mpsc::UnboundedReceiver<u64>,
    acked: Log<u64>,
}

#[spout]
impl Receiver {
    async fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>) -> Next {
        let Some(number) = self.numbers.recv().await else { return Next::Done };
        out.emit_with_id(number, number);
        Next::Ready
    }

    fn ack(&mut self, number: u64) {
        self.acked.push(number);
    }
}

#[test]
fn a_spout_that_awaits_data_still_gets_acks_and_can_be_steered() {
    for acking in [true, false] {
        let ((sender, numbers), acked) = (mpsc::unbounded_channel(), Log::new());
        let mut receiver = Some(Receiver { numbers, acked: acked.clone() });
        let sim = simulate(
            Config::default().acking(acking),
            topology! {
                spout receiver = |_| receiver.take().unwrap();
                bolt sink = Sink;
                receiver => sink by shuffle;
            },
        );
        (0..100).for_each(|number| sender.send(number).unwrap());
        sim.advance(secs(1));
        assert_eq!(acked.len(), 100);

        sim.deactivate().unwrap();
        sim.advance(secs(1));
        sender.send(100).unwrap();
        sim.advance(secs(1));
        assert_eq!(sim.metrics()["sink"].total.executed, 100);
        sim.activate().unwrap();
        sim.advance(secs(1));
        assert_eq!(sim.kill(ms(100)).unwrap().acked, 101);
    }
}

/// Not safe to cancel: it moves on before it waits.
#[derive(Clone)]
struct Paced {
    next: u64,
    pause: Duration,
}

#[spout]
impl Paced {
    async fn next_tuple(&mut self, out: &mut SpoutOut<u64, ()>) -> Next {
        self.next += 2;
        out.emit_with_id(self.next - 2, ());
        sleep(self.pause).await;
        out.emit_with_id(self.next - 1, ());
        if self.next == 20 { Next::Done } else { Next::Ready }
    }
}

#[test]
fn an_emit_leaves_while_its_call_waits_and_the_call_is_not_cancelled() {
    let record = Record::new();
    let topology = topology! {
        spout paced = Paced { next: 0, pause: secs(100) };
        bolt record = record.clone();
        paced => record by shuffle;
    };
    let sim = simulate(Config::default(), topology);
    sim.advance(secs(1));
    assert_eq!(record.tuples(), [0]);
    assert_eq!(sim.wait().unwrap().acked, 20);
    assert_eq!(record.tuples(), (0..20).collect::<Vec<_>>());
}
