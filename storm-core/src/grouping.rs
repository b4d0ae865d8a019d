//! How a stream's tuples are divided among a bolt's tasks.
//!
//! The built-in groupings, in `storm-grouping`, implement the same [`Grouping`] trait as yours.

use std::any::{TypeId, type_name};
use std::time::Duration;

use crate::topology::StreamSpec;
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
    /// Spans once, before any tuple, with the sending task's context. An error ends the run.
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

/// The targets of one tuple.
#[derive(Debug)]
pub struct Chosen<'a> {
    pub(crate) first: Option<usize>,
    pub(crate) tuple: usize,
    /// Borrowed, so that the rest can stay in registers.
    pub(crate) extras: &'a mut Vec<(usize, usize)>,
}

impl Chosen<'_> {
    /// Adds the task at this position in [`Subscription::targets`].
    #[inline]
    pub fn add(&mut self, position: usize) {
        match self.first {
            None => self.first = Some(position),
            Some(_) => self.extras.push((self.tuple, position)),
        }
    }
}

/// How busy a target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// How many more tuples its queue wants.
    pub room: usize,
    /// The time that it needs for a tuple; zero until that is known.
    pub cost: Duration,
}

/// A grouping as the graph shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupingSpec {
    /// Its name, such as `shuffle`.
    pub name: &'static str,
    /// The fields that it reads.
    pub fields: Vec<&'static str>,
    pub(crate) key: Option<(TypeId, &'static str)>,
    pub(crate) is_interchangeable: bool,
}

impl GroupingSpec {
    /// A grouping that reads no field.
    pub fn named(name: &'static str) -> Self {
        Self { name, fields: Vec::new(), key: None, is_interchangeable: false }
    }

    /// Declares that any task that [`deal`](Grouping::deal) names would do for a tuple. Under heavy
    /// load the runtime then favours those on the sender's core, within 5% of each one's share.
    #[must_use]
    pub fn interchangeable(self) -> Self {
        Self { is_interchangeable: true, ..self }
    }

    /// Declares that equal keys of this [kind](crate::Key::Kind) meet on one task. Edges into one
    /// bolt must then agree on the kind.
    #[must_use]
    pub fn keyed_by<Kind: 'static>(self) -> Self {
        Self { key: Some((TypeId::of::<Kind>(), type_name::<Kind>())), ..self }
    }
}
