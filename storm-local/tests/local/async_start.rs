//! `async fn open` and `async fn prepare`.

use storm_core::Bolt;
use storm_local::testkit::{BoltHarness, SpoutHarness};
use tokio::time::sleep;

use crate::support::*;

/// Takes a while to learn the number that it adds.
#[derive(Clone)]
struct Add {
    takes: Duration,
    answer: fn() -> Result<u64, Fault>,
    addend: u64,
    log: Log<&'static str>,
}

#[bolt]
impl Add {
    fn new(takes: Duration, answer: fn() -> Result<u64, Fault>) -> Self {
        Self { takes, answer, addend: 0, log: Log::new() }
    }

    async fn prepare(&mut self, _: &Context) -> Result<(), Fault> {
        sleep(self.takes).await;
        self.addend = (self.answer)()?;
        self.log.push("prepared");
        Ok(())
    }

    async fn execute(&self, input: u64, out: &mut Out<u64>) {
        out.emit(input + self.addend);
    }

    fn cleanup(&mut self) {
        self.log.push("cleaned up");
    }
}

/// Takes a while to learn the one number that it emits.
#[derive(Clone)]
struct Once(Duration, Option<u64>);

#[spout]
impl Once {
    async fn open(&mut self) {
        sleep(self.0).await;
        self.1 = Some(1);
    }

    async fn next_tuple(&mut self, out: &mut SpoutOut<u64>) -> Next {
        self.1.take().into_iter().for_each(|number| out.emit(number));
        Next::Done
    }
}

fn adding(opens_in: Duration, add: &Add, record: &Record<u64>) -> Topology {
    topology! {
        spout once = Once(opens_in, None);
        bolt add(executors = 1, tasks = 3) = add.clone();
        bolt record = record.clone();
        once => add by all;
        add => record by shuffle;
    }
}

#[test]
fn tasks_start_side_by_side_and_tuples_wait_for_them_all() {
    let (add, record) = (Add::new(secs(60), || Ok(10)), Record::new());
    let report = simulate(Config::default(), adding(secs(40), &add, &record)).wait().unwrap();
    assert_eq!(record.tuples(), [11; 3]);
    assert!((secs(60)..secs(61)).contains(&report.elapsed), "{:?}", report.elapsed);
    assert_eq!(add.log.all(), [["prepared"; 3], ["cleaned up"; 3]].concat());
}

#[test]
fn they_can_use_tokio_on_real_threads() {
    let (add, record) = (Add::new(ms(1), || Ok(10)), Record::new());
    run(adding(ms(1), &add, &record)).unwrap();
    assert_eq!(record.tuples(), [11; 3]);
}

#[test]
fn a_task_can_move_while_it_starts() {
    let (add, record) = (Add::new(secs(5), || Ok(10)), Record::new());
    let sim = simulate(Config::default(), adding(secs(1), &add, &record));
    sim.advance(secs(2));
    sim.rebalance("add", 3).unwrap();
    sim.wait().unwrap();
    assert_eq!(record.tuples(), [11; 3]);
}

#[test]
fn an_error_or_a_panic_ends_the_run_and_cancels_the_other_starts() {
    let answers: [fn() -> _; 2] = [|| Err(Fault::new("no server")), || panic!("no server")];
    for answer in answers {
        let add = Add::new(secs(1), answer);
        let sim = simulate(Config::default(), adding(FOREVER, &add, &Record::new()));
        let error = sim.wait().unwrap_err();
        assert!(matches!(error, RunError::Task { method: "prepare", .. }), "{error}");
        assert!(error.to_string().contains("no server"), "{error}");
        assert!(sim.metrics().uptime < secs(2) && add.log.all().is_empty());
    }
}

#[test]
fn a_kill_names_the_start_that_does_not_return() {
    let add = Add::new(secs(1), || Ok(10));
    let sim = simulate(Config::default(), adding(FOREVER, &add, &Record::new()));
    sim.advance(secs(2));
    let Err(RunError::Stuck(stuck)) = sim.kill(secs(1)) else { panic!("not stuck") };
    let stuck: Vec<_> = stuck.iter().map(|task| (&*task.component, task.method)).collect();
    assert_eq!(stuck, [("once", "open")]);
    assert_eq!(add.log.all(), [["prepared"; 3], ["cleaned up"; 3]].concat());
}

#[test]
fn the_harnesses_wait_for_the_start() {
    let mut bolt = BoltHarness::of(Add::new(secs(90), || Ok(10))).input::<u64>("numbers").start();
    bolt.feed(1_u64);
    assert_eq!(bolt.emitted::<u64>("out"), [11]);

    let mut spout = SpoutHarness::new(Once(secs(90), None), Config::default());
    assert_eq!(spout.next_tuple().iter().map(|tuple| **tuple).collect::<Vec<_>>(), [1]);
}

#[test]
fn a_wrapper_that_calls_the_plain_method_is_told_so() {
    #[derive(Clone)]
    struct Wrapper(Add);

    #[bolt]
    impl Wrapper {
        fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
            Bolt::prepare(&mut self.0, ctx)
        }

        fn execute(&mut self, _: u64) {}
    }

    let topology = topology! {
        spout numbers = Numbers::new(0..1);
        bolt wrapper = Wrapper(Add::new(secs(1), || Ok(10)));
        numbers => wrapper by shuffle;
    };
    let error = simulate(Config::default(), topology).wait().unwrap_err().to_string();
    assert!(error.contains("call `prepare_async`"), "{error}");
}
