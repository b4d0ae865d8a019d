//! Short windows over events that keep to a schedule, noting how late each result is.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use storm_bench_state::digest::{Digest, weigh};
use storm_bench_state::events::{Event, event_of};
use storm_bench_state::timed::place;
use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology};
use storm_stream::{Window, Windowed};

use crate::plan::{Latency, Outcome, Plan};

const WINDOW_MS: i64 = 100;
const EVENTS_PER_MS: f64 = 1_000.0;

pub fn run(plan: &Plan) -> Result<Outcome> {
    let pace = plan.pace.context("our engine runs this job only at a pace")?;
    let schedule = Schedule { origin: Arc::default(), pace };
    let (digest, latencies) = (Digest::default(), Arc::default());
    let stopwatch = Stopwatch {
        schedule: schedule.clone(),
        last_event: event_of::<u64>(plan.events - 1, plan.keys).at,
        results: Vec::new(),
        digest: digest.clone(),
        latencies: Arc::clone(&latencies),
    };
    let events = Paced { plan: plan.clone(), schedule, stride: (0, 1), released: Timestamp::MIN };
    let window = Window::tumbling(Duration::from_millis(WINDOW_MS as u64));
    let topology = topology! {
        spout events(executors = 2, disorder = Duration::ZERO) = events;
        bolt sums(executors = 2) = window.sum(|event: &Event<u64>| event.value);
        bolt stopwatch(executors = 2) = stopwatch;
        events => sums by fields(key);
        sums => stopwatch by shuffle;
        sums.late => _;
    };
    let seconds = super::run_to_end(topology, plan)?;
    let latencies = std::mem::take(&mut *latencies.lock().expect("no task has panicked"));
    Ok(Outcome { latencies, ..Outcome::new(seconds, digest.get()) })
}

pub fn answer(plan: &Plan) -> u64 {
    let weights = (0..plan.events).map(|number| {
        let Event { key, value, at } = event_of::<u64>(number, plan.keys);
        weigh(place(key, at.millis() / WINDOW_MS * WINDOW_MS), value)
    });
    weights.fold(0, u64::wrapping_add)
}

/// The events of a millisecond of event time are due together.
#[derive(Clone)]
struct Schedule {
    origin: Arc<OnceLock<Instant>>,
    pace: u64,
}

impl Schedule {
    fn now(&self) -> Duration {
        self.origin.get_or_init(Instant::now).elapsed()
    }

    fn due(&self, time: Timestamp) -> Duration {
        Duration::from_secs_f64(time.millis() as f64 * EVENTS_PER_MS / self.pace as f64)
    }
}

#[derive(Clone)]
struct Paced {
    plan: Plan,
    schedule: Schedule,
    /// This task's first number, and the step to its next.
    stride: (u64, u64),
    /// Events up to this time are known to be due.
    released: Timestamp,
}

#[spout]
impl Paced {
    fn open(&mut self, ctx: &Context) {
        self.stride = (ctx.task_index() as u64, ctx.task_count() as u64);
    }

    fn next_tuple(&mut self, sent: &mut Position<u64>, out: &mut SpoutOut<Event<u64>>) -> Next {
        let number = self.stride.0 + **sent * self.stride.1;
        if number >= self.plan.events {
            return Next::Done;
        }
        let event = event_of(number, self.plan.keys);
        if event.at > self.released {
            if let Some(wait) = self.schedule.due(event.at).checked_sub(self.schedule.now()) {
                return Next::Sleep(wait);
            }
            self.released = event.at;
        }
        out.emit(event);
        **sent += 1;
        Next::Ready
    }
}

#[derive(Clone)]
struct Stopwatch {
    schedule: Schedule,
    /// It closes the last window.
    last_event: Timestamp,
    results: Vec<Latency>,
    digest: Digest,
    latencies: Arc<Mutex<Vec<Latency>>>,
}

#[bolt]
impl Stopwatch {
    fn execute(&mut self, sum: Windowed<u64, u64>) {
        let due = self.schedule.due(sum.end.min(self.last_event));
        let delay = self.schedule.now().saturating_sub(due);
        self.results.push(Latency { due: due.as_nanos() as u64, delay: delay.as_nanos() as u64 });
        self.digest.add_weighed(weigh(place(sum.key, sum.start.millis()), sum.value));
    }

    fn finish(&mut self) {
        self.latencies.lock().expect("no task has panicked").append(&mut self.results);
    }
}
