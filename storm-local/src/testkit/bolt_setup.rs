//! The topology around a harness's bolt: a spout for each input, and a hook that records the rest.

use std::any::Any;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::hook::{BoltInfo, EmitInfo, TaskHook};
use storm_core::macro_support::Accepts;
use storm_core::macro_support::state::{AnyGrouping, ByKey, KeyedInput, MetBy, ToAll};
use storm_core::topology::{BoltNode, Options};
use storm_core::{
    AnyTuple, Bolt, Config, Context, DeadLetter, Failure, Fault, Next, Outputs, SpoutOut,
    Timestamp, TopologyBuilder, Tuple,
};
use storm_macros::spout;

use super::outcomes::Outcomes;
use super::{BoltHarness, Only, Simulator};

const BOLT: &str = "bolt";

/// Chooses the inputs and configuration of a [`BoltHarness`].
#[must_use]
pub struct BoltSetup<B> {
    builder: TopologyBuilder,
    bolt: BoltNode<B>,
    config: Config,
    /// For each input, what wires its dead letters.
    wirings: Vec<fn(&mut TopologyBuilder, &BoltNode<B>)>,
    log: Arc<Mutex<Log>>,
}

/// What the harness shares with its tasks.
#[derive(Default)]
pub struct Log {
    pub inputs: Vec<Input>,
    pub emitted: Vec<(&'static str, Box<dyn AnyTuple>)>,
    pub acked: Vec<usize>,
    pub failed: Vec<(usize, Failure)>,
    /// In a stateful topology, this stands in for those two.
    pub outcomes: Option<Outcomes>,
    pub feeders: Vec<Waker>,
    pub watermark: Option<Timestamp>,
    pub input_has_ended: bool,
}

pub struct Input {
    pub source: String,
    /// A `Mutex<Vec<(T, usize)>>`.
    pub queue: Arc<dyn Any + Send + Sync>,
    open_letter: OpenLetter,
}

/// The tuple and the cause, if it is a dead letter of the input's type.
type OpenLetter = fn(&dyn Any) -> Option<(&dyn AnyTuple, &str)>;

impl<B: Bolt> BoltSetup<B> {
    pub(super) fn new(bolt: B, options: Options) -> Self {
        let (mut builder, mut bolt, log) =
            (TopologyBuilder::new(), Some(bolt), Arc::<Mutex<Log>>::default());
        let recorder = Recorder(log.clone());
        let bolt = builder.bolt_with::<B, B>(BOLT, options.executors(1).tasks(1), move |ctx| {
            ctx.add_task_hook(recorder.clone());
            bolt.take().expect("one task")
        });
        builder.discard_all();
        Self { builder, bolt, config: Config::default(), wirings: Vec::new(), log }
    }

    /// Adds an input of `T` tuples, which the bolt sees as coming from the component `source`.
    pub fn input<T: Tuple>(self, source: &str) -> Self
    where
        B: Accepts<T, <B as Bolt>::Mode>,
    {
        self.add_input::<T, AnyGrouping, ()>(source, ())
    }

    /// Adds an input that takes keyed state. `key` stands for the edge's `fields(..)`, or returns `()`
    /// for `global`.
    pub fn keyed_input<T: Tuple, K, Which>(
        self,
        source: &str,
        key: impl Fn(&T) -> K + Clone + Send + 'static,
    ) -> Self
    where
        B: KeyedInput<T, K, Which> + Accepts<T, <B as Bolt>::Mode, ByKey<B, K, Which>>,
    {
        self.add_input::<T, ByKey<B, K, Which>, _>(source, key)
    }

    /// Adds an input that fills a [`SharedTable`](storm_core::SharedTable).
    pub fn table_input<T: Tuple>(self, source: &str) -> Self
    where
        B: Accepts<T, <B as Bolt>::Mode, ToAll>,
    {
        self.add_input::<T, ToAll, ()>(source, ())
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
    pub fn start(mut self) -> BoltHarness {
        let mut is_stateful = self.config.checkpoint_policy().is_some();
        B::Outputs::default().each_state(|_, _| is_stateful = true);
        if is_stateful {
            self.wirings.iter().for_each(|wire| wire(&mut self.builder, &self.bolt));
            self.log.lock().outcomes = Some(Outcomes::default());
        }
        let mut simulator = Simulator::new(0);
        simulator.is_jittery = false;
        let config = self.config.give_up_after(Duration::MAX);
        let simulation =
            simulator.start(config, self.builder.build()).unwrap_or_else(|error| panic!("{error}"));
        simulation.await_start();
        BoltHarness { simulation, log: self.log, fed: 0 }
    }

    fn add_input<T: Tuple, Needs, F: Clone + Send + 'static>(mut self, source: &str, key: F) -> Self
    where
        B: Accepts<T, <B as Bolt>::Mode, Needs>,
        Needs: MetBy<Only<F>, T>,
    {
        let feeder = Feeder::<T> { queue: Arc::default(), log: self.log.clone() };
        self.log.lock().inputs.push(Input {
            source: source.to_owned(),
            queue: feeder.queue.clone(),
            open_letter: |it| {
                let letter = it.downcast_ref::<DeadLetter<T>>()?;
                Some((&letter.tuple, &letter.cause))
            },
        });
        self.wirings.push(|builder, bolt| builder.discard(bolt.dead_letters::<T>()));
        let options = Options::default().at_least_once(true).disorder(Duration::MAX);
        let feeder = self.builder.spout(source, options, feeder);
        self.builder.connect(feeder.output().to::<B, Needs>(&self.bolt), Only(key));
        self
    }
}

#[derive(Clone)]
struct Recorder(Arc<Mutex<Log>>);

impl TaskHook for Recorder {
    fn emit(&mut self, info: &EmitInfo<'_>) {
        let Log { inputs, emitted, outcomes, .. } = &mut *self.0.lock();
        emitted.push((info.stream, info.tuple.to_boxed()));
        if let Some(outcomes) = outcomes.as_mut().filter(|_| info.stream == "dead_letters")
            && let Some((tuple, cause)) = inputs.iter().find_map(|it| (it.open_letter)(info.tuple))
        {
            outcomes.give_up(tuple, Failure::from_fault(Fault::new(cause), BOLT.into()));
        }
    }

    fn bolt_ack(&mut self, info: &BoltInfo<'_>) {
        self.0.lock().outcomes.iter_mut().for_each(|it| it.settle(info.tuple, None));
    }

    fn bolt_fail(&mut self, info: &BoltInfo<'_>, why: &Failure) {
        self.0.lock().outcomes.iter_mut().for_each(|it| it.settle(info.tuple, Some(why)));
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

    fn next_tuple(&mut self, out: &mut SpoutOut<T, usize>, ctx: &Context) -> Next {
        self.queue.lock().drain(..).for_each(|(tuple, number)| out.emit_with_id(tuple, number));
        let log = self.log.lock();
        log.watermark.into_iter().for_each(|time| ctx.advance_watermark(time));
        if log.input_has_ended { Next::Done } else { Next::Sleep(Duration::MAX) }
    }

    fn ack(&mut self, number: usize) {
        self.log.lock().acked.push(number);
    }

    fn fail(&mut self, number: usize, why: Failure) {
        self.log.lock().failed.push((number, why));
    }
}
