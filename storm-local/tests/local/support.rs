//! Small components that the tests assemble.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
pub use std::time::Duration;

use parking_lot::{Condvar, Mutex};
pub use storm_core::prelude::*;
pub use storm_local::testkit::{Simulation, Simulator};
pub use storm_local::{LocalCluster, Report, RunError, Running};
pub use storm_macros::{bolt, spout, topology, tuple};

/// Only a broken test waits this long.
pub const FOREVER: Duration = Duration::from_secs(120);

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn submit(config: Config, topology: Topology) -> Running {
    LocalCluster::new().submit("test", config, topology).unwrap()
}

pub fn run(topology: Topology) -> Result<Report, RunError> {
    submit(Config::default(), topology).wait()
}

pub fn simulate(config: Config, topology: Topology) -> Simulation {
    Simulator::new(1).start(config, topology).unwrap()
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// A list that tasks append to, and that a test can wait on.
pub struct Log<T>(Arc<(Mutex<Vec<T>>, Condvar)>);

impl<T> Log<T> {
    pub fn new() -> Self {
        Self(Arc::new((Mutex::new(Vec::new()), Condvar::new())))
    }

    pub fn push(&self, item: T) {
        self.0.0.lock().push(item);
        self.0.1.notify_all();
    }

    pub fn len(&self) -> usize {
        self.0.0.lock().len()
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.0.lock())
    }

    pub fn all(&self) -> Vec<T>
    where
        T: Clone,
    {
        self.0.0.lock().clone()
    }

    #[track_caller]
    pub fn wait_for(&self, len: usize) {
        let mut items = self.0.0.lock();
        self.0.1.wait_while_for(&mut items, |items| items.len() < len, FOREVER);
        assert!(items.len() >= len, "only {} of {len} came", items.len());
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Emits a range of numbers from each task, each with itself as its id.
#[derive(Clone)]
pub struct Numbers {
    fresh: Range<u64>,
    retries: VecDeque<u64>,
    replays: bool,
    is_tracked: bool,
    when_empty: Next,
    pub acked: Log<u64>,
    pub failed: Log<(u64, Failure)>,
}

#[spout]
impl Numbers {
    pub fn new(fresh: Range<u64>) -> Self {
        let (retries, acked, failed) = (VecDeque::new(), Log::new(), Log::new());
        Self {
            fresh,
            retries,
            replays: false,
            is_tracked: true,
            when_empty: Next::Done,
            acked,
            failed,
        }
    }

    pub fn endless() -> Self {
        Self::new(0..u64::MAX)
    }

    pub fn replaying(self) -> Self {
        Self { replays: true, ..self }
    }

    pub fn untracked(self) -> Self {
        Self { is_tracked: false, ..self }
    }

    /// Never says `Done`, so no bolt is flushed.
    pub fn then_sleep(self) -> Self {
        Self { when_empty: Next::Sleep(Duration::MAX), ..self }
    }

    pub fn failures(&self) -> Vec<(u64, Reason, Option<String>)> {
        let describe =
            |(id, why): (u64, Failure)| (id, why.reason(), why.component().map(str::to_owned));
        sorted(self.failed.all().into_iter().map(describe).collect())
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>) -> Next {
        let Some(number) = self.retries.pop_front().or_else(|| self.fresh.next()) else {
            return self.when_empty;
        };
        if self.is_tracked {
            out.emit_with_id(number, number);
        } else {
            out.emit(number);
        }
        Next::Ready
    }

    fn ack(&mut self, number: u64) {
        self.acked.push(number);
    }

    fn fail(&mut self, number: u64, why: Failure) {
        self.retries.extend(self.replays.then_some(number));
        self.failed.push((number, why));
    }
}

pub fn at(component: &str) -> Option<String> {
    Some(component.to_owned())
}

/// A sink that acks everything.
#[derive(Clone)]
pub struct Sink;

#[bolt]
impl Sink {
    fn execute<T: Tuple>(&mut self, _input: T) {}
}

/// A sink that logs each tuple with the index of its task.
#[derive(Clone)]
pub struct Record<T>(pub Log<(usize, T)>);

#[bolt]
impl<T: Tuple> Record<T> {
    pub fn new() -> Self {
        Self(Log::new())
    }

    pub fn tuples(&self) -> Vec<T> {
        self.0.all().into_iter().map(|(_, tuple)| tuple).collect()
    }

    pub fn per_task(&self, tasks: usize) -> Vec<usize> {
        let all = self.0.all();
        (0..tasks).map(|task| all.iter().filter(|(index, _)| *index == task).count()).collect()
    }

    fn execute(&mut self, input: T, ctx: &Context) {
        self.0.push((ctx.task_index(), input));
    }
}

/// A sink made from a closure.
#[derive(Clone)]
pub struct Each<F>(F);

pub fn each<F: FnMut(u64, &Context) -> Result<(), Fault>>(execute: F) -> Each<F> {
    Each(execute)
}

#[bolt]
impl<F: FnMut(u64, &Context) -> Result<(), Fault>> Each<F> {
    fn execute(&mut self, input: u64, ctx: &Context) -> Result<(), Fault> {
        (self.0)(input, ctx)
    }
}

/// An automatically acked bolt made from a closure.
#[derive(Clone)]
pub struct Auto<F>(F);

pub fn auto<F: FnMut(u64, &mut Out<u64>)>(execute: F) -> Auto<F> {
    Auto(execute)
}

#[bolt]
impl<F: FnMut(u64, &mut Out<u64>)> Auto<F> {
    fn execute(&mut self, input: u64, out: &mut Out<u64>) {
        (self.0)(input, out);
    }
}

/// Emits each input this many times.
pub fn branch(copies: usize) -> Auto<impl FnMut(u64, &mut Out<u64>) + Clone> {
    auto(move |input, out| (0..copies).for_each(|_| out.emit(input)))
}

/// A hand-acking bolt made from a closure.
#[derive(Clone)]
pub struct Manual<F>(F);

pub fn manual<F: FnMut(Tracked<u64>, &mut Out<u64>)>(execute: F) -> Manual<F> {
    Manual(execute)
}

#[bolt]
impl<F: FnMut(Tracked<u64>, &mut Out<u64>)> Manual<F> {
    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<u64>) {
        (self.0)(input, out);
    }
}

/// A sink that leaves its inputs to the test.
#[derive(Clone)]
pub struct Keep(pub Log<Tracked<u64>>);

#[bolt]
impl Keep {
    pub fn new() -> Self {
        Self(Log::new())
    }

    fn execute(&mut self, input: Tracked<u64>) {
        self.0.push(input);
    }
}

/// Holds inputs until it has enough or is flushed, then emits their sum anchored to them all.
pub struct Gather {
    size: usize,
    held: Vec<Tracked<u64>>,
}

#[bolt]
impl Gather {
    pub fn new(size: usize) -> Self {
        Self { size, held: Vec::new() }
    }

    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<u64>) {
        self.held.push(input);
        if self.held.len() == self.size {
            self.flush(out);
        }
    }

    fn flush(&mut self, out: &mut Out<u64>) {
        if !self.held.is_empty() {
            out.emit_anchored(&self.held, self.held.iter().map(|held| **held).sum());
            self.held.drain(..).for_each(Tracked::ack);
        }
    }
}

/// A sink that blocks in `execute` until the test releases it.
#[derive(Clone)]
pub struct Gate {
    pub entered: Log<u64>,
    opened: Log<()>,
}

#[bolt]
impl Gate {
    pub fn new() -> Self {
        Self { entered: Log::new(), opened: Log::new() }
    }

    pub fn release(&self) {
        self.opened.push(());
    }

    fn execute(&mut self, input: u64) {
        self.entered.push(input);
        self.opened.wait_for(1);
    }
}

/// Waits on real threads for the metrics to show something.
#[track_caller]
pub fn wait_until(running: &Running, holds: impl Fn(&storm_local::metrics::Metrics) -> bool) {
    loop {
        let metrics = running.metrics();
        if holds(&metrics) {
            return;
        }
        assert!(metrics.uptime < FOREVER, "it never came about: {metrics:#?}");
        std::thread::yield_now();
    }
}
