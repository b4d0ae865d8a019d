//! How a stream's tuples are divided among a bolt's tasks.
//!
//! The built-in groupings, in `storm-grouping`, implement the same [`Grouping`] trait as yours.

use std::any::type_name;
use std::time::Duration;

pub use crate::chosen::Chosen;
use crate::topology::StreamSpec;
pub use crate::topology::grouping_spec::GroupingSpec;
use crate::{Context, Fault, TaskId};

/// Chooses the tasks that receive each tuple. Every sending task has its own clone.
///
/// ```
/// use storm_core::prelude::*;
///
/// /// Sends even numbers to the first task, and odd ones nowhere.
/// #[derive(Clone)]
/// struct Evens;
///
/// impl Grouping<u64> for Evens {
///     fn choose(&mut self, number: &u64, chosen: &mut Chosen) {
///         if number % 2 == 0 {
///             chosen.add(0);
///         }
///     }
/// }
/// ```
///
/// A panic in a grouping ends the run.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a grouping for `{T}` tuples",
    note = "implement `Grouping<{T}>` for it"
)]
#[allow(unused_variables)]
pub trait Grouping<T>: Clone + Send + 'static {
    /// Runs once, before any tuple, with the sending task's context. An error ends the run.
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// Adds zero or more targets for `tuple`.
    fn choose(&mut self, tuple: &T, chosen: &mut Chosen);

    /// A short cut for groupings that need not look at tuples. Adds to `counts` how many of the
    /// next `tuples` each target gets, and returns `true`. With `false`, `choose` is used.
    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        false
    }

    /// Shows the grouping its targets' loads, before each batch. It returns `true` if it will
    /// avoid the targets that have no room, so that the sender need not wait for them.
    fn steer(&mut self, loads: &[Load]) -> bool {
        false
    }

    /// How the grouping appears in the topology's graph.
    fn describe(&self) -> GroupingSpec {
        GroupingSpec::named(type_name::<Self>())
    }
}

/// The edge that a grouping serves.
#[derive(Debug)]
#[non_exhaustive]
pub struct Subscription<'a> {
    /// The sending task.
    pub sender: TaskId,
    /// The stream, with its fields.
    pub stream: &'a StreamSpec,
    /// The receiving bolt's tasks, lowest first.
    pub targets: &'a [TaskId],
}

/// How busy a target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// How many more tuples its queue wants.
    pub room: usize,
    /// The time that it needs for a tuple; zero until that is known.
    pub cost: Duration,
}
