//! Small components that the tests assemble.

pub use std::time::Duration;

pub use storm_core::prelude::*;
pub use storm_local::testkit::{Simulation, Simulator};
pub use storm_local::{LocalCluster, Report, RunError, Running};
pub use storm_macros::{bolt, spout, topology, tuple};
pub use test_support::{FOREVER, Keep, Log, Numbers, ms, secs, sorted, submit};

pub fn run(topology: Topology) -> Result<Report, RunError> {
    submit(Config::default(), topology).wait()
}

pub fn simulate(config: Config, topology: Topology) -> Simulation {
    Simulator::new(1).start(config, topology).unwrap()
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
        // The uptime of a run that has ended stands still.
        let is_running = metrics.status != storm_local::metrics::Status::Ended;
        assert!(is_running && metrics.uptime < FOREVER, "it never came about: {metrics:#?}");
        std::thread::yield_now();
    }
}

/// What a simulation logs, since its tasks all run on this thread.
pub fn log_of(simulate: impl FnOnce()) -> String {
    #[derive(Clone)]
    struct Capture(Log<Vec<u8>>);

    impl std::io::Write for Capture {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.push(bytes.to_vec());
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    // With no global subscriber, another test's thread could mark a call site as never wanted.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry());
    let capture = Capture(Log::new());
    let writer = capture.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(move || writer.clone());
    tracing::subscriber::with_default(subscriber.finish(), simulate);
    String::from_utf8(capture.0.take().concat()).unwrap()
}
