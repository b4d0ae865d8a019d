use std::any::{Any, type_name};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::macro_support::state::KeyedState;
use storm_core::topology::Options;
use storm_core::{AnyTuple, Bolt, DeadLetter, Failure, SharedTable, Timestamp, Tuple};

use super::bolt_setup::Log;
use super::outcomes::Outcomes;
use super::{BoltSetup, Simulation};
use crate::{Report, RunError};

/// Feeds one bolt by hand. Tuples are numbered from 0 in the order that they are fed.
///
/// Its methods panic with the cause if the bolt ends the run, as by an error in `prepare`.
///
/// A bolt that takes state, or whose configuration has `checkpoints`, runs as in a stateful topology.
/// A failed call is then undone and tried again as time [advances](Self::advance), and later tuples
/// wait behind it.
pub struct BoltHarness {
    pub(super) simulation: Simulation,
    pub(super) log: Arc<Mutex<Log>>,
    pub(super) fed: usize,
}

impl BoltHarness {
    /// Begins to set up a test of `bolt`, which need not be `Clone`.
    pub fn of<B: Bolt>(bolt: B) -> BoltSetup<B> {
        Self::with_options(bolt, Options::default())
    }

    /// The same, with options such as a tick period. The bolt has one task.
    pub fn with_options<B: Bolt>(bolt: B, options: Options) -> BoltSetup<B> {
        BoltSetup::new(bolt, options)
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
        let is_wanted = |(name, tuple): &mut (&str, Box<dyn AnyTuple>)| {
            *name == stream && (&**tuple as &dyn Any).is::<T>()
        };
        let taken = log.emitted.extract_if(.., is_wanted);
        taken
            .map(|(_, tuple)| *(tuple as Box<dyn Any>).downcast().expect("checked above"))
            .collect()
    }

    /// Takes the inputs of type `T` that have been given up on.
    ///
    /// # Panics
    /// If the topology is not stateful, or there is no such input.
    #[track_caller]
    pub fn dead_letters<T: Tuple>(&mut self) -> Vec<DeadLetter<T>> {
        self.emitted("dead_letters")
    }

    /// The numbers of the tuples that have been acked so far.
    pub fn acked(&self) -> Vec<usize> {
        let log = self.log.lock();
        log.outcomes.as_ref().map_or_else(|| log.acked.clone(), Outcomes::acked)
    }

    /// The numbers of the tuples that have failed so far, and why. One that a later try gets through
    /// moves to [`acked`](Self::acked).
    pub fn failed(&self) -> Vec<(usize, Failure)> {
        let log = self.log.lock();
        log.outcomes.as_ref().map_or_else(|| log.failed.clone(), Outcomes::failed)
    }

    /// Lends the `State`, `ListState` or `MapState` parameter called `name`, with `key` as the current
    /// key, to read or change as the bolt would.
    ///
    /// # Panics
    /// If the bolt has no such parameter of type `S`, or has finished.
    #[track_caller]
    pub fn state<S: KeyedState<K> + 'static, K, R>(
        &mut self,
        name: &str,
        key: K,
        call: impl FnOnce(&mut S) -> R,
    ) -> R {
        self.lend(name, |state| {
            *S::key_slot(state) = Some(key);
            call(state)
        })
    }

    /// Lends the `SharedTable` parameter called `name`.
    ///
    /// # Panics
    /// As for [`state`](Self::state).
    #[track_caller]
    pub fn table<K: 'static, V: Send + 'static, R>(
        &mut self,
        name: &str,
        call: impl FnOnce(&mut SharedTable<K, V>) -> R,
    ) -> R {
        self.lend(name, call)
    }

    /// Lets virtual time pass, for ticks, timers, expiry, retries, timeouts and async calls.
    #[track_caller]
    pub fn advance(&mut self, time: Duration) {
        self.simulation.settle(time);
    }

    /// Promises that no more input has a time at or before `time`, which fires the timers and closes
    /// the windows up to there. Nothing else moves event time, until [`finish`](Self::finish).
    #[track_caller]
    pub fn watermark(&mut self, time: Timestamp) {
        self.log.lock().watermark = Some(time);
        self.wake_feeders();
        // Watermarks are sent a little apart.
        self.advance(Duration::from_millis(1));
    }

    /// Ends the input, so that every timer in event time fires, and `flush`, `finish` and `cleanup` run.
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
        let mut log = self.log.lock();
        let Log { inputs, outcomes, .. } = &mut *log;
        let mut named = inputs.iter().filter(|input| is_wanted(&input.source));
        let Some(queue) = named.find_map(|it| it.queue.downcast_ref::<Mutex<Vec<(T, usize)>>>())
        else {
            panic!(
                "the harness has no such input of `{0}`; declare it with `.input::<{0}>(name)`",
                type_name::<T>()
            );
        };
        outcomes.iter_mut().for_each(|outcomes| outcomes.add(&tuple));
        queue.lock().push((tuple, self.fed));
        drop(log);
        self.fed += 1;
        self.wake_feeders();
        self.advance(Duration::ZERO);
        self.fed - 1
    }

    #[track_caller]
    fn lend<P: Any, R>(&mut self, name: &str, call: impl FnOnce(&mut P) -> R) -> R {
        let Some(result) = self.simulation.lend(name, call) else {
            panic!("the bolt has no parameter `{name}: {}`, or has finished", type_name::<P>());
        };
        result
    }

    fn wake_feeders(&self) {
        self.log.lock().feeders.iter().for_each(Waker::wake_by_ref);
    }
}
