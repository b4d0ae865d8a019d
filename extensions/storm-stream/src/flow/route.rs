//! The groupings of edges that have no key.

use storm_core::grouping::{Chosen, Grouping, GroupingSpec, Load, Subscription};
use storm_core::{Context, Fault};

/// Sends all of a task's tuples to one task, so that they keep their order.
#[derive(Clone, Default)]
pub(super) struct Forward {
    target: usize,
}

impl<T> Grouping<T> for Forward {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        self.target = ctx.task_index() * subscription.targets.len() / ctx.task_count();
        Ok(())
    }

    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        chosen.add(self.target);
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        counts[self.target] += tuples;
        true
    }

    fn describe(&self) -> GroupingSpec {
        GroupingSpec::named("forward")
    }
}

/// Any grouping, so that a stream's type need not name it.
pub(super) struct Route<T>(Box<dyn AnyGrouping<T>>);

impl<T> Route<T> {
    pub fn new(grouping: impl Grouping<T>) -> Self {
        Self(Box::new(grouping))
    }
}

trait AnyGrouping<T>: Send {
    fn copy(&self) -> Route<T>;
    fn any_prepare(&mut self, ctx: &Context, edge: &Subscription<'_>) -> Result<(), Fault>;
    fn any_choose(&mut self, tuple: &T, chosen: &mut Chosen);
    fn any_deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool;
    fn any_steer(&mut self, loads: &[Load]) -> bool;
    fn any_describe(&self) -> GroupingSpec;
}

impl<T, G: Grouping<T>> AnyGrouping<T> for G {
    fn copy(&self) -> Route<T> {
        Route::new(self.clone())
    }

    fn any_prepare(&mut self, ctx: &Context, edge: &Subscription<'_>) -> Result<(), Fault> {
        self.prepare(ctx, edge)
    }

    fn any_choose(&mut self, tuple: &T, chosen: &mut Chosen) {
        self.choose(tuple, chosen);
    }

    fn any_deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        self.deal(tuples, counts)
    }

    fn any_steer(&mut self, loads: &[Load]) -> bool {
        self.steer(loads)
    }

    fn any_describe(&self) -> GroupingSpec {
        self.describe()
    }
}

impl<T> Clone for Route<T> {
    fn clone(&self) -> Self {
        (*self.0).copy()
    }
}

impl<T: 'static> Grouping<T> for Route<T> {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        (*self.0).any_prepare(ctx, subscription)
    }

    fn choose(&mut self, tuple: &T, chosen: &mut Chosen) {
        (*self.0).any_choose(tuple, chosen);
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        (*self.0).any_deal(tuples, counts)
    }

    fn steer(&mut self, loads: &[Load]) -> bool {
        (*self.0).any_steer(loads)
    }

    fn describe(&self) -> GroupingSpec {
        (*self.0).any_describe()
    }
}
