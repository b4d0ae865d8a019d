//! The groupings that look at neither tuples nor loads.

use storm_core::grouping::{Chosen, Grouping, GroupingSpec, Subscription};
use storm_core::macro_support::state::{KeyOf, ReachesAll};
use storm_core::{Context, Fault, KeyHasher};

/// `all`: every task gets a copy.
#[derive(Clone, Debug, Default)]
pub struct All {
    targets: usize,
}

impl<T> Grouping<T> for All {
    fn prepare(&mut self, _: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        self.targets = subscription.targets.len();
        Ok(())
    }

    #[inline]
    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        (0..self.targets).for_each(|position| chosen.add(position));
    }

    fn describe(&self) -> GroupingSpec {
        GroupingSpec::named("all")
    }
}

#[diagnostic::do_not_recommend]
impl ReachesAll for All {}

/// `global`: the task with the lowest id gets everything.
#[derive(Clone, Debug, Default)]
pub struct Global;

impl<T> Grouping<T> for Global {
    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        chosen.add(0);
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        counts[0] += tuples;
        true
    }

    fn describe(&self) -> GroupingSpec {
        GroupingSpec::named("global")
    }
}

#[diagnostic::do_not_recommend]
impl<T, N> KeyOf<T, (), N> for Global {
    #[inline(always)]
    fn copy_key(&self, _: &T, slot: &mut Option<()>) {
        *slot = Some(());
    }
}

/// `none`: each tuple goes to a task picked at random.
#[derive(Clone, Debug, Default)]
pub struct Random {
    counter: u64,
    targets: usize,
}

impl<T> Grouping<T> for Random {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        (self.counter, self.targets) = (ctx.seed(), subscription.targets.len());
        Ok(())
    }

    #[inline]
    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        self.counter = self.counter.wrapping_add(1);
        chosen.add(crate::position(KeyHasher::hash(&self.counter), self.targets));
    }

    fn describe(&self) -> GroupingSpec {
        GroupingSpec::named("none")
    }
}
