//! The test kit itself.

use storm_core::topology::Options;
use storm_local::testkit::{BoltHarness, SpoutHarness};

use crate::support::*;

#[derive(Default)]
struct Parse {
    sum: u64,
}

#[bolt]
impl Parse {
    #[input]
    fn text(
        &mut self,
        text: String,
        numbers: &mut Out<u64>,
    ) -> Result<(), std::num::ParseIntError> {
        numbers.emit(text.parse()?);
        Ok(())
    }

    #[input]
    fn number(&mut self, number: u64, source: &Source) {
        self.sum += if source.component() == "double" { 2 * number } else { number };
    }

    fn tick(&mut self, sums: &mut Out<u64>) {
        sums.emit(self.sum);
    }

    fn finish(&mut self, sums: &mut Out<u64>) {
        sums.emit(1_000 + self.sum);
    }
}

#[test]
fn a_bolt_is_fed_by_hand() {
    let setup = BoltHarness::with_options(Parse::default(), Options::default().tick(secs(60)));
    let mut bolt =
        setup.input::<String>("text").input::<u64>("single").input::<u64>("double").start();
    let (good, bad) = (bolt.feed("12".to_owned()), bolt.feed("twelve".to_owned()));
    assert_eq!((bolt.emitted::<u64>("numbers"), bolt.acked()), (vec![12], vec![good]));
    assert_eq!((bolt.failed()[0].0, bolt.failed()[0].1.reason()), (bad, Reason::Error));

    bolt.feed(1_u64);
    bolt.feed_from("double", 10_u64);
    bolt.advance(secs(60));
    assert_eq!(bolt.emitted::<u64>("sums"), [21]);
    bolt.finish().unwrap();
    assert_eq!(bolt.emitted::<u64>("sums"), [1_021]);
}

#[test]
#[should_panic(expected = r#"no stream ("number", "u64")"#)]
fn asking_for_a_missing_stream_is_not_an_empty_answer() {
    BoltHarness::of(Parse::default()).input::<u64>("numbers").start().emitted::<u64>("number");
}

#[test]
fn a_spout_is_called_by_hand() {
    let numbers = Numbers::new(0..2).replaying();
    let mut spout = SpoutHarness::new(numbers.clone(), Config::default());
    let [zero] = spout.next_tuple().try_into().unwrap();
    spout.fail(zero);
    let [zero] = spout.next_tuple().try_into().unwrap();
    let [one] = spout.next_tuple().try_into().unwrap();
    assert_eq!((*zero, *one), (0, 1));
    spout.ack(zero);
    assert_eq!(numbers.acked.all(), [0]);

    spout.advance(secs(60));
    let [again] = spout.next_tuple().try_into().unwrap();
    assert_eq!((*again, spout.stats().failed_by(Reason::Timeout)), (1, 1));
    spout.ack(again);
    assert!(!spout.has_ended() && spout.next_tuple().is_empty() && spout.has_ended());
}

#[test]
fn one_seed_gives_one_trace() {
    let trace = |seed| {
        let topology = topology! {
            spout numbers(executors = 2) = Numbers::new(0..40).replaying();
            bolt branch(executors = 3) = branch(2);
            bolt sink(executors = 2) = Sink;
            numbers => branch by none;
            branch => sink by shuffle;
        };
        let simulator = Simulator::new(seed).traced().fail("branch", 0.1).lose("sink", 0.05).delay(
            "sink",
            0.2,
            ms(7),
        );
        let sim =
            simulator.start(Config::default().give_up_after(Duration::MAX), topology).unwrap();
        sim.advance(ms(20));
        sim.rebalance("branch", 1).unwrap();
        assert_eq!(sim.wait().unwrap().acked, 80);
        sim.trace()
    };
    assert!(trace(7).iter().any(|line| line.contains("tree failed: timed out")));
    assert_eq!(trace(7), trace(7));
    assert_ne!(trace(7), trace(8));
}
