//! Each tracked emit gets exactly one outcome, and the right one.

use crate::support::*;

/// A spout fed by the test, one number at a time.
fn fed() -> (std::sync::mpsc::Sender<u64>, storm_local::Reliable<u64>, Log<u64>) {
    let ((sender, receiver), acked) = (std::sync::mpsc::channel(), Log::new());
    let log = acked.clone();
    (sender, storm_local::Reliable::channel(receiver).on_ack(move |number| log.push(number)), acked)
}

#[test]
fn a_diamond_is_acked_only_when_its_join_has_emitted() {
    let (sender, source, acked) = fed();
    let sim = simulate(
        Config::default(),
        topology! {
            spout source = source;
            bolt left = branch(1);
            bolt right = branch(1);
            bolt gather = |_| Gather::new(4);
            source => left by shuffle;
            source => right by shuffle;
            left => gather by shuffle;
            right => gather by shuffle;
            gather => _;
        },
    );
    sender.send(1).unwrap();
    sim.advance(secs(1));
    assert_eq!(acked.len(), 0);
    sender.send(2).unwrap();
    sim.advance(secs(1));
    assert_eq!(sorted(acked.all()), [1, 2]);
}

#[test]
fn the_same_anchor_may_be_given_twice() {
    let (numbers, keep) = (Numbers::new(0..4), Keep::new());
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = numbers.clone();
            bolt twice = manual(|input, out| {
                out.emit_anchored([&input, &input], *input);
                input.ack();
            });
            bolt keep = keep.clone();
            numbers => twice by shuffle;
            twice => keep by shuffle;
        },
    );
    sim.advance(secs(1));
    assert_eq!(numbers.acked.len(), 0);
    keep.0.take().into_iter().for_each(Tracked::ack);
    sim.wait().unwrap();
    assert_eq!(sorted(numbers.acked.all()), [0, 1, 2, 3]);
}

#[test]
fn overlapping_sets_of_trees_wait_for_the_last_tuple() {
    let (numbers, keep) = (Numbers::new(0..6), Keep::new());
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = numbers.clone();
            bolt pairs = |_| Gather::new(2);
            bolt triples = |_| Gather::new(3);
            bolt both = |_| Gather::new(5);
            bolt keep = keep.clone();
            numbers => pairs by shuffle;
            numbers => triples by shuffle;
            pairs => both by shuffle;
            triples => both by shuffle;
            both => keep by shuffle;
        },
    );
    sim.advance(secs(1));
    assert_eq!((numbers.acked.len(), keep.0.len()), (0, 1));
    keep.0.take().into_iter().for_each(Tracked::ack);
    assert_eq!(sim.wait().unwrap().acked, 6);
}

#[test]
fn failing_a_tuple_fails_every_tree_that_it_joined() {
    let numbers = Numbers::new(0..3);
    run(topology! {
        spout numbers = numbers.clone();
        bolt gather = |_| Gather::new(3);
        bolt refuse = manual(|input, _| input.fail());
        numbers => gather by shuffle;
        gather => refuse by shuffle;
        refuse => _;
    })
    .unwrap();
    assert_eq!(numbers.failures(), [0, 1, 2].map(|id| (id, Reason::Failed, at("refuse"))));
    assert!(numbers.failed.all().iter().all(|(_, why)| why.is_shared()));
}

#[test]
fn a_plain_emit_is_anchored_even_after_the_ack() {
    let numbers = Numbers::new(0..1);
    run(topology! {
        spout numbers = numbers.clone();
        bolt early = manual(|input, out| {
            input.ack();
            out.emit(7);
        });
        bolt refuse = each(|_, _| Err(Fault::new("no")));
        numbers => early by shuffle;
        early => refuse by shuffle;
    })
    .unwrap();
    assert_eq!(numbers.failures(), [(0, Reason::Error, at("refuse"))]);
}

#[test]
fn a_dropped_tuple_fails_at_once_and_names_the_bolt() {
    let numbers = Numbers::new(0..1);
    let report = simulate(
        Config::default(),
        topology! {
            spout numbers = numbers.clone();
            bolt careless = manual(|input, _| drop(input));
            numbers => careless by shuffle;
            careless => _;
        },
    )
    .wait()
    .unwrap();
    assert_eq!(numbers.failures(), [(0, Reason::Dropped, at("careless"))]);
    assert!(report.elapsed < secs(1));
}

#[test]
fn tuples_may_be_settled_on_other_threads() {
    let numbers = Numbers::new(0..200);
    let report = run(topology! {
        spout numbers = numbers.clone();
        bolt hand_off = manual(|input, _| drop(std::thread::spawn(|| if *input % 2 == 0 { input.ack() } else { input.fail() })));
        numbers => hand_off by shuffle;
        hand_off => _;
    });
    assert_eq!(report.unwrap().failed, 100);
    assert_eq!(sorted(numbers.acked.all()), (0..200).step_by(2).collect::<Vec<_>>());
}

#[test]
fn outcomes_reach_the_task_that_emitted() {
    #[derive(Clone)]
    struct Own(u64);

    #[spout]
    impl Own {
        fn next_tuple(&mut self, out: &mut SpoutOut<u64, TaskId>, ctx: &Context) -> Next {
            self.0 += 1;
            out.emit_with_id(self.0, ctx.task_id());
            if self.0 >= 500 { Next::Sleep(Duration::MAX) } else { Next::Ready }
        }

        fn ack(&mut self, emitter: TaskId, ctx: &Context) {
            assert_eq!(emitter, ctx.task_id());
        }

        fn fail(&mut self, emitter: TaskId, ctx: &Context) {
            assert_eq!(emitter, ctx.task_id());
        }
    }

    let running = submit(
        Config::default(),
        topology! {
            spout own(executors = 2, tasks = 5) = Own(0);
            bolt some(executors = 3) = each(|n, _| if n % 3 == 0 { Err(Fault::new("no")) } else { Ok(()) });
            own => some by shuffle;
        },
    );
    wait_until(&running, |metrics| metrics["own"].total.emitted > 5_000);
    let report = running.kill(FOREVER).unwrap();
    assert_eq!((report.acked + report.failed, report.panics), (report.emitted, 0));
}

#[test]
fn without_acking_every_id_is_acked_though_no_bolt_has_finished() {
    let (numbers, keep) = (Numbers::new(0..5), Keep::new());
    let sim = simulate(
        Config::default().acking(false),
        topology! {
            spout numbers = numbers.clone().then_sleep();
            bolt keep = keep.clone();
            numbers => keep by shuffle;
        },
    );
    sim.advance(secs(1));
    assert_eq!((numbers.acked.all(), keep.0.len()), (vec![0, 1, 2, 3, 4], 5));
    keep.0.take().into_iter().for_each(Tracked::ack);
    assert_eq!(sim.kill(secs(1)).unwrap().failed, 0);
}

#[test]
fn an_emit_without_an_id_gets_no_outcome() {
    let (numbers, record) = (Numbers::new(0..100).untracked(), Record::new());
    let report = run(topology! {
        spout numbers = numbers.clone();
        bolt record = record.clone();
        numbers => record by shuffle;
    })
    .unwrap();
    assert_eq!((report.acked, numbers.acked.len(), record.0.len()), (0, 0, 100));
}

#[test]
fn an_unanchored_emit_leaves_the_tree() {
    let (numbers, keep) = (Numbers::new(0..1).then_sleep(), Keep::new());
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = numbers.clone();
            bolt mixed = auto(|_, out| {
                out.emit(1);
                out.emit_unanchored(2);
                out.emit(3);
            });
            bolt keep = keep.clone();
            numbers => mixed by shuffle;
            mixed => keep by shuffle;
        },
    );
    sim.advance(secs(1));
    let [first, _unanchored, third] = keep.0.take().try_into().unwrap();
    first.ack();
    sim.advance(secs(1));
    assert_eq!(numbers.acked.len(), 0);
    third.ack();
    sim.advance(secs(1));
    assert_eq!(numbers.acked.all(), [0]);
}

#[test]
fn a_tuple_with_no_subscriber_is_acked() {
    let report = run(topology! {
        spout numbers = Numbers::new(0..10);
        numbers => _;
    });
    assert_eq!(report.unwrap().acked, 10);
}

#[test]
fn max_pending_is_exact_and_a_spout_may_override_it() {
    let (first, second) = (Keep::new(), Keep::new());
    let sim = simulate(
        Config::default().max_pending(7),
        topology! {
            spout plain = Numbers::endless();
            spout roomy(max_pending = 500) = Numbers::endless();
            bolt first = first.clone();
            bolt second = second.clone();
            plain => first by shuffle;
            roomy => second by shuffle;
        },
    );
    sim.advance(secs(1));
    assert_eq!((first.0.len(), second.0.len()), (7, 500));
    first.0.take().into_iter().for_each(Tracked::ack);
    sim.advance(secs(1));
    assert_eq!(first.0.len(), 7);
}

/// Emits one tuple for most inputs, and does something else with those that it has a whim for.
#[derive(Clone)]
struct Whimsical(std::sync::Arc<Vec<u8>>);

#[bolt]
impl Whimsical {
    fn execute(&mut self, input: u64, out: &mut Out<(u64, bool)>) -> Result<(), &str> {
        match self.0[input as usize] {
            0 => {}
            1 => (0..3).for_each(|copy| out.emit((input, copy == 2))),
            2 => out.emit_unanchored((input, true)),
            3 => return Err("a whim"),
            4 => panic!("a whim"),
            5 => out.emit((input, true)),
            6 => {
                out.emit((input, false));
                return Err("a late whim");
            }
            _ => out.emit((input, false)),
        }
        Ok(())
    }
}

#[derive(Clone)]
struct FailMarked;

#[bolt]
impl FailMarked {
    fn execute(&mut self, (_, is_marked): (u64, bool)) -> Result<(), &str> {
        if is_marked { Err("it is marked") } else { Ok(()) }
    }
}

#[test]
fn each_tuple_keeps_its_own_tree_when_a_long_streak_of_single_emits_ends() {
    let mut rng = fastrand::Rng::with_seed(1);
    let whims = Vec::from_iter((0..30_000).map(|_| rng.u8(..)));
    let numbers = Numbers::new(0..whims.len() as u64);
    let topology = topology! {
        spout numbers = numbers.clone();
        bolt whimsical(executors = 2) = Whimsical(whims.clone().into());
        bolt check(executors = 2) = FailMarked;
        numbers => whimsical by shuffle;
        whimsical => check by shuffle;
    };
    drop(run(topology));
    let is_failed = |number: &u64| matches!(whims[*number as usize], 1 | 3..=6);
    let (failed, acked): (Vec<_>, Vec<_>) = (0..whims.len() as u64).partition(is_failed);
    assert_eq!(numbers.acked.sorted(), acked);
    assert_eq!(sorted(numbers.failures().iter().map(|failure| failure.0).collect()), failed);
}
