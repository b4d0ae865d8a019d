use std::marker::PhantomData;

use super::choices::Choices;
use super::column::{Column, typed};
use crate::grouping::{Grouping, Load, Subscription};
use crate::{Context, Fault, Tuple};

/// A grouping with its type erased at the level of batches, so that `choose` is inlined.
pub trait Router: Send {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault>;
    fn steer(&mut self, loads: &[Load]) -> bool;
    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool;
    /// Chooses for those of the first `count` tuples that have no choice yet.
    fn choose(&mut self, tuples: &mut dyn Column, count: usize, choices: &mut Choices);
}

struct Typed<T, G>(G, PhantomData<T>);

pub fn erase<T: Tuple>(grouping: impl Grouping<T>) -> Box<dyn Router> {
    Box::new(Typed(grouping, PhantomData::<T>))
}

impl<T: Tuple, G: Grouping<T>> Router for Typed<T, G> {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        self.0.prepare(ctx, subscription)
    }

    fn steer(&mut self, loads: &[Load]) -> bool {
        self.0.steer(loads)
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        self.0.deal(tuples, counts)
    }

    fn choose(&mut self, tuples: &mut dyn Column, count: usize, choices: &mut Choices) {
        choices
            .complete(&typed::<T>(tuples)[..count], |tuple, chosen| self.0.choose(tuple, chosen));
    }
}

/// An edge out of a stream, as one sending task has it.
pub struct Subscriber {
    pub edge: usize,
    /// A direct edge has none.
    pub router: Option<Box<dyn Router>>,
}
