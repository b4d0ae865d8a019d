//! Task hooks, worker hooks and the debug log.

use std::sync::Arc;

use parking_lot::Mutex;
use storm_core::hook::{BoltInfo, EmitInfo, SpoutInfo, WorkerHook, WorkerInfo};
use storm_local::Reliable;

use crate::support::*;

#[derive(Clone, Default)]
struct Counting(Arc<Mutex<[u64; 4]>>);

impl TaskHook for Counting {
    fn emit(&mut self, _: &EmitInfo<'_>) {
        self.0.lock()[0] += 1;
    }

    fn bolt_ack(&mut self, _: &BoltInfo<'_>) {
        self.0.lock()[1] += 1;
    }

    fn bolt_fail(&mut self, _: &BoltInfo<'_>, _: &Failure) {
        self.0.lock()[2] += 1;
    }

    fn bolt_execute(&mut self, _: &BoltInfo<'_>) {
        self.0.lock()[3] += 1;
    }
}

#[test]
fn a_hook_has_seen_each_event_by_the_next_call() {
    #[tuple]
    struct Counts([u64; 4]);

    #[derive(Clone)]
    struct Hooked(Counting);

    #[bolt]
    impl Hooked {
        fn prepare(&mut self, ctx: &Context) {
            ctx.add_task_hook(self.0.clone());
        }

        fn execute(&mut self, input: Tracked<u64>, out: &mut Out<Counts>) {
            let counts = *self.0.0.lock();
            out.emit(Counts(counts));
            if input.is_multiple_of(2) { input.ack() } else { input.fail() }
        }
    }

    let record = Record::new();
    run(topology! {
        spout numbers = Numbers::new(0..4);
        bolt hooked = Hooked(Counting::default());
        bolt record = record.clone();
        numbers => hooked by shuffle;
        hooked => record by shuffle;
    })
    .unwrap();
    let counts: Vec<_> = record.tuples().into_iter().map(|counts| counts.0).collect();
    assert_eq!(counts, [[0, 0, 0, 0], [1, 1, 0, 1], [2, 1, 1, 2], [3, 2, 1, 3]]);
}

#[derive(Clone)]
struct Witness(Log<String>);

impl Witness {
    fn bolt(&self, what: &str, info: &BoltInfo<'_>) {
        let value = info.tuple.named("value").unwrap().get::<u64>().unwrap();
        let from = (info.source.component(), info.source.stream(), info.source.task());
        self.0.push(format!("{} {what} {value} from {from:?}", info.task));
    }

    fn spout(&self, what: &str, info: &SpoutInfo<'_>) {
        let (id, is_slow) = (info.id.downcast_ref::<u64>().unwrap(), info.latency >= ms(50));
        self.0.push(format!("{} {what} {id} on {} slow: {is_slow}", info.task, info.stream));
    }
}

impl TaskHook for Witness {
    fn prepare(&mut self, ctx: &Context) {
        self.0.push(format!("{} prepare", ctx.task_id()));
    }

    fn emit(&mut self, info: &EmitInfo<'_>) {
        self.0.push(format!(
            "{} emit {:?} on {} to {:?}",
            info.task,
            info.tuple.at(0).unwrap(),
            info.stream,
            info.targets
        ));
    }

    fn spout_ack(&mut self, info: &SpoutInfo<'_>) {
        self.spout("spout_ack", info);
    }

    fn spout_fail(&mut self, info: &SpoutInfo<'_>, why: &Failure) {
        self.spout(&format!("spout_fail {:?}", why.reason()), info);
    }

    fn bolt_execute(&mut self, info: &BoltInfo<'_>) {
        self.bolt("execute", info);
    }

    fn bolt_ack(&mut self, info: &BoltInfo<'_>) {
        self.bolt("ack", info);
    }

    fn bolt_fail(&mut self, info: &BoltInfo<'_>, _: &Failure) {
        self.bolt("fail", info);
    }

    fn cleanup(&mut self) {
        self.0.push("cleanup".into());
    }
}

#[test]
fn a_configured_hook_sees_every_event_of_every_task() {
    let log = Log::new();
    let topology = topology! {
        spout numbers = Numbers::new(7..9);
        bolt odd = each(|n, _| if n == 7 { Ok(()) } else { Err(Fault::new("even")) });
        bolt sink(tasks = 2) = Sink;
        numbers => odd by shuffle;
        numbers => sink by global;
    };
    let config = Config::default().task_hook(Witness(log.clone()));
    Simulator::new(1).delay("odd", 1.0, ms(50)).start(config, topology).unwrap().wait().unwrap();
    let of = |task: &str| {
        log.all()
            .iter()
            .filter_map(|line| line.strip_prefix(task))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let spout = [
        "prepare",
        "emit 7 on out to [2, 3]",
        "emit 8 on out to [2, 3]",
        "spout_ack 7 on out slow: true",
        "spout_fail Error 8 on out slow: true",
    ];
    assert_eq!(of("1 "), spout);
    let bolt = ["ack 7", "execute 7", "fail 8", "execute 8"]
        .map(|event| format!(r#"{event} from ("numbers", "out", 1)"#));
    assert_eq!(of("2 ")[1..], bolt);
    assert_eq!((of("4 ").len(), of("cleanup").len()), (1, 4));
}

#[derive(Clone)]
struct Announcer {
    log: Log<String>,
    refuses: Option<usize>,
}

impl WorkerHook for Announcer {
    fn start(&mut self, worker: &WorkerInfo<'_>) -> Result<(), Fault> {
        self.log.push(format!("start {} with {:?}", worker.worker, worker.tasks));
        if self.refuses == Some(worker.worker) { Err(Fault::new("no licence")) } else { Ok(()) }
    }

    fn shutdown(&mut self, worker: &WorkerInfo<'_>) {
        self.log.push(format!("shutdown {}", worker.worker));
    }
}

fn announced(refuses: Option<usize>) -> (Result<Report, RunError>, Vec<String>) {
    let log = Log::new();
    let executed = log.clone();
    let topology = topology! {
        spout numbers = Numbers::new(0..1);
        bolt sink(executors = 2) = each(move |_, _| {
            executed.push("execute".to_owned());
            Ok(())
        });
        numbers => sink by shuffle;
    };
    let config = Config::default().workers(2).worker_hook(Announcer { log: log.clone(), refuses });
    (submit(config, topology).wait(), log.take())
}

#[test]
fn worker_hooks_bracket_the_tasks() {
    let (outcome, log) = announced(None);
    assert!(outcome.is_ok());
    assert_eq!(
        log,
        ["start 0 with [1, 3]", "start 1 with [2]", "execute", "shutdown 1", "shutdown 0"]
    );

    let (outcome, log) = announced(Some(1));
    assert_eq!(outcome.unwrap_err().to_string(), "a hook of worker 1 failed in start: no licence");
    assert_eq!(log, ["start 0 with [1, 3]", "start 1 with [2]", "shutdown 0"]);
}

#[tuple]
struct Login {
    user: String,
    #[redact]
    password: String,
}

#[derive(Clone)]
struct Refuse;

#[bolt]
impl Refuse {
    fn execute(&mut self, login: Login) -> Result<(), Fault> {
        if login.user == "guest" { Err(Fault::permanent("locked out")) } else { Ok(()) }
    }
}

fn logged(config: Config, guests: usize) -> String {
    let users = std::iter::repeat_n("guest", guests).chain(["admin"]);
    let logins = users.map(|user| Login { user: user.into(), password: "hunter2".into() });
    log_of(|| {
        let sim = simulate(
            config,
            topology! {
                spout logins = Reliable::iter(logins);
                bolt refuse = Refuse;
                bolt dead = Sink;
                logins => refuse by shuffle;
                logins.dead_letters => dead by shuffle;
            },
        );
        sim.wait().unwrap();
    })
}

#[test]
fn debug_logs_every_event_but_no_redacted_field() {
    let log = logged(Config::default().debug(true), 1);
    let count = |event: &str| log.matches(&format!("storm::debug: {event} ")).count();
    assert_eq!((count("emit"), count("ack"), count("fail")), (3, 4, 2), "{log}");
    assert!(
        log.contains(r#"Login { user: "admin", password: <redacted> }"#)
            && !log.contains("hunter2")
    );
}

#[test]
fn errors_are_logged_at_a_limited_rate_and_without_the_tuple() {
    let log = logged(Config::default(), 500);
    assert_eq!(log.matches("in execute: locked out").count(), 5, "{log}");
    assert!(log.contains(r#"component="refuse""#) && !log.contains("guest"));
}

#[test]
fn a_task_hook_that_panics_in_clone_or_drop_ends_the_run_after_every_cleanup() {
    /// The test's own copy, which the configuration keeps, does neither.
    struct Fragile {
        breaks_in: &'static str,
        is_original: bool,
    }

    impl TaskHook for Fragile {}

    impl Clone for Fragile {
        fn clone(&self) -> Self {
            assert!(self.breaks_in != "clone", "no clones");
            Self { is_original: false, ..*self }
        }
    }

    impl Drop for Fragile {
        fn drop(&mut self) {
            assert!(self.is_original, "no drops");
        }
    }

    #[derive(Clone)]
    struct Tidy(Log<&'static str>);

    #[bolt]
    impl Tidy {
        fn prepare(&mut self) {
            self.0.push("prepare");
        }

        fn execute(&mut self, _input: u64) {}

        fn cleanup(&mut self) {
            self.0.push("cleanup");
        }
    }

    for (breaks_in, cause, tasks_started) in [("drop", "no drops", 2), ("clone", "no clones", 0)] {
        let log = Log::new();
        let topology = topology! {
            spout numbers = Numbers::new(0..4);
            bolt tidy(executors = 2) = Tidy(log.clone());
            numbers => tidy by shuffle;
        };
        let hook = || Fragile { breaks_in, is_original: true };
        let error = submit(Config::default().task_hook(hook()).task_hook(hook()), topology).wait();
        test_support::assert_mentions(error.unwrap_err(), &["a task hook", cause]);
        assert_eq!(
            log.sorted(),
            [["cleanup"].repeat(tasks_started), ["prepare"].repeat(tasks_started)].concat()
        );
    }
}
