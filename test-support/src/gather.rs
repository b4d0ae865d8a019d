use storm_core::prelude::*;
use storm_macros::bolt;

use crate::log::Log;

/// A sink on a `global` edge, which keeps its inputs in managed state.
#[derive(Clone)]
pub struct Gather<T> {
    /// Every input of every run, repeats included.
    pub calls: Log<T>,
    /// Its state at the latest `finish`.
    pub result: Log<T>,
}

#[bolt]
impl<T: Tuple> Gather<T> {
    /// An empty one.
    pub fn new() -> Self {
        Self { calls: Log::new(), result: Log::new() }
    }

    fn execute(&mut self, input: T, all: &mut State<(), Vec<T>>) {
        self.calls.push(input.clone());
        all.or_default().push(input);
    }

    fn finish(&mut self, all: &mut State<(), Vec<T>>) {
        *self.result.lock() = all.iter().flat_map(|(_, all)| all.clone()).collect();
    }
}

impl<T: Tuple> Default for Gather<T> {
    fn default() -> Self {
        Self::new()
    }
}
