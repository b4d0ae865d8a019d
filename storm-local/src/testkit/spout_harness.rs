use std::any::type_name;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::macro_support::TypedOutput;
use storm_core::topology::{Grouped, Options};
use storm_core::{Config, DefaultStream, Position, Spout, TopologyBuilder, Tracked, Tuple};
use storm_macros::bolt;

use super::{Only, Simulation, Simulator};
use crate::metrics::{Stats, Status};
use crate::{Report, RunError};

/// Calls one spout by hand, and hands you its default stream's tuples to ack or fail.
///
/// Tuples on its other streams are acked at once. Its methods panic with the cause if the spout ends
/// the run, as by an error in `open`.
pub struct SpoutHarness<T> {
    simulation: Simulation,
    allowance: Arc<AtomicUsize>,
    emitted: Arc<Mutex<Vec<Tracked<T>>>>,
}

impl<T: Tuple> SpoutHarness<T> {
    /// Opens and activates `spout`, which need not be `Clone`.
    #[track_caller]
    pub fn new<S, Id, O>(spout: S, config: Config) -> Self
    where
        S: Spout<Id, Outputs: DefaultStream<O>>,
        Id: Send + 'static,
        O: TypedOutput<Tuple = T, Addressing = Grouped>,
    {
        let (mut builder, mut spout) = (TopologyBuilder::new(), Some(spout));
        let spout = builder.spout_with::<S, Id, S>("spout", Options::default(), move |_| {
            spout.take().expect("one task")
        });
        builder.discard_all();
        let (emitted, allowance) = (Arc::default(), Arc::<AtomicUsize>::default());
        let keeper = builder.bolt("harness", Options::default(), Keeper(Arc::clone(&emitted)));
        builder.connect(spout.output().to(&keeper), Only(()));

        let mut simulator = Simulator::new(0);
        (simulator.is_jittery, simulator.allowance) = (false, Some(allowance.clone()));
        let simulation =
            simulator.start(config, builder.build()).unwrap_or_else(|error| panic!("{error}"));
        simulation.await_start();
        Self { simulation, allowance, emitted }
    }

    /// Calls `next_tuple` once, unless the spout is done or at its pending limit. Returns all that it
    /// has emitted since the last time.
    #[track_caller]
    pub fn next_tuple(&mut self) -> Vec<Tracked<T>> {
        self.advance(Duration::ZERO);
        self.allowance.store(1, Relaxed);
        let attempt = self.simulation.job.attempt();
        let spout = attempt.tasks.spouts().next().expect("one spout");
        Waker::from(spout.signal.clone()).wake();
        self.advance(Duration::ZERO);
        self.allowance.store(0, Relaxed);
        std::mem::take(&mut self.emitted.lock())
    }

    /// Acks a tuple, and calls the spout's `ack`.
    #[track_caller]
    pub fn ack(&mut self, tuple: Tracked<T>) {
        self.simulation.within(|| tuple.ack());
        self.advance(Duration::ZERO);
    }

    /// Fails a tuple, and calls the spout's `fail`.
    #[track_caller]
    pub fn fail(&mut self, tuple: Tracked<T>) {
        self.simulation.within(|| tuple.fail());
        self.advance(Duration::ZERO);
    }

    /// Lets virtual time pass, for timeouts, back-off and async calls.
    #[track_caller]
    pub fn advance(&mut self, time: Duration) {
        self.simulation.settle(time);
    }

    /// The value of the spout's `Position<P>`.
    ///
    /// # Panics
    /// If it has none, has ended, or is within an async `next_tuple`.
    #[track_caller]
    pub fn position<P: Clone + 'static>(&self) -> P {
        self.with_position(|position: &mut P| position.clone())
    }

    /// Replaces that value, as a restart would. A spout that has said `Done` is not asked again.
    ///
    /// # Panics
    /// As for [`position`](Self::position).
    #[track_caller]
    pub fn set_position<P: 'static>(&mut self, value: P) {
        self.with_position(|position| *position = value);
    }

    /// The spout's emits, acks and failures so far.
    pub fn stats(&self) -> Stats {
        self.simulation.metrics().components.swap_remove(0).total
    }

    /// Whether it has said `Done` and all its tuples have settled, so that it has been closed.
    pub fn has_ended(&mut self) -> bool {
        // The end of a run takes a few rounds of markers.
        self.advance(Duration::from_millis(10));
        self.simulation.metrics().status == Status::Ended
    }

    /// Fails the tuples that are pending, and closes the spout.
    ///
    /// # Errors
    /// If that fails, or an untracked tuple was not acked.
    pub fn close(self) -> Result<Report, RunError> {
        self.simulation.kill(Duration::ZERO)
    }

    #[track_caller]
    fn with_position<P: 'static, R>(&self, call: impl FnOnce(&mut P) -> R) -> R {
        let Some(result) = self.simulation.lend("", |it: &mut Position<P>| call(it)) else {
            let wanted = type_name::<P>();
            panic!("the spout has no `Position<{wanted}>`, has ended, or is within a call");
        };
        result
    }
}

struct Keeper<T>(Arc<Mutex<Vec<Tracked<T>>>>);

impl<T> Clone for Keeper<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[bolt]
impl<T: Tuple> Keeper<T> {
    fn execute(&mut self, input: Tracked<T>) {
        self.0.lock().push(input);
    }
}
