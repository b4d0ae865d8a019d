//! A store that an earlier build wrote, with every kind of managed state.
//!
//! It is what `contents` leaves after `SAVED` numbers. Add a folder for each new version, and keep the old.

use super::*;

const SAVED: u64 = 600;
const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3_600);

#[tuple]
struct Visit {
    user: String,
    number: u64,
}

#[derive(Clone)]
struct Visits(u64);

#[spout]
impl Visits {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<Visit>) -> Next {
        if **next == self.0 {
            return Next::Done;
        }
        out.emit(Visit { user: format!("user {}", **next % 250), number: **next });
        **next += 1;
        Next::Sleep(ms(1))
    }
}

#[derive(Clone)]
struct Keyed(Log<String>);

#[bolt]
impl Keyed {
    fn execute(
        &mut self,
        visit: Visit,
        sum: &mut State<String, u64>,
        recent: &mut ListState<String, Visit>,
        digits: &mut MapState<String, u64, bool>,
    ) {
        *sum.or_default() += visit.number;
        sum.wake_after(A_CENTURY);
        recent.expire_after(A_CENTURY);
        digits.insert(visit.number % 7, true);
        if visit.number.is_multiple_of(11) {
            sum.take();
            recent.pop_front();
            digits.remove(&0);
        }
        recent.push(visit);
    }

    fn timer(&mut self, _at: Timestamp, _sum: &mut State<String, u64>) {}

    fn finish(
        &mut self,
        sum: &mut State<String, u64>,
        recent: &mut ListState<String, Visit>,
        digits: &mut MapState<String, u64, bool>,
    ) {
        sum.iter().for_each(|entry| self.0.push(format!("{entry:?}")));
        recent.for_each_key(|it| self.0.push(format!("{:?}", Vec::from_iter(it.iter()))));
        digits
            .for_each_key(|it| self.0.push(format!("{:?}", (it.key(), Vec::from_iter(it.iter())))));
    }
}

#[derive(Clone)]
struct Shared(Log<String>);

#[bolt]
impl Shared {
    fn execute(&mut self, visit: Visit, last: &mut SharedTable<String, u64>) {
        last.insert(visit.user, visit.number);
    }

    fn finish(&mut self, last: &SharedTable<String, u64>) {
        last.iter().for_each(|entry| self.0.push(format!("last {entry:?}")));
    }
}

/// All the state after so many numbers, and how many of those this run emitted.
fn contents(checkpoints: Checkpoints, end: u64, tasks: usize) -> (Vec<String>, u64) {
    let lines = Log::new();
    let topology = topology! {
        spout visits = Visits(end);
        bolt keyed(executors = tasks) = Keyed(lines.clone());
        bolt shared = Shared(lines.clone());
        visits => keyed by fields(user);
        visits => shared by all;
    };
    let config = Config::default().checkpoints(checkpoints.every(ms(250)).owner("sample"));
    let report = simulate(config, topology).wait().unwrap();
    (lines.sorted(), report.emitted)
}

#[test]
fn a_checkpoint_of_version_1_is_resumed_from() {
    let (expected, _) = contents(Checkpoints::memory(), SAVED + 20, 1);
    assert!(expected.len() > 900);
    for tasks in [2, 3] {
        let store = load_sample("checkpoint-v1");
        assert_eq!(contents(on(&store), SAVED + 20, tasks), (expected.clone(), 20));
    }
}
