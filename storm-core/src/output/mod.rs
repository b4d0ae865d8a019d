//! The parameters that components emit through.

mod direct;
mod dynamic;
mod out;
mod spout_out;
pub(crate) mod traits;

pub use direct::Direct;
pub use dynamic::DynOutputs;
pub use out::Out;
pub use spout_out::SpoutOut;
pub use traits::{Output, Outputs, TypedOutput};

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
