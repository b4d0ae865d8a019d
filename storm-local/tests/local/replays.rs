//! What becomes of a failed tuple whose spout does its own replaying, or none.

use std::ops::Range;

use crate::support::*;

fn fails_on(bad: u64) -> Each<impl FnMut(u64, &Context) -> Result<(), Fault> + Clone> {
    each(move |n, _| if n == bad { Err(Fault::new("it is bad")) } else { Ok(()) })
}

#[test]
fn a_failure_is_a_loss_if_the_spout_has_no_fail() {
    #[derive(Clone)]
    struct Plain(Range<u64>);

    #[spout]
    impl Plain {
        fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>) -> Next {
            self.0.by_ref().for_each(|n| out.emit_with_id(n, n));
            Next::Done
        }

        fn ack(&mut self, _id: u64) {}
    }

    /// Its call is still waiting when the failure comes.
    #[derive(Clone)]
    struct Waiting(Range<u64>);

    #[spout]
    impl Waiting {
        async fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>) -> Next {
            self.0.by_ref().for_each(|n| out.emit_with_id(n, n));
            tokio::time::sleep(secs(5)).await;
            Next::Done
        }
    }

    let plain = topology! {
        spout ids = Plain(0..10);
        bolt picky = fails_on(7);
        ids => picky by shuffle;
    };
    let waiting = topology! {
        spout ids = Waiting(0..10);
        bolt picky = fails_on(7);
        ids => picky by shuffle;
    };
    for topology in [plain, waiting] {
        let error = simulate(Config::default(), topology).wait().unwrap_err();
        assert!(matches!(error, RunError::Lost { tuples: 1, .. }), "{error}");
        test_support::assert_mentions(error, &["`picky`", "it is bad", "`ids`", "`fail`"]);
    }
}

/// Emits each number, and again from `fail`, as Storm's tutorial does.
#[derive(Clone)]
struct Tutorial(Range<u64>);

#[spout]
impl Tutorial {
    fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>) -> Next {
        self.0.next().into_iter().for_each(|n| out.emit_with_id(n, n));
        Next::Sleep(ms(100))
    }

    fn fail(&mut self, id: u64, _why: Failure, out: &mut SpoutOut<u64, u64>) {
        out.emit_with_id(id, id);
    }
}

#[test]
fn a_replay_that_keeps_failing_is_paced() {
    let in_fail = topology! {
        spout words = Tutorial(0..20);
        bolt picky = fails_on(3);
        words => picky by shuffle;
    };
    let in_next_tuple = topology! {
        spout words = Numbers::new(0..20).replaying();
        bolt picky = fails_on(3);
        words => picky by shuffle;
    };
    for topology in [in_fail, in_next_tuple] {
        let sim = simulate(Config::default(), topology);
        sim.advance(secs(2));
        let before = sim.metrics()["words"].total.failed;
        sim.advance(secs(5));
        let failures = sim.metrics()["words"].total.failed - before;
        assert!((40..=51).contains(&failures), "{failures}");
    }
}

#[test]
fn failures_among_more_acks_are_not_held_back() {
    let mut calls = 0_u64;
    let topology = topology! {
        spout numbers(max_pending = 1) = Numbers::new(0..2_000).replaying();
        bolt flaky = each(move |_, _| {
            calls += 1;
            if calls.is_multiple_of(3) { Err(Fault::new("now and then")) } else { Ok(()) }
        });
        numbers => flaky by shuffle;
    };
    let report = simulate(Config::default(), topology).wait().unwrap();
    assert_eq!((report.acked, report.failed), (2_000, 999));
    assert!(report.elapsed < secs(3), "{:?}", report.elapsed);
}

#[test]
fn a_spout_whose_failures_pile_up_is_not_asked_for_more() {
    let topology = topology! {
        spout numbers = Numbers::endless().replaying();
        bolt broken = each(|_, _| Err(Fault::new("broken")));
        numbers => broken by shuffle;
    };
    let sim = simulate(Config::default(), topology);
    sim.advance(secs(20));
    let pending = sim.metrics()["numbers"].pending;
    assert!(pending < 8_000, "{pending}");
}

#[test]
fn failures_that_wait_to_be_told_count_towards_max_pending() {
    let topology = topology! {
        spout numbers(max_pending = 10) = Numbers::endless().replaying();
        bolt broken = each(|_, _| Err(Fault::new("broken")));
        numbers => broken by shuffle;
    };
    let sim = simulate(Config::default(), topology);
    sim.advance(secs(20));
    assert_eq!(sim.metrics()["numbers"].pending, 10);
}
