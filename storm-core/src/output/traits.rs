use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::engine::exchange::buffer::AnyBuffer;
use crate::engine::lineage::trees::AnyTrees;
use crate::engine::state::scoped::AnyState;
use crate::engine::state::whole::AnyPosition;
use crate::{Context, Timestamp, Tuple};

/// The stream of each emit that an async spout has made, and that its task has yet to collect.
pub type EmitOrder = Arc<Mutex<Vec<usize>>>;

/// All the streams of a component. The macros generate a struct with one field per stream.
///
/// Written by hand, a sink uses `()`, and one stream called `out` is just that output's type.
pub trait Outputs: Default + Send + 'static {
    /// The streams' names. The first is the default stream.
    const NAMES: &'static [&'static str];
    /// The streams that need no subscriber.
    const OPTIONAL: &'static [&'static str] = &[];

    /// Visits the streams, in the order of their names.
    fn each(&mut self, visit: impl FnMut(&mut dyn Output));

    #[doc(hidden)]
    #[inline(always)]
    fn stream_count(&self) -> usize {
        Self::NAMES.len()
    }

    /// A task's outputs, given the streams that the builder added.
    #[doc(hidden)]
    fn with_streams(_streams: Vec<Box<dyn Output>>) -> Self {
        Self::default()
    }

    /// Visits a bolt's state parameters, which are kept beside its streams, with their names.
    #[doc(hidden)]
    #[inline(always)]
    fn each_state(&mut self, _visit: impl FnMut(&'static str, &mut dyn AnyState)) {}

    /// One of those, as the bolt's methods get it.
    #[doc(hidden)]
    fn state(&mut self, _name: &str) -> Option<&mut dyn Any> {
        None
    }

    /// A spout's position, with its name.
    #[doc(hidden)]
    #[inline(always)]
    fn position(&mut self) -> Option<(&'static str, &mut dyn AnyPosition)> {
        None
    }
}

impl Outputs for () {
    const NAMES: &'static [&'static str] = &[];

    fn each(&mut self, _: impl FnMut(&mut dyn Output)) {}
}

impl<O: Output + Default> Outputs for O {
    const NAMES: &'static [&'static str] = &["out"];

    #[inline]
    fn each(&mut self, mut visit: impl FnMut(&mut dyn Output)) {
        visit(self);
    }
}

/// One stream: an [`Out`](crate::Out), a [`SpoutOut`](crate::SpoutOut) or a [`Direct`](crate::Direct).
pub trait Output: Any + Send {
    #[doc(hidden)]
    fn buffer(&mut self) -> &mut dyn AnyBuffer;

    #[doc(hidden)]
    fn trees(&mut self) -> Option<&mut dyn AnyTrees> {
        None
    }

    /// Has a spout's output note the times of what it emits.
    #[doc(hidden)]
    fn keep_time(&mut self, _: &Context) {}

    /// The greatest of those that move the watermark.
    #[doc(hidden)]
    fn latest_time(&self) -> Timestamp {
        Timestamp::MIN
    }

    /// Makes `twin`, of the same type, pass its emits to this output's `collect`, and note each
    /// in `order` as `stream`.
    #[doc(hidden)]
    fn relay_from(&mut self, _twin: &mut dyn Output, _order: &EmitOrder, _stream: usize) {}

    /// Takes over so many of its twin's emits.
    #[doc(hidden)]
    fn collect(&mut self, _emits: usize) {}
}

/// The types that an edge from an output is checked against. Code that is generic over components
/// uses it as a bound.
pub trait TypedOutput: Output {
    /// What the stream carries.
    type Tuple: Tuple;
    /// [`Grouped`](crate::topology::Grouped) or [`Addressed`](crate::topology::Addressed).
    type Addressing;

    #[doc(hidden)]
    fn index(&self) -> usize;
}

/// Visits the stream at this position.
#[inline(always)]
pub(crate) fn nth(
    outputs: &mut impl Outputs,
    stream: usize,
    mut visit: impl FnMut(&mut dyn Output),
) {
    let mut positions = 0..;
    outputs.each(|output| {
        if positions.next() == Some(stream) {
            visit(output);
        }
    });
}
