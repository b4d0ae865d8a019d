//! Timers and expiry.

use super::*;

/// Emits each number when so many seconds have passed since the task began, and never ends.
#[derive(Clone)]
struct Script(Vec<(u64, u64)>, Option<std::time::Instant>);

#[spout]
impl Script {
    fn next_tuple(
        &mut self,
        at: &mut Position<usize>,
        out: &mut SpoutOut<u64>,
        ctx: &Context,
    ) -> Next {
        let began = *self.1.get_or_insert(ctx.now());
        let Some(&(second, number)) = self.0.get(**at) else { return Next::Sleep(Duration::MAX) };
        if ctx.now() < began + secs(second) {
            return Next::Sleep(began + secs(second) - ctx.now());
        }
        out.emit(number);
        **at += 1;
        Next::Ready
    }
}

fn second_of(time: Timestamp) -> u64 {
    time.since(Timestamp::from_millis(1_735_689_600_000)).as_secs()
}

/// Reports a key, with how often it came, once it has been quiet for ten seconds.
#[derive(Clone)]
struct Quiet {
    failures: u32,
}

#[bolt]
impl Quiet {
    fn execute(&mut self, _: u64, alarm: &mut State<u64, ()>, seen: &mut State<u64, u64>) {
        *seen.or_default() += 1;
        alarm.cancel_timers();
        alarm.wake_after(secs(10));
    }

    fn timer(
        &mut self,
        at: Timestamp,
        seen: &mut State<u64, u64>,
        out: &mut Out<(u64, u64, u64)>,
    ) -> Result<(), &str> {
        out.emit((second_of(at), *seen.key(), seen.take().unwrap()));
        self.failures = self.failures.saturating_sub(1);
        if self.failures > 0 { Err("not yet") } else { Ok(()) }
    }
}

fn watching(tasks: usize, failures: u32, quiet: &Record<(u64, u64, u64)>) -> Topology {
    topology! {
        spout numbers = Script(vec![(0, 1), (1, 2), (2, 3), (6, 1), (13, 2)], None);
        bolt watch(executors = tasks) = Quiet { failures };
        bolt quiet = quiet.clone();
        numbers => watch by fields(self);
        watch => quiet by global;
    }
}

#[test]
fn a_timer_runs_with_its_key_in_every_state_and_one_that_fails_is_undone_and_tried_again() {
    for failures in [0, 4] {
        let quiet = Record::new();
        let simulation = simulate(Config::default(), watching(1, failures, &quiet));
        simulation.advance(ms(10_900));
        assert_eq!(quiet.tuples(), []);
        simulation.advance(secs(60));
        assert_eq!(quiet.tuples(), [(11, 2, 1), (12, 3, 1), (16, 1, 2), (23, 2, 1)]);
    }
}

#[test]
fn timers_are_state() {
    let (store, quiet) = (MemoryStore::new(), Record::new());
    let simulation = simulate(stored(&store), watching(2, 0, &quiet));
    simulation.advance(secs(8));
    simulation.crash();
    let simulation = simulate(stored(&store), watching(3, 0, &quiet));
    simulation.advance(secs(60));
    assert_eq!(quiet.tuples(), [(11, 2, 1), (12, 3, 1), (16, 1, 2), (23, 2, 1)]);
}

#[test]
fn a_timer_that_keeps_failing_ends_the_run() {
    let error = error_of(Config::default(), watching(1, u32::MAX, &Record::new()));
    assert_mentions(&error, &["`watch`", "failed in timer", "not yet"]);
}

#[derive(Clone)]
struct Several(Log<u64>);

#[bolt]
impl Several {
    fn execute(&mut self, second: u64, alarms: &mut State<(), ()>) {
        alarms.wake_at_clock(Timestamp::from_millis(1_735_689_600_000) + secs(second));
    }

    fn timer(&mut self, ctx: &Context) {
        self.0.push(second_of(ctx.timestamp()));
    }
}

#[test]
fn a_key_has_one_timer_for_each_time_and_they_fire_in_order() {
    let fired = Log::new();
    let topology = topology! {
        spout times = Script(vec![(0, 9), (0, 3), (1, 20), (1, 9), (2, 5), (4, 1)], None);
        bolt several = Several(fired.clone());
        times => several by global;
    };
    simulate(Config::default(), topology).advance(secs(30));
    assert_eq!(fired.all(), [3, 4, 5, 9, 20]);
}

#[derive(Clone)]
struct Forgetful;

#[bolt]
impl Forgetful {
    fn execute(&mut self, key: u64, seen: &mut State<u64, u64>, out: &mut Out<(u64, u64)>) {
        *seen.or_default() += 1;
        seen.expire_after(secs(5));
        if key == 0 {
            seen.wake_after(secs(1));
        }
        out.emit((seen.get().copied().unwrap(), seen.key_count() as u64));
    }
}

#[test]
fn a_value_expires_when_its_latest_expiry_comes_also_after_a_restart() {
    let (store, seen) = (MemoryStore::new(), Record::<(u64, u64)>::new());
    let topology = || {
        topology! {
            spout numbers = Script(vec![(0, 1), (0, 2), (4, 1), (8, 1), (14, 1)], None);
            bolt forgetful = Forgetful;
            bolt seen = seen.clone();
            numbers => forgetful by fields(self);
            forgetful => seen by global;
        }
    };
    let simulation = simulate(stored(&store), topology());
    simulation.advance(ms(4_900));
    simulation.crash();
    simulate(stored(&store), topology()).advance(secs(30));
    assert_eq!(seen.tuples(), [(1, 1), (1, 2), (2, 2), (3, 1), (1, 1)]);
}

#[test]
fn a_timer_with_no_method_to_call_is_an_error() {
    let topology = topology! {
        spout numbers = Script(vec![(0, 0)], None);
        bolt forgetful = Forgetful;
        numbers => forgetful by fields(self);
        forgetful => _;
    };
    assert_mentions(&error_of(Config::default(), topology), &["`forgetful`", "no `timer` method"]);
}

/// Reports a key a second after it came, and forgets it after five.
#[derive(Clone)]
struct Reminder;

#[bolt]
impl Reminder {
    fn execute(&mut self, key: u64, kept: &mut State<u64, u64>) {
        kept.set(key);
        kept.wake_after(secs(1));
        kept.expire_after(secs(5));
    }

    fn timer(&mut self, kept: &mut State<u64, u64>, out: &mut Out<Option<u64>>) {
        out.emit(kept.take());
    }

    fn finish(&mut self, kept: &State<u64, u64>, out: &mut Out<Option<u64>>) {
        kept.iter().for_each(|(_, &key)| out.emit(Some(key)));
    }
}

#[test]
fn a_timer_that_a_restart_makes_late_still_comes_before_a_later_expiry_and_new_input() {
    let (store, reminded) = (MemoryStore::new(), Record::<Option<u64>>::new());
    let topology = |end| {
        topology! {
            spout numbers = Script((0..end).map(|it| (0, it % 5_000)).collect(), None);
            bolt reminder = Reminder;
            bolt reminded = reminded.clone();
            numbers => reminder by fields(self);
            reminder => reminded by global;
        }
    };
    let simulation = simulate(stored(&store), topology(5_000));
    simulation.advance(ms(500));
    simulation.crash();
    let later = simulate(Config::default(), summing(0, 1, &Record::new()));
    later.advance(secs(60));
    later.successor().start(stored(&store), topology(10_000)).unwrap().advance(secs(3));
    assert_eq!(sorted(reminded.tuples()), Vec::from_iter((0..10_000).map(|it| Some(it / 2))));
}

#[test]
fn the_timers_of_a_finished_run_wait_for_new_input() {
    let (store, reminded) = (MemoryStore::new(), Record::<Option<u64>>::new());
    let checkpoints = Checkpoints::store(store).every(secs(3_600)).discard("numbers");
    let config = Config::default().checkpoints(checkpoints);
    let first = topology! {
        spout numbers = count(1);
        bolt reminder = Reminder;
        numbers => reminder by fields(self);
        reminder => _;
    };
    simulate(config.clone(), first).wait().unwrap();
    let again = topology! {
        spout numbers = Script(vec![(10, 1)], None);
        bolt reminder = Reminder;
        bolt reminded = reminded.clone();
        numbers => reminder by fields(self);
        reminder => reminded by global;
    };
    let simulation = simulate(config, again);
    simulation.advance(secs(9));
    assert_eq!(reminded.tuples(), []);
    simulation.advance(secs(3));
    assert_eq!(reminded.tuples(), [Some(0), Some(1)]);
}
