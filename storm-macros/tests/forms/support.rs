//! A source, a sink and a way to run what lies between them.

use storm_core::prelude::*;
use storm_local::Report;
use storm_macros::spout;
pub use test_support::Log as Collect;
use test_support::submit;

/// Runs to the end on two workers, so that tuples are serialised too.
pub fn run(topology: Topology) -> Report {
    submit(Config::default().workers(2), topology).wait().unwrap()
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
