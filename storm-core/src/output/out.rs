use super::traits::{Output, TypedOutput};
use crate::engine::exchange::buffer::{AnyBuffer, OutputBuffer};
use crate::topology::Grouped;
use crate::{Anchors, Tuple};

/// A bolt's stream of `T` tuples.
pub struct Out<T>(OutputBuffer<T>);

impl<T: Tuple> Out<T> {
    /// Emits a tuple anchored to the current call's input, so that the spout hears of its fate.
    /// In `tick`, `flush` and `finish` there is no input, and the tuple is untracked.
    #[inline]
    pub fn emit(&mut self, tuple: T) {
        self.0.push(tuple, None, |_, _| {});
    }

    /// Emits a tuple that belongs to no tree.
    pub fn emit_unanchored(&mut self, tuple: T) {
        self.0.push_unanchored(tuple, None);
    }

    /// Emits a tuple that joins the trees of all the anchors.
    #[inline]
    pub fn emit_anchored<'a>(&mut self, anchors: impl Anchors<'a>, tuple: T) {
        self.0.push_anchored(tuple, None, anchors.into_anchors().map(|anchor| anchor.0));
    }
}

impl<T: Tuple> Default for Out<T> {
    fn default() -> Self {
        Self(OutputBuffer::new(false))
    }
}

impl<T: Tuple> Output for Out<T> {
    #[inline]
    fn buffer(&mut self) -> &mut dyn AnyBuffer {
        &mut self.0
    }
}

impl<T: Tuple> TypedOutput for Out<T> {
    type Tuple = T;
    type Addressing = Grouped;

    fn index(&self) -> usize {
        self.0.index()
    }
}
