//! Lost tuples expire, and waiting ones do not.

use crate::support::*;

fn timeout(seconds: u64) -> Config {
    Config::default().message_timeout(secs(seconds))
}

#[test]
fn an_ignored_tuple_fails_between_one_and_two_timeouts_and_its_holder_is_named() {
    let numbers = Numbers::new(1..4);
    let sim = simulate(
        timeout(10),
        topology! {
            spout numbers = numbers.clone();
            bolt relay = manual(|input, out| {
                out.emit(*input);
                input.ack();
            });
            bolt forgetful = manual(|input, _| if *input == 2 { std::mem::forget(input) } else { input.ack() });
            numbers => relay by shuffle;
            relay => forgetful by shuffle;
            forgetful => _;
        },
    );
    sim.advance(secs(10));
    assert_eq!((sorted(numbers.acked.all()), numbers.failed.len()), (vec![1, 3], 0));
    sim.advance(secs(5));
    assert_eq!(numbers.failures(), [(2, Reason::Timeout, at("forgetful"))]);
    assert!(sim.metrics()["numbers"].errors[0].message.contains("timed out in bolt `forgetful`"));
}

#[test]
fn a_spout_may_have_its_own_timeout() {
    let (hasty, patient) = (Numbers::new(0..1), Numbers::new(0..1));
    let sim = simulate(
        timeout(10),
        topology! {
            spout hasty(message_timeout = secs(1)) = hasty.clone();
            spout patient(message_timeout = secs(100)) = patient.clone();
            bolt keep = Keep::new();
            hasty => keep by shuffle;
            patient => keep by shuffle;
        },
    );
    sim.advance(secs(2));
    assert_eq!(hasty.failed.len(), 1);
    sim.advance(secs(98));
    assert_eq!(patient.failed.len(), 0);
    sim.advance(secs(50));
    assert_eq!(patient.failed.len(), 1);
}

#[test]
fn resetting_the_timeout_keeps_a_tree_alive() {
    let (numbers, keep) = (Numbers::new(0..1), Keep::new());
    let sim = simulate(
        timeout(10),
        topology! {
            spout numbers = numbers.clone();
            bolt keep = keep.clone();
            numbers => keep by shuffle;
        },
    );
    sim.advance(secs(1));
    let held = keep.0.take().remove(0);
    for _ in 0..10 {
        sim.advance(secs(9));
        held.reset_timeout();
    }
    assert_eq!(numbers.failed.len(), 0);
    sim.advance(secs(15));
    held.ack();
    sim.wait().unwrap();
    assert_eq!((numbers.acked.len(), numbers.failed.len()), (0, 1));
}

#[test]
fn a_long_backlog_causes_no_replay() {
    // Tuples, children of each, and time per child. One tree alone always fits in a second.
    for (tuples, children, delay) in [(5_000, 1, 2), (40, 400, 2), (40, 1, 950)] {
        for tasks in [1, 3] {
            let topology = topology! {
                spout numbers = Numbers::new(0..tuples).replaying();
                bolt branch = branch(children);
                bolt slow(tasks = tasks) = Sink;
                numbers => branch by shuffle;
                branch => slow by shuffle;
            };
            let sim = Simulator::new(1).delay("slow", 1.0, ms(delay)).start(timeout(1), topology);
            let report = sim.unwrap().wait().unwrap();
            assert_eq!(
                (report.acked, report.failed),
                (tuples, 0),
                "{tuples} x {children} x {delay} ms on {tasks}"
            );
        }
    }
}

#[test]
fn a_bolt_that_waits_for_many_tuples_is_not_starved() {
    let report = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..100_000);
            bolt gather = |_| Gather::new(50_000);
            numbers => gather by shuffle;
            gather => _;
        },
    )
    .wait()
    .unwrap();
    assert_eq!((report.acked, report.metrics["gather"].total.emitted), (100_000, 2));
}

#[test]
fn lost_tuples_expire_while_the_queues_are_busy() {
    let numbers = Numbers::new(0..3_000).replaying();
    let topology = topology! {
        spout numbers = numbers.clone();
        bolt slow = Sink;
        numbers => slow by shuffle;
    };
    let sim = Simulator::new(1)
        .lose("slow", 0.01)
        .delay("slow", 1.0, ms(2))
        .start(timeout(1), topology)
        .unwrap();
    sim.advance(secs(3));
    assert!(!numbers.failed.is_empty() && numbers.acked.len() < 2_000);
    assert_eq!(sim.wait().unwrap().acked, 3_000);
    assert!(
        numbers
            .failures()
            .iter()
            .all(|(_, reason, holder)| (*reason, holder) == (Reason::Timeout, &None))
    );
}

#[test]
fn tuples_in_and_behind_a_stuck_call_expire_and_name_the_bolt() {
    let numbers = Numbers::new(0..3);
    let topology = topology! {
        spout numbers = numbers.clone();
        bolt stuck = Sink;
        numbers => stuck by shuffle;
    };
    let sim =
        Simulator::new(1).delay("stuck", 1.0, secs(1_000)).start(timeout(10), topology).unwrap();
    sim.advance(secs(20));
    assert_eq!(numbers.failures(), [0, 1, 2].map(|id| (id, Reason::Timeout, at("stuck"))));
    assert!(sim.metrics()["stuck"].errors[0].message.contains("outlasted the message timeout"));
}

#[test]
fn a_hundred_thousand_tuples_can_be_held_for_an_hour() {
    let (numbers, held) = (Numbers::new(0..100_000).then_sleep(), Log::new());
    let log = held.clone();
    let sim = simulate(
        Config::default().max_pending(1_000),
        topology! {
            spout numbers = numbers.clone();
            bolt session = manual(move |input, _| {
                input.hold_for(secs(3_600));
                log.push(input);
            });
            numbers => session by shuffle;
            session => _;
        },
    );
    sim.advance(secs(3_600));
    assert_eq!((held.len(), numbers.failed.len()), (100_000, 0));
    let mut held = held.take();
    let overdue = held.pop().unwrap();
    held.into_iter().for_each(Tracked::ack);
    sim.advance(secs(60));
    assert_eq!((numbers.acked.len(), numbers.failed.len()), (99_999, 1));
    assert!(overdue.is_dead());
}

#[test]
fn a_holder_learns_that_another_branch_has_failed() {
    let (holder, other) = (Keep::new(), Keep::new());
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..2);
            bolt holder = holder.clone();
            bolt other = other.clone();
            numbers => holder by shuffle;
            numbers => other by shuffle;
        },
    );
    sim.advance(secs(1));
    let held = holder.0.take();
    held.iter().for_each(|held| held.hold_for(secs(3_600)));
    other
        .0
        .take()
        .into_iter()
        .for_each(|tuple| if *tuple == 0 { tuple.ack() } else { tuple.fail() });
    sim.advance(secs(600));
    assert_eq!(held.iter().map(Tracked::is_dead).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn the_extra_time_ends_with_the_hold() {
    let (numbers, held) = (Numbers::new(0..1), Keep::new());
    let sim = simulate(
        timeout(10),
        topology! {
            spout numbers = numbers.clone();
            bolt held = held.clone();
            bolt forgetful = Keep::new();
            numbers => held by shuffle;
            numbers => forgetful by shuffle;
        },
    );
    sim.advance(secs(1));
    let held = held.0.take().remove(0);
    held.hold_for(secs(3_600));
    sim.advance(secs(100));
    held.ack();
    sim.advance(secs(15));
    assert_eq!(numbers.failures(), [(0, Reason::Timeout, at("forgetful"))]);
}
