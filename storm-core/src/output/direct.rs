use std::any::Any;

use super::spout_out::SpoutOut;
use super::traits::{EmitOrder, Output, TypedOutput};
use crate::engine::exchange::buffer::AnyBuffer;
use crate::engine::lineage::trees::AnyTrees;
use crate::topology::Addressed;
use crate::{Anchors, Context, TaskId, Timestamp, Tuple};

/// A spout's or bolt's stream on which the sender names each tuple's task.
///
/// Find the tasks with [`Context::tasks_of`](crate::Context::tasks_of). Naming a task that does not
/// subscribe to the stream ends the run.
pub struct Direct<T, Id = ()>(SpoutOut<T, Id>);

impl<T: Tuple, Id: Send + 'static> Direct<T, Id> {
    /// Emits to `task`: anchored to the current input in a bolt, and untracked in a spout.
    #[inline]
    pub fn emit_to(&mut self, task: TaskId, tuple: T) {
        self.0.send(tuple, None, Some(task));
    }

    /// Emits a tracked tuple from a spout to `task`.
    #[inline]
    pub fn emit_to_with_id(&mut self, task: TaskId, tuple: T, id: Id) {
        self.0.send(tuple, Some(id), Some(task));
    }

    /// Emits a tuple that belongs to no tree to `task`.
    pub fn emit_to_unanchored(&mut self, task: TaskId, tuple: T) {
        self.0.send_unanchored(tuple, task);
    }

    /// Emits a tuple that joins the trees of all the anchors from a bolt to `task`.
    pub fn emit_to_anchored<'a>(&mut self, task: TaskId, anchors: impl Anchors<'a>, tuple: T) {
        let anchors = anchors.into_anchors().map(|anchor| anchor.0);
        self.0.buffer.push_anchored(tuple, Some(task), anchors);
    }
}

impl<T: Tuple, Id: Send + 'static> Default for Direct<T, Id> {
    fn default() -> Self {
        Self(SpoutOut::new(true))
    }
}

impl<T: Tuple, Id: Send + 'static> Output for Direct<T, Id> {
    #[inline]
    fn buffer(&mut self) -> &mut dyn AnyBuffer {
        self.0.buffer()
    }

    #[inline]
    fn trees(&mut self) -> Option<&mut dyn AnyTrees> {
        self.0.trees()
    }

    fn keep_time(&mut self, ctx: &Context) {
        self.0.keep_time(ctx);
    }

    fn latest_time(&self) -> Timestamp {
        self.0.latest_time()
    }

    fn relay_from(&mut self, twin: &mut dyn Output, order: &EmitOrder, stream: usize) {
        let twin: &mut Self = (twin as &mut dyn Any).downcast_mut().expect("twins have one type");
        self.0.relay_from(&mut twin.0, order, stream);
    }

    fn collect(&mut self, emits: usize) {
        self.0.collect(emits);
    }
}

impl<T: Tuple, Id: Send + 'static> TypedOutput for Direct<T, Id> {
    type Tuple = T;
    type Addressing = Addressed;

    fn index(&self) -> usize {
        self.0.buffer.index()
    }
}
