//! The topology under test, and what one loop would make of its input.

use std::collections::BTreeMap;

use storm_local::testkit::MemoryStore;
use storm_local::{Checkpoints, DeadLetter, RetryPolicy, Sink};

use super::destination::{Destination, REFUSED};
use crate::support::*;

const END: u64 = 400;
const KEYS: u64 = 13;

/// Emits its share of `0..END`, in some 200 ms.
#[derive(Clone)]
struct Paced;

#[spout]
impl Paced {
    fn next_tuple(
        &mut self,
        done: &mut Position<u64>,
        out: &mut SpoutOut<u64>,
        ctx: &Context,
    ) -> Next {
        let number = **done * ctx.task_count() as u64 + ctx.task_index() as u64;
        if number >= END {
            return Next::Done;
        }
        out.emit(number);
        ctx.advance_watermark(Timestamp::from_millis(number as i64));
        **done += 1;
        if done.is_multiple_of(10) { Next::Sleep(ms(10)) } else { Next::Ready }
    }
}

/// It returns no `Result`, so its panic costs a rollback.
#[derive(Clone)]
struct Fragile(Option<u64>);

#[bolt]
impl Fragile {
    fn execute(&mut self, number: u64, seen: &mut State<u64, u64>, out: &mut Out<(u64, u64)>) {
        *seen.or_default() += 1;
        out.emit((number % KEYS, number * *seen.or_default()));
        assert!(Some(number) != self.0, "poison");
    }
}

fn is_unlucky(number: u64) -> bool {
    number % 100 == 13
}

#[derive(Clone)]
struct Tally;

#[bolt]
impl Tally {
    fn execute(
        &mut self,
        (key, number): (u64, u64),
        tally: &mut State<u64, (u64, u64)>,
        out: &mut Out<String>,
    ) -> Result<(), Fault> {
        let (count, sum) = tally.or_default();
        (*count, *sum) = (*count + 1, *sum + number);
        out.emit(format!("number {number}"));
        out.emit(format!("count {key} {count}"));
        if is_unlucky(number) { Err(Fault::permanent("unlucky")) } else { Ok(()) }
    }

    fn finish(&mut self, tally: &State<u64, (u64, u64)>, out: &mut Out<String>) {
        tally.iter().for_each(|(key, (_, sum))| out.emit(format!("sum {key} {sum}")));
    }
}

/// Takes each number as a time, and counts by key and hundred. One that is late gets a row too many.
#[derive(Clone)]
struct Hundreds;

#[bolt]
impl Hundreds {
    fn execute(&mut self, (_, number): (u64, u64), counts: &mut MapState<u64, i64, u64>) {
        let last = number as i64 / 100 * 100 + 99;
        *counts.or_default(last) += 1;
        counts.wake_at(Timestamp::from_millis(last));
    }

    fn timer(
        &mut self,
        at: Timestamp,
        counts: &mut MapState<u64, i64, u64>,
        out: &mut Out<String>,
    ) {
        let (last, count) = (at.millis(), counts.remove(&at.millis()).unwrap());
        out.emit(format!("hundred {} {last} {count}", counts.key()));
    }
}

#[derive(Clone)]
struct Letters;

#[bolt]
impl Letters {
    #[input]
    fn panicked(&mut self, letter: DeadLetter<u64>, out: &mut Out<String>) {
        out.emit(format!("panicked {}", letter.tuple));
    }

    #[input]
    fn failed(&mut self, letter: DeadLetter<(u64, u64)>, out: &mut Out<String>) {
        out.emit(format!("failed {}", letter.tuple.1));
    }

    #[input]
    fn refused(&mut self, letter: DeadLetter<String>, out: &mut Out<String>) {
        out.emit(format!("refused {}", letter.tuple));
    }
}

/// All that outlives the workers.
#[derive(Clone, Default)]
pub struct Job {
    pub store: MemoryStore,
    pub destination: Destination,
    /// The number at which a bolt panics.
    pub poison: Option<u64>,
}

impl Job {
    /// It has `executors` of each stateful bolt and of the sink.
    pub fn start(&self, seed: u64, workers: usize, executors: usize) -> SimulatedCluster {
        let checkpoints = Checkpoints::store(self.store.clone()).every(ms(40));
        let (config, job) =
            (Config::default().workers(workers).checkpoints(checkpoints), self.clone());
        SimulatedCluster::start(seed, config, move || job.topology(executors)).unwrap()
    }

    fn topology(&self, executors: usize) -> Topology {
        let (rows, complaints) = (self.destination.clone(), self.destination.clone());
        let once = RetryPolicy::default().max_tries(1);
        topology! {
            spout numbers(executors = 2, disorder = Duration::MAX) = Paced;
            bolt fragile(executors = executors, retries = once) = Fragile(self.poison);
            bolt tally(executors = executors, tasks = 2 * executors) = Tally;
            bolt hundreds(executors = executors) = Hundreds;
            bolt rows(executors = executors) = move |_| Sink::publishing(rows.clone());
            bolt letters = Letters;
            bolt complaints = move |_| Sink::publishing(complaints.clone());

            numbers => fragile by fields(self);
            fragile => tally by fields(0);
            fragile => hundreds by fields(0);
            tally => rows by shuffle;
            hundreds => complaints by global;
            fragile.dead_letters => letters by global;
            tally.dead_letters => letters by global;
            rows.dead_letters => letters by global;
            letters => complaints by global;
        }
    }

    fn model(&self) -> Vec<String> {
        let (mut rows, mut tallies) = (Vec::new(), BTreeMap::<u64, (u64, u64)>::new());
        for number in 0..END {
            if Some(number) == self.poison {
                rows.push(format!("panicked {number}"));
            } else if is_unlucky(number) {
                rows.push(format!("failed {number}"));
            } else {
                let (count, sum) = tallies.entry(number % KEYS).or_default();
                (*count, *sum) = (*count + 1, *sum + number);
                rows.push(format!("count {} {count}", number % KEYS));
                let row = format!("number {number}");
                rows.push(if row == REFUSED { format!("refused {row}") } else { row });
            }
        }
        let mut hundreds = BTreeMap::<_, u64>::new();
        for number in (0..END).filter(|&number| Some(number) != self.poison) {
            *hundreds.entry((number % KEYS, number / 100 * 100 + 99)).or_default() += 1;
        }
        rows.extend(hundreds.iter().map(|((key, last), n)| format!("hundred {key} {last} {n}")));
        rows.extend(tallies.iter().map(|(key, (_, sum))| format!("sum {key} {sum}")));
        rows
    }

    #[track_caller]
    pub fn assert_exact(&self, case: &str) {
        let mut surplus = BTreeMap::<String, i32>::new();
        self.model().into_iter().for_each(|row| *surplus.entry(row).or_default() -= 1);
        let rows = self.destination.rows.lock().clone();
        rows.into_iter().for_each(|row| *surplus.entry(row).or_default() += 1);
        surplus.retain(|_, surplus| *surplus != 0);
        assert!(surplus.is_empty(), "{case}: rows too many or too few: {surplus:?}");
    }
}
