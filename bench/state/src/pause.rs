//! Large state of which little changes: how long checkpoints hold an event up, and a restore takes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use storm_core::prelude::*;
use storm_local::{Checkpoints, LocalCluster};
use storm_macros::{bolt, spout, topology, tuple};

use crate::events::key_of;

pub const FIGURES: [&str; 3] = [
    "Longest wait of an event, from when it was due, in ms",
    "From the submit to the first event after a restart, in seconds",
    "The store, in MB",
];
const SECONDS: u64 = 10;

/// Fills the state in one run, changes a hundredth of it each second in another, and starts a third.
pub fn run(keys: u64) -> Result<[f64; 3]> {
    let (folder, per_second) = (tempfile::tempdir()?, keys / 100);
    let paced = keys + SECONDS * per_second;
    run_until(keys, keys, folder.path())?;
    let longest_wait = run_until(paced, keys, folder.path())?.longest_wait.load(Relaxed);
    let seen = run_until(paced + 1, keys, folder.path())?;
    ensure!(seen.events.load(Relaxed) == paced + 1, "the counts are wrong");
    let sizes = folder.path().read_dir()?.map(|file| Ok(file?.metadata()?.len()));
    let figures = [longest_wait, seen.first_event.load(Relaxed), sizes.sum::<Result<u64>>()?];
    Ok([figures[0] as f64 / 1e6, figures[1] as f64 / 1e9, figures[2] as f64 / 1e6])
}

fn run_until(end: u64, keys: u64, folder: &Path) -> Result<Arc<Seen>> {
    let (began, seen) = (Instant::now(), Arc::<Seen>::default());
    let topology = topology! {
        spout events = Paced { keys, end, began, first: None };
        bolt counts(executors = 2) = Counts { began, seen: seen.clone() };
        events => counts by fields(key);
    };
    let config = Config::default().checkpoints(Checkpoints::folder(folder));
    LocalCluster::new().submit("pause", config, topology)?.wait()?;
    Ok(seen)
}

#[tuple]
struct Event {
    key: u64,
    value: u64,
    /// When it was due, or zero.
    time: u64,
}

/// Times are in nanoseconds since the submit.
#[derive(Default)]
struct Seen {
    longest_wait: AtomicU64,
    first_event: AtomicU64,
    events: AtomicU64,
}

/// Emits each key once at full speed, and then keeps to a schedule.
#[derive(Clone)]
struct Paced {
    keys: u64,
    end: u64,
    began: Instant,
    /// The first number of this run that had a schedule, and its time.
    first: Option<(u64, u64)>,
}

#[spout]
impl Paced {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<Event>) -> Next {
        let number = **next;
        if number == self.end {
            return Next::Done;
        } else if number < self.keys {
            out.emit(Event { key: number, value: 1, time: 0 });
        } else {
            let now = self.began.elapsed().as_nanos() as u64;
            let (first, first_time) = *self.first.get_or_insert((number, now));
            let time = first_time + (number - first) * 100_000_000_000 / self.keys;
            if time > now {
                return Next::Sleep(Duration::from_nanos(time - now));
            }
            out.emit(Event { key: key_of(number, self.keys), value: 1, time });
        }
        **next += 1;
        Next::Ready
    }
}

#[derive(Clone)]
struct Counts {
    began: Instant,
    seen: Arc<Seen>,
}

#[bolt]
impl Counts {
    fn execute(&mut self, event: Event, count: &mut State<u64, u64>) {
        *count.or_default() += event.value;
        if event.time > 0 {
            let now = self.began.elapsed().as_nanos() as u64;
            self.seen.longest_wait.fetch_max(now - event.time, Relaxed);
            _ = self.seen.first_event.compare_exchange(0, now, Relaxed, Relaxed);
        }
    }

    fn finish(&mut self, count: &State<u64, u64>) {
        self.seen.events.fetch_add(count.iter().map(|(_, count)| count).sum(), Relaxed);
    }
}
