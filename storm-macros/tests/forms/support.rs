//! A source, a sink and a way to run what lies between them.

use std::sync::{Arc, Mutex};

use storm_core::prelude::*;
use storm_local::{LocalCluster, Report};
use storm_macros::{bolt, spout};

/// Runs to the end on two workers, so that tuples are serialised too.
pub fn run(topology: Topology) -> Report {
    let cluster = LocalCluster::new();
    cluster.submit("forms", Config::default().workers(2), topology).unwrap().wait().unwrap()
}

/// Emits its tuples once, tracked.
#[derive(Clone)]
pub struct Emit<T> {
    tuples: Vec<T>,
    pub failures: Collect<Failure>,
}

#[spout]
impl<T: Tuple> Emit<T> {
    pub fn new(tuples: impl IntoIterator<Item = T>) -> Self {
        Self { tuples: Vec::from_iter(tuples), failures: Collect::new() }
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<T>) -> Next {
        self.tuples.drain(..).for_each(|tuple| out.emit_with_id(tuple, ()));
        Next::Done
    }

    fn fail(&mut self, (): (), why: Failure) {
        self.failures.push(why);
    }
}

/// A list that its clones share.
#[derive(Clone)]
pub struct Collect<T>(Arc<Mutex<Vec<T>>>);

impl<T> Collect<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, item: T) {
        self.0.lock().unwrap().push(item);
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub fn sorted(&self) -> Vec<T>
    where
        T: Ord,
    {
        let mut items = self.take();
        items.sort();
        items
    }
}

#[bolt]
impl<T> Collect<T>
where
    T: Tuple,
{
    fn execute(&mut self, input: T) {
        self.push(input);
    }
}

/// Runs tuples through one bolt, and gives what it emits, in order.
macro_rules! through {
    ($tuples:expr, $bolt:expr $(, $option:ident = $value:expr)*) => {{
        let seen = $crate::support::Collect::new();
        $crate::support::run(::storm_macros::topology! {
            spout source = $crate::support::Emit::new($tuples);
            bolt subject($($option = $value),*) = $bolt;
            bolt sink = seen.clone();

            source => subject by shuffle;
            subject => sink by global;
        });
        seen.take()
    }};
}

pub(crate) use through;
