//! Keyed steps that are given their state.

use std::fmt::Display;
use std::marker::PhantomData;

use storm_core::{Fault, Out, State, StateKey, Timestamp, Tuple};
use storm_macros::{bolt, tuple};

use super::keyed::Keyed;
use super::stream::Stream;

const NO_TIMER: &str = "it set a timer, but has nothing to run then; use `process_with_timers`";

type Types<K, T, V, U> = PhantomData<fn(K, T, V) -> U>;

#[derive(Clone)]
struct Process<K, T, V, U, F>(F, Types<K, T, V, U>);

#[bolt]
impl<K: StateKey, T: Tuple, V: Tuple, U: Tuple, F> Process<K, T, V, U, F>
where
    F: FnMut(T, &mut State<K, V>, &mut Out<U>),
{
    fn execute(&mut self, tuple: T, state: &mut State<K, V>, out: &mut Out<U>) {
        self.0(tuple, state, out);
    }

    fn timer(&mut self, _at: Timestamp) -> Result<(), Fault> {
        Err(Fault::permanent(NO_TIMER))
    }
}

/// Each of these is a type of its own, since a method that can fail pays for copies.
#[derive(Clone)]
struct TimedProcess<K, T, V, U, F, G> {
    on_tuple: F,
    on_timer: G,
    types: Types<K, T, V, U>,
}

#[bolt]
impl<K: StateKey, T: Tuple, V: Tuple, U: Tuple, F, G> TimedProcess<K, T, V, U, F, G>
where
    F: FnMut(T, &mut State<K, V>, &mut Out<U>),
    G: FnMut(Timestamp, &mut State<K, V>, &mut Out<U>),
{
    fn execute(&mut self, tuple: T, state: &mut State<K, V>, out: &mut Out<U>) {
        (self.on_tuple)(tuple, state, out);
    }

    fn timer(&mut self, at: Timestamp, state: &mut State<K, V>, out: &mut Out<U>) {
        (self.on_timer)(at, state, out);
    }
}

#[derive(Clone)]
struct TryProcess<K, T, V, U, F>(F, Types<K, T, V, U>);

#[bolt]
impl<K: StateKey, T: Tuple, V: Tuple, U: Tuple, F> TryProcess<K, T, V, U, F>
where
    F: FnMut(T, &mut State<K, V>, &mut Out<U>) -> Result<(), Fault>,
{
    fn execute(
        &mut self,
        tuple: T,
        state: &mut State<K, V>,
        out: &mut Out<U>,
    ) -> Result<(), Fault> {
        self.0(tuple, state, out)
    }

    fn timer(&mut self, _at: Timestamp) -> Result<(), Fault> {
        Err(Fault::permanent(NO_TIMER))
    }
}

#[tuple]
enum Access<K, T, V> {
    Query(K, T),
    Update(K, V),
}

impl<K: StateKey, T: 'static> Keyed<K, T> {
    /// Runs a closure on each tuple, with its key's [`State`] and an output.
    pub fn process<V: Tuple, U: Tuple>(
        self,
        name: &str,
        on_tuple: impl FnMut(T, &mut State<K, V>, &mut Out<U>) + Clone + Send + 'static,
    ) -> Stream<U>
    where
        T: Tuple,
    {
        self.via(name, Process(on_tuple, PhantomData))
    }

    /// The same, with a second closure for the timers that are set through that state.
    pub fn process_with_timers<V: Tuple, U: Tuple>(
        self,
        name: &str,
        on_tuple: impl FnMut(T, &mut State<K, V>, &mut Out<U>) + Clone + Send + 'static,
        on_timer: impl FnMut(Timestamp, &mut State<K, V>, &mut Out<U>) + Clone + Send + 'static,
    ) -> Stream<U>
    where
        T: Tuple,
    {
        self.via(name, TimedProcess { on_tuple, on_timer, types: PhantomData })
    }

    /// A [`process`](Self::process) that can fail, which undoes its changes and its emits.
    pub fn try_process<V: Tuple, U: Tuple, E: Display + 'static>(
        self,
        name: &str,
        mut on_tuple: impl FnMut(T, &mut State<K, V>, &mut Out<U>) -> Result<(), E>
        + Clone
        + Send
        + 'static,
    ) -> Stream<U>
    where
        T: Tuple,
    {
        let on_tuple = move |tuple, state: &mut State<K, V>, out: &mut Out<U>| {
            on_tuple(tuple, state, out).map_err(|error| Fault::from_any(&error))
        };
        self.via(name, TryProcess(on_tuple, PhantomData))
    }

    /// Pairs each tuple with the latest value that `updates` has brought for its key, such as a running
    /// count. That goes by order of arrival; for results that depend only on the input, use a join.
    #[track_caller]
    pub fn query<V: Tuple, Late>(
        self,
        name: &str,
        updates: Stream<(K, V), Late>,
    ) -> Stream<(T, Option<V>)>
    where
        T: Tuple,
    {
        let key = self.key;
        let queries =
            self.stream.map(move |tuple| Access::Query(key.key(&tuple).into_owned(), tuple));
        let updates = updates.map(|(key, value)| Access::Update(key, value));
        let both = queries.named("query").union(updates.named("update"));
        let both = both.key_by_ref(|(Access::Query(key, _) | Access::Update(key, _))| key);
        both.process(name, |access, latest: &mut State<K, V>, out| match access {
            Access::Query(_, tuple) => out.emit((tuple, latest.get().cloned())),
            Access::Update(_, value) => latest.set(value),
        })
    }
}
