use storm_core::{Fault, Tuple};

/// Sums up `T` tuples one at a time, so that they need not be kept.
///
/// Tuples are added as they arrive. For a result that depends only on the input, neither their order
/// nor how they are divided among accumulators may matter.
pub trait Aggregate<T>: Clone + Send + 'static {
    /// What is kept in state.
    type Acc: Tuple;
    /// What is emitted.
    type Output: Tuple;

    /// Whether an accumulator grows with each tuple, and can therefore [be full](Self::is_full).
    const GROWS: bool = false;

    /// The accumulator of no tuples.
    fn start(&self) -> Self::Acc;

    /// Adds a tuple.
    fn add(&self, acc: &mut Self::Acc, tuple: T);

    /// The accumulator of the tuples of both.
    fn merge(&self, earlier: Self::Acc, later: Self::Acc) -> Self::Acc;

    /// The result for at least one tuple.
    ///
    /// # Errors
    /// If there is none, as for a sum that is too large. That ends the run.
    fn result(&self, acc: Self::Acc) -> Result<Self::Output, Fault>;

    /// Whether to set the accumulator aside and start another, so that it is not copied or saved again.
    fn is_full(&self, _acc: &Self::Acc) -> bool {
        false
    }
}

/// The result of an aggregate that has none until it has had a tuple.
pub(super) fn present<V>(acc: Option<V>) -> Result<V, Fault> {
    acc.ok_or_else(|| Fault::permanent("there is no result for no tuples"))
}
