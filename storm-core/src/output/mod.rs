//! The parameters that components emit through.

mod direct;
mod out;
mod spout_out;

use std::any::Any;

pub use direct::Direct;
pub use out::Out;
pub use spout_out::SpoutOut;

use crate::Tuple;
use crate::engine::exchange::buffer::AnyBuffer;
use crate::engine::lineage::trees::AnyTrees;
use crate::topology::Stream;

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

/// Picks the stream that an edge uses when it names none.
///
/// `O` is a parameter, not an associated type, so that a public component may emit a private tuple.
#[diagnostic::on_unimplemented(
    message = "this bolt emits nothing, so no edge can start at it",
    label = "has no output stream",
    note = "give one of its methods a parameter such as `out: &mut Out<T>`"
)]
pub trait DefaultStream<O> {
    /// The first stream.
    fn default_stream(&self) -> &O;
}

// One impl for every `Output` would make the compiler take a sink for one, and say so.
macro_rules! own_default_stream {
    ($($output:ident<$($parameter:ident),*>),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter),*> DefaultStream<Self> for $output<$($parameter),*> {
            fn default_stream(&self) -> &Self {
                self
            }
        }
    )*};
}

own_default_stream!(Out<T>, SpoutOut<T, Id>, Direct<T, Id>);

/// One stream: an [`Out`], a [`SpoutOut`] or a [`Direct`].
pub trait Output: Any + Send {
    #[doc(hidden)]
    fn buffer(&mut self) -> &mut dyn AnyBuffer;

    #[doc(hidden)]
    fn trees(&mut self) -> Option<&mut dyn AnyTrees> {
        None
    }

    /// Makes `twin`, of the same type, pass its emits to this output's `collect`.
    #[doc(hidden)]
    fn relay_from(&mut self, _twin: &mut dyn Output) {}

    #[doc(hidden)]
    fn collect(&mut self) {}
}

/// The types that an edge from an output is checked against. Code that is generic over components
/// uses it as a bound.
pub trait TypedOutput: Output {
    /// What the stream carries.
    type Tuple: Tuple;
    /// [`Grouped`](crate::topology::Grouped) or [`Addressed`](crate::topology::Addressed).
    type Addressing;

    #[doc(hidden)]
    fn stream(&self, component: usize) -> Stream<Self::Tuple, Self::Addressing>;
}

/// Visits the matching streams of two sets of outputs.
pub(crate) fn zip<O: Outputs>(
    left: &mut O,
    right: &mut O,
    mut visit: impl FnMut(&mut dyn Output, &mut dyn Output),
) {
    let mut left_indexes = 0..;
    left.each(|left| {
        let (wanted, mut right_indexes) = (left_indexes.next(), 0..);
        right.each(|right| {
            if right_indexes.next() == wanted {
                visit(left, right);
            }
        });
    });
}
