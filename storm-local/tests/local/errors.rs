//! What errors and panics cost.

use crate::support::*;

#[derive(Clone)]
struct Flaky {
    seen: Vec<u64>,
    result: Log<Vec<u64>>,
}

#[bolt]
impl Flaky {
    fn execute(&mut self, input: u64) -> Result<(), String> {
        let is_first_try = !self.seen.contains(&input);
        self.seen.push(input);
        match input {
            300 if is_first_try => panic!("bad {input}"),
            600 if is_first_try => Err(format!("bad {input}")),
            _ => Ok(()),
        }
    }

    fn cleanup(&mut self) {
        self.result.push(std::mem::take(&mut self.seen));
    }
}

#[test]
fn an_error_or_panic_fails_that_tuple_only_and_the_task_keeps_its_state() {
    let (numbers, result) = (Numbers::new(0..1_000).replaying(), Log::new());
    let report = run(topology! {
        spout numbers = numbers.clone();
        bolt flaky = Flaky { seen: Vec::new(), result: result.clone() };
        numbers => flaky by shuffle;
    })
    .unwrap();
    assert_eq!(
        numbers.failures(),
        [(300, Reason::Panic, at("flaky")), (600, Reason::Error, at("flaky"))]
    );
    assert_eq!(numbers.failed.all()[0].1.to_string(), "in bolt `flaky`: panicked: bad 300");
    assert_eq!((report.acked, report.replays, report.panics, report.errors), (1_000, 2, 1, 1));
    assert_eq!(sorted(result.take().concat()), sorted((0..1_000).chain([300, 600]).collect()));
}

#[test]
fn a_panic_with_a_tracked_input_reports_the_panic_once() {
    let numbers = Numbers::new(0..2);
    let report = run(topology! {
        spout numbers = numbers.clone();
        bolt wild = manual(|input, _| {
            if *input == 1 {
                input.ack();
            }
            panic!("oops")
        });
        numbers => wild by shuffle;
        wild => _;
    })
    .unwrap();
    assert_eq!(numbers.failures(), [0, 1].map(|id| (id, Reason::Panic, at("wild"))));
    assert_eq!((report.panics, report.errors, report.metrics["wild"].total.failed), (2, 0, 2));
}

#[test]
fn a_tree_whose_bolt_emitted_and_then_failed_is_not_acked() {
    let numbers = Numbers::new(0..2_000);
    run(topology! {
        spout numbers = numbers.clone();
        bolt late = auto(|n, out| {
            out.emit(n);
            assert!(n % 500 != 499);
        });
        bolt sink = Sink;
        numbers => late by shuffle;
        late => sink by shuffle;
    })
    .unwrap();
    assert_eq!(
        numbers.failures(),
        [499, 999, 1_499, 1_999].map(|id| (id, Reason::Panic, at("late")))
    );
}

#[test]
fn losing_an_untracked_tuple_fails_the_run() {
    let refuse = || each(|n, _| if n == 3 { Err(Fault::new("bad row")) } else { Ok(()) });
    let unacked = topology! {
        spout numbers = Numbers::new(0..9);
        bolt refuse = refuse();
        numbers => refuse by shuffle;
    };
    let without_id = topology! {
        spout numbers = Numbers::new(0..9).untracked();
        bolt refuse = refuse();
        numbers => refuse by shuffle;
    };
    let unanchored = topology! {
        spout numbers = Numbers::new(0..9);
        bolt detach = auto(|n, out| out.emit_unanchored(n));
        bolt refuse = refuse();
        numbers => detach by shuffle;
        detach => refuse by shuffle;
    };
    for (acking, topology) in [(false, unacked), (true, without_id), (true, unanchored)] {
        let running = submit(Config::default().acking(acking), topology);
        let error = running.wait().unwrap_err();
        assert!(
            matches!(&error, RunError::Lost { tuples: 1, component, .. } if component == "refuse"),
            "{error}"
        );
        assert!(error.to_string().contains("bad row"));
        assert_eq!(running.metrics()["refuse"].total.executed, 9);
    }
}

#[test]
fn an_untracked_tuple_that_is_never_settled_fails_the_run() {
    let keep = Keep::new();
    let sim = simulate(
        Config::default().acking(false),
        topology! {
            spout numbers = Numbers::new(0..4);
            bolt keep = keep.clone();
            numbers => keep by shuffle;
        },
    );
    assert!(matches!(sim.wait(), Err(RunError::Lost { tuples: 4, .. })));
}

#[derive(Clone)]
struct Fragile {
    fails_in: &'static str,
    calls: Log<&'static str>,
}

#[bolt]
impl Fragile {
    fn step(&self, method: &'static str) -> std::io::Result<()> {
        self.calls.push(method);
        if method == self.fails_in { Err(std::io::Error::other("disk on fire")) } else { Ok(()) }
    }

    fn prepare(&mut self) -> std::io::Result<()> {
        self.step("prepare")
    }

    fn execute(&mut self, _input: u64) {}

    fn flush(&mut self) -> std::io::Result<()> {
        self.step("flush")
    }

    fn finish(&mut self) -> std::io::Result<()> {
        self.step("finish")
    }

    fn cleanup(&mut self) -> std::io::Result<()> {
        self.step("cleanup")
    }
}

#[test]
fn an_error_that_no_replay_can_mend_ends_the_run_with_its_cause() {
    let cases: [(_, &[_]); 4] = [
        ("prepare", &["prepare"]),
        ("flush", &["prepare", "flush", "cleanup"]),
        ("finish", &["prepare", "flush", "finish", "cleanup"]),
        ("cleanup", &["prepare", "flush", "finish", "cleanup"]),
    ];
    for (fails_in, expected) in cases {
        let (calls, others) = (Log::new(), Log::new());
        let running = submit(
            Config::default(),
            topology! {
                spout numbers = Numbers::new(0..9);
                bolt fragile = Fragile { fails_in, calls: calls.clone() };
                bolt other = Fragile { fails_in: "", calls: others.clone() };
                numbers => fragile by shuffle;
                numbers => other by shuffle;
            },
        );
        let error = running.wait().unwrap_err().to_string();
        assert_eq!(error, format!("bolt `fragile` (task 2) failed in {fails_in}: disk on fire"));
        assert_eq!(calls.take(), expected);
        assert_eq!(others.take().iter().filter(|call| **call == "cleanup").count(), 1);
        assert_eq!(running.metrics()["numbers"].total.emitted == 0, fails_in == "prepare");
    }
}

#[test]
fn a_failing_constructor_ends_the_run() {
    let error = run(topology! {
        spout numbers = |_| Err::<Numbers, _>("no such topic");
        numbers => _;
    });
    assert_eq!(
        error.unwrap_err().to_string(),
        "spout `numbers` (task 1) failed in open: no such topic"
    );
}

#[test]
fn a_spout_with_only_failures_gives_up() {
    let sim = simulate(
        Config::default().give_up_after(secs(5)),
        topology! {
            spout numbers = Numbers::new(0..3).replaying();
            bolt poisoned = each(|n, _| if n == 1 { Err(Fault::new("poison")) } else { Ok(()) });
            numbers => poisoned by shuffle;
        },
    );
    let error = sim.wait().unwrap_err();
    assert!(matches!(&error, RunError::GaveUp { component, .. } if component == "numbers"));
    assert!(error.to_string().contains("in bolt `poisoned`: poison"), "{error}");
    assert!((secs(5)..secs(6)).contains(&sim.metrics().uptime));
}

#[test]
fn a_spout_behind_a_stuck_bolt_gives_up() {
    let topology = topology! {
        spout numbers = Numbers::endless().replaying();
        bolt stuck = Sink;
        numbers => stuck by shuffle;
    };
    let sim = Simulator::new(1)
        .delay("stuck", 1.0, secs(100_000))
        .start(Config::default(), topology)
        .unwrap();
    assert!(sim.wait().unwrap_err().to_string().contains("timed out in bolt `stuck`"));
    assert!(sim.metrics().uptime < secs(120));
}

/// Fails its first `errors` calls.
#[derive(Clone)]
struct Unreachable {
    errors: u32,
    fault: Fault,
}

#[spout]
impl Unreachable {
    fn next_tuple(&mut self, _out: &mut SpoutOut<u64>) -> Result<Next, Fault> {
        let Some(errors) = self.errors.checked_sub(1) else { return Ok(Next::Done) };
        self.errors = errors;
        Err(self.fault.clone())
    }
}

#[test]
fn an_error_from_next_tuple_is_retried_as_its_kind_deserves() {
    let outcome = |errors, fault| {
        let sim = simulate(
            Config::default(),
            topology! {
                spout source = Unreachable { errors, fault };
                source => _;
            },
        );
        sim.wait()
    };
    assert_eq!(outcome(5, Fault::new("refused")).unwrap().errors, 5);
    assert!(matches!(outcome(500, Fault::new("refused")), Err(RunError::GaveUp { .. })));
    assert!(outcome(500, Fault::transient("refused")).unwrap().elapsed > secs(400));
    assert!(matches!(
        outcome(1, Fault::permanent("refused")),
        Err(RunError::Task { method: "next_tuple", .. })
    ));
}
