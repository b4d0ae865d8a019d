//! How a run ends: by itself, or by a kill.

use crate::support::*;

/// Logs its lifecycle, and emits one tuple from `finish`.
#[derive(Clone)]
struct Narrator(Log<String>);

#[bolt]
impl Narrator {
    fn say(&self, ctx: &Context, what: &str) {
        self.0.push(format!("{} {what}", ctx.component()));
    }

    fn prepare(&mut self, ctx: &Context) {
        self.say(ctx, "prepare");
    }

    fn execute(&mut self, input: u64, out: &mut Out<u64>, ctx: &Context) {
        self.say(ctx, &format!("execute {input}"));
        out.emit(input);
    }

    fn flush(&mut self, ctx: &Context) {
        self.say(ctx, "flush");
    }

    fn finish(&mut self, end: End, out: &mut Out<u64>, ctx: &Context) {
        self.say(ctx, &format!("finish {end:?}"));
        out.emit(99);
    }

    fn cleanup(&mut self, ctx: &Context) {
        self.say(ctx, "cleanup");
    }
}

#[test]
fn a_finite_run_flushes_then_finishes_in_graph_order() {
    let log = Log::new();
    let report = run(topology! {
        spout numbers = Numbers::new(1..2);
        bolt b = Narrator(log.clone());
        bolt a = Narrator(log.clone());
        numbers => a by shuffle;
        a => b by shuffle;
        b => _;
    })
    .unwrap();
    assert_eq!((report.end, report.drained), (End::InputEnded, true));
    let log = log.take();
    let of = |bolt: &str| log.iter().filter_map(|line| line.strip_prefix(bolt)).collect::<Vec<_>>();
    assert_eq!(of("a "), ["prepare", "execute 1", "flush", "finish InputEnded", "cleanup"]);
    assert_eq!(
        of("b "),
        ["prepare", "execute 1", "flush", "execute 99", "flush", "finish InputEnded", "cleanup"]
    );
    let position = |line: &str| log.iter().position(|said| said == line).unwrap();
    assert!(position("a flush") < position("b flush"));
    assert!(position("b flush") < position("a finish InputEnded"));
}

#[test]
fn flush_recurs_after_replays() {
    let (numbers, mut refusals) = (Numbers::new(1..6).replaying(), 3);
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = numbers.clone();
            bolt first = |_| Gather::new(100);
            bolt second = |_| Gather::new(100);
            bolt reluctant = each(move |_, _| {
                refusals -= 1;
                if refusals >= 0 { Err(Fault::new("not yet")) } else { Ok(()) }
            });
            numbers => first by shuffle;
            first => second by shuffle;
            second => reluctant by shuffle;
        },
    );
    let report = sim.wait().unwrap();
    assert_eq!(report.acked, 5);
    assert!(report.replays >= 3 && report.elapsed < secs(1));
    assert!(numbers.failures().iter().all(|(_, reason, _)| *reason == Reason::Error));
}

#[test]
fn an_empty_input_still_ends_properly() {
    let log = Log::new();
    run(topology! {
        spout numbers = Numbers::new(0..0);
        bolt a = Narrator(log.clone());
        numbers => a by shuffle;
        a => _;
    })
    .unwrap();
    assert_eq!(log.take(), ["a prepare", "a flush", "a finish InputEnded", "a cleanup"]);
}

#[test]
fn a_kill_drains_and_returns_before_its_deadline() {
    let log = Log::new();
    let topology = topology! {
        spout numbers = Numbers::endless();
        bolt gather = |_| Gather::new(7);
        bolt slow = Narrator(log.clone());
        numbers => gather by shuffle;
        gather => slow by shuffle;
        slow => _;
    };
    let sim =
        Simulator::new(1).delay("slow", 1.0, ms(5)).start(Config::default(), topology).unwrap();
    sim.advance(secs(1));
    let report = sim.kill(secs(60)).unwrap();
    assert_eq!((report.end, report.drained, report.acked), (End::Killed, true, report.emitted));
    assert!(report.emitted > 1_000 && report.elapsed < secs(2), "{:?}", report.elapsed);
    assert!(log.take().ends_with(&["slow finish Killed".into(), "slow cleanup".into()]));
}

#[test]
fn at_the_deadline_pending_trees_fail_and_bolts_still_finish() {
    let (numbers, log, last) = (Numbers::endless().replaying(), Log::new(), Record::new());
    let topology = topology! {
        spout numbers = numbers.clone();
        bolt slow = Narrator(log.clone());
        bolt last = last.clone();
        numbers => slow by shuffle;
        slow => last by shuffle;
    };
    let sim =
        Simulator::new(1).delay("slow", 1.0, ms(100)).start(Config::default(), topology).unwrap();
    sim.advance(ms(450));
    let report = sim.kill(ms(200)).unwrap();
    assert!(!report.drained && report.elapsed < ms(800));
    assert_eq!((report.acked + report.failed, report.replays), (report.emitted, 0));
    assert!(
        report.failed > 0
            && numbers.failures().iter().all(|(_, reason, _)| *reason == Reason::Killed)
    );
    assert_eq!(last.tuples().last(), Some(&99));
}

#[test]
fn untracked_tuples_dropped_at_the_deadline_fail_the_run() {
    let topology = topology! {
        spout numbers = Numbers::new(0..20).untracked();
        bolt slow = Sink;
        numbers => slow by shuffle;
    };
    let sim =
        Simulator::new(1).delay("slow", 1.0, ms(100)).start(Config::default(), topology).unwrap();
    sim.advance(ms(250));
    let Err(RunError::Lost { tuples, .. }) = sim.kill(Duration::ZERO) else {
        panic!("it succeeded")
    };
    assert_eq!(tuples + sim.metrics()["slow"].total.executed, 20);
}

#[test]
fn a_stuck_task_is_named_and_the_others_clean_up() {
    let (gate, log) = (Gate::new(), Log::new());
    let running = submit(
        Config::default(),
        topology! {
            spout numbers = Numbers::endless();
            bolt gate = gate.clone();
            bolt fine = Narrator(log.clone());
            numbers => gate by shuffle;
            numbers => fine by shuffle;
            fine => _;
        },
    );
    gate.entered.wait_for(1);
    let error = running.kill(Duration::ZERO).unwrap_err();
    gate.release();
    assert!(matches!(&error, RunError::Stuck(tasks) if tasks.len() == 1));
    assert!(error.to_string().contains("`gate` (task 2) in execute"), "{error}");
    assert_eq!(log.take().last().unwrap(), "fine cleanup");
}

#[test]
fn cleanup_and_close_run_once_per_task_however_soon_the_kill_comes() {
    #[derive(Clone)]
    struct Closing(Log<String>);

    #[spout]
    impl Closing {
        fn next_tuple(&mut self, out: &mut SpoutOut<u64>) -> Next {
            out.emit_with_id(1, ());
            Next::Idle
        }

        /// A kill with no drain may catch a tuple in flight.
        fn fail(&mut self, _id: ()) {}

        fn close(&mut self) {
            self.0.push("close".into());
        }
    }

    for deadline in [Duration::ZERO, FOREVER, Duration::MAX] {
        let log = Log::new();
        let running = submit(
            Config::default(),
            topology! {
                spout source(executors = 2, tasks = 3) = Closing(log.clone());
                bolt a(executors = 2, tasks = 5) = Narrator(log.clone());
                source => a by shuffle;
                a => _;
            },
        );
        running.kill(deadline).unwrap();
        running.kill(deadline).unwrap();
        let count = |line: &str| log.all().iter().filter(|said| *said == line).count();
        assert_eq!((count("close"), count("a finish Killed"), count("a cleanup")), (3, 5, 5));
    }
}

#[test]
fn a_channel_whose_senders_are_all_in_the_topology_closes_by_the_end_of_the_run() {
    let (sender, received) = std::sync::mpsc::channel();
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..3);
            bolt collect(executors = 2) = each(move |number, _| Ok(sender.send(number)?));
            numbers => collect by shuffle;
        },
    );
    sim.wait().unwrap();
    assert_eq!(sorted(received.try_iter().collect()), [0, 1, 2]);
    assert_eq!(received.try_recv(), Err(std::sync::mpsc::TryRecvError::Disconnected));
}
