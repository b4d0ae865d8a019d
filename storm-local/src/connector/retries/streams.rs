use storm_core::{DefaultStream, Output, Outputs, SpoutOut, Tuple};

use super::{DeadLetter, Ticket};

/// The streams of a spout that uses [`Retries`](super::Retries): tuples of type `T`, tickets that
/// keep a `K`, and dead letters that hold an `L`.
pub struct RetryStreams<T, K = T, L = T> {
    /// The default stream.
    pub out: SpoutOut<T, Ticket<K>>,
    /// It may be left unwired, and then the first letter ends the run.
    pub dead_letters: SpoutOut<DeadLetter<L>, Ticket<K>>,
}

impl<T: Tuple, K: Send + 'static, L: Tuple> Default for RetryStreams<T, K, L> {
    fn default() -> Self {
        Self { out: SpoutOut::default(), dead_letters: SpoutOut::default() }
    }
}

impl<T: Tuple, K: Send + 'static, L: Tuple> Outputs for RetryStreams<T, K, L> {
    const NAMES: &'static [&'static str] = &["out", "dead_letters"];
    const OPTIONAL: &'static [&'static str] = &["dead_letters"];

    fn each(&mut self, mut visit: impl FnMut(&mut dyn Output)) {
        visit(&mut self.out);
        visit(&mut self.dead_letters);
    }
}

impl<T, K, L> DefaultStream<SpoutOut<T, Ticket<K>>> for RetryStreams<T, K, L> {
    fn default_stream(&self) -> &SpoutOut<T, Ticket<K>> {
        &self.out
    }
}
