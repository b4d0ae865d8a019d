use storm_core::{DefaultStream, Output, Outputs, SpoutOut, Tuple};

use super::batches::RecordId;
use super::traits::Records;
use storm_core::DeadLetter;

pub type Streams<B> = ReaderStreams<<B as Records>::Tuple, <B as Records>::Letter>;

/// The streams of a [`ReaderSpout`](super::ReaderSpout): tuples of type `T`, and dead letters that
/// hold an `L`.
pub struct ReaderStreams<T, L = T> {
    /// The default stream.
    pub out: SpoutOut<T, RecordId>,
    /// It may be left unwired, and then the first letter ends the run.
    pub dead_letters: SpoutOut<DeadLetter<L>, RecordId>,
}

impl<T: Tuple, L: Tuple> Default for ReaderStreams<T, L> {
    fn default() -> Self {
        Self { out: SpoutOut::default(), dead_letters: SpoutOut::default() }
    }
}

impl<T: Tuple, L: Tuple> Outputs for ReaderStreams<T, L> {
    const NAMES: &'static [&'static str] = &["out", "dead_letters"];
    const OPTIONAL: &'static [&'static str] = &["dead_letters"];

    fn each(&mut self, mut visit: impl FnMut(&mut dyn Output)) {
        visit(&mut self.out);
        visit(&mut self.dead_letters);
    }
}

impl<T, L> DefaultStream<SpoutOut<T, RecordId>> for ReaderStreams<T, L> {
    fn default_stream(&self) -> &SpoutOut<T, RecordId> {
        &self.out
    }
}
