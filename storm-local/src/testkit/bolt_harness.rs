use std::any::{Any, type_name};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::hook::{EmitInfo, TaskHook};
use storm_core::macro_support::Accepts;
use storm_core::topology::{BoltNode, Options};
use storm_core::{
    AnyTuple, Bolt, Config, Context, Failure, Next, SpoutOut, TopologyBuilder, Tuple,
};
use storm_macros::spout;

use super::{Only, Simulation, Simulator};
use crate::{Report, RunError};

const BOLT: &str = "bolt";

/// Chooses the inputs and configuration of a [`BoltHarness`].
#[must_use]
pub struct BoltSetup<B> {
    builder: TopologyBuilder,
    bolt: BoltNode<B>,
    config: Config,
    sources: Vec<(String, Arc<dyn Any + Send + Sync>)>,
    log: Arc<Mutex<Log>>,
}

/// Feeds one bolt by hand. Tuples are numbered from 0 in the order that they are fed.
///
/// Its methods panic with the cause if the bolt ends the run, as by an error in `prepare`.
pub struct BoltHarness {
    simulation: Simulation,
    /// Each a `Mutex<Vec<(T, usize)>>`.
    sources: Vec<(String, Arc<dyn Any + Send + Sync>)>,
    log: Arc<Mutex<Log>>,
    fed: usize,
}

#[derive(Default)]
struct Log {
    emitted: Vec<(&'static str, Box<dyn AnyTuple>)>,
    acked: Vec<usize>,
    failed: Vec<(usize, Failure)>,
    feeders: Vec<Waker>,
    input_has_ended: bool,
}

impl BoltHarness {
    /// Begins to set up a test of `bolt`, which need not be `Clone`.
    pub fn of<B: Bolt>(bolt: B) -> BoltSetup<B> {
        Self::with_options(bolt, Options::default())
    }

    /// The same, with options such as a tick period. The bolt has one task.
    pub fn with_options<B: Bolt>(bolt: B, options: Options) -> BoltSetup<B> {
        let (mut builder, mut bolt, log) =
            (TopologyBuilder::new(), Some(bolt), Arc::<Mutex<Log>>::default());
        let recorder = Recorder(log.clone());
        let bolt = builder.bolt_with::<B, B>(BOLT, options.executors(1).tasks(1), move |ctx| {
            ctx.add_task_hook(recorder.clone());
            bolt.take().expect("one task")
        });
        builder.discard_all();
        BoltSetup { builder, bolt, config: Config::default(), sources: Vec::new(), log }
    }

    /// Executes a tuple from the first input of its type, and returns the tuple's number.
    #[track_caller]
    pub fn feed<T: Tuple>(&mut self, tuple: T) -> usize {
        self.feed_where(|_| true, tuple)
    }

    /// Executes a tuple from the input called `source`, and returns the tuple's number.
    #[track_caller]
    pub fn feed_from<T: Tuple>(&mut self, source: &str, tuple: T) -> usize {
        self.feed_where(|name| name == source, tuple)
    }

    /// Takes what has been emitted on `stream`.
    ///
    /// # Panics
    /// If the bolt has no such stream of `T` tuples.
    #[track_caller]
    pub fn emitted<T: Tuple>(&mut self, stream: &str) -> Vec<T> {
        let streams = &self.simulation.job.layout.graph.components[0].streams;
        let streams: Vec<_> =
            streams.iter().map(|stream| (stream.name, stream.tuple_type)).collect();
        let wanted = (stream, type_name::<T>());
        assert!(streams.contains(&wanted), "the bolt has no stream {wanted:?}; it has {streams:?}");
        let mut log = self.log.lock();
        let taken = log.emitted.extract_if(.., |(name, _)| *name == stream);
        taken
            .map(|(_, tuple)| *(tuple as Box<dyn Any>).downcast().expect("checked above"))
            .collect()
    }

    /// The numbers of the tuples that have been acked so far.
    pub fn acked(&self) -> Vec<usize> {
        self.log.lock().acked.clone()
    }

    /// The numbers of the tuples that have failed so far, and why.
    pub fn failed(&self) -> Vec<(usize, Failure)> {
        self.log.lock().failed.clone()
    }

    /// Lets virtual time pass, for ticks, timeouts and async calls.
    #[track_caller]
    pub fn advance(&mut self, time: Duration) {
        self.simulation.settle(time);
    }

    /// Ends the input, so that `flush`, `finish` and `cleanup` run.
    ///
    /// # Errors
    /// If one of them fails.
    pub fn finish(&mut self) -> Result<Report, RunError> {
        self.log.lock().input_has_ended = true;
        self.wake_feeders();
        self.simulation.wait()
    }

    #[track_caller]
    fn feed_where<T: Tuple>(&mut self, is_wanted: impl Fn(&str) -> bool, tuple: T) -> usize {
        let mut named = self.sources.iter().filter(|(name, _)| is_wanted(name));
        let Some(queue) =
            named.find_map(|(_, queue)| queue.downcast_ref::<Mutex<Vec<(T, usize)>>>())
        else {
            panic!(
                "the harness has no such input of `{0}`; declare it with `.input::<{0}>(name)`",
                type_name::<T>()
            );
        };
        queue.lock().push((tuple, self.fed));
        self.fed += 1;
        self.wake_feeders();
        self.advance(Duration::ZERO);
        self.fed - 1
    }

    fn wake_feeders(&self) {
        self.log.lock().feeders.iter().for_each(Waker::wake_by_ref);
    }
}

impl<B: Bolt> BoltSetup<B> {
    /// Adds an input of `T` tuples, which the bolt sees as coming from the component `source`.
    pub fn input<T: Tuple>(mut self, source: &str) -> Self
    where
        B: Accepts<T, <B as Bolt>::Mode>,
    {
        let feeder = Feeder::<T> { queue: Arc::default(), log: self.log.clone() };
        self.sources.push((source.to_owned(), feeder.queue.clone()));
        let feeder = self.builder.spout(source, Options::default(), feeder);
        self.builder.connect(feeder.output().to(&self.bolt), Only);
        self
    }

    /// Replaces the default configuration.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Prepares the bolt.
    ///
    /// # Panics
    /// If it has no input, an option does not suit it, or `prepare` fails.
    #[track_caller]
    pub fn start(self) -> BoltHarness {
        let mut simulator = Simulator::new(0);
        simulator.is_jittery = false;
        let config = self.config.give_up_after(Duration::MAX);
        let simulation =
            simulator.start(config, self.builder.build()).unwrap_or_else(|error| panic!("{error}"));
        simulation.await_start();
        BoltHarness { simulation, sources: self.sources, log: self.log, fed: 0 }
    }
}

#[derive(Clone)]
struct Recorder(Arc<Mutex<Log>>);

impl TaskHook for Recorder {
    fn emit(&mut self, info: &EmitInfo<'_>) {
        self.0.lock().emitted.push((info.stream, info.tuple.to_boxed()));
    }
}

#[derive(Clone)]
struct Feeder<T> {
    queue: Arc<Mutex<Vec<(T, usize)>>>,
    log: Arc<Mutex<Log>>,
}

#[spout]
impl<T: Tuple> Feeder<T> {
    fn open(&mut self, ctx: &Context) {
        self.log.lock().feeders.push(ctx.waker());
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<T, usize>) -> Next {
        self.queue.lock().drain(..).for_each(|(tuple, number)| out.emit_with_id(tuple, number));
        if self.log.lock().input_has_ended { Next::Done } else { Next::Sleep(Duration::MAX) }
    }

    fn ack(&mut self, number: usize) {
        self.log.lock().acked.push(number);
    }

    fn fail(&mut self, number: usize, why: Failure) {
        self.log.lock().failed.push((number, why));
    }
}
