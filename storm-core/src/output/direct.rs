use std::any::Any;

use super::{Output, SpoutOut, TypedOutput};
use crate::engine::exchange::buffer::AnyBuffer;
use crate::engine::lineage::span::Roots;
use crate::engine::lineage::trees::AnyTrees;
use crate::topology::{Addressed, Stream};
use crate::{Anchors, TaskId, Tuple};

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
        if self.0.buffer.is_anchoring() {
            self.0.buffer.address(task);
            self.0.buffer.push_alone(tuple, &Roots::None, 0);
        } else {
            self.emit_to(task, tuple);
        }
    }

    /// Emits a tuple that joins the trees of all the anchors from a bolt to `task`.
    pub fn emit_to_anchored<'a>(&mut self, task: TaskId, anchors: impl Anchors<'a>, tuple: T) {
        // Collected first, so that a panic in the iterator leaves no address without its tuple.
        let anchors: Vec<_> = anchors.into_anchors().collect();
        self.0.buffer.address(task);
        self.0.buffer.push_anchored(anchors.into_iter(), tuple);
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

    fn relay_from(&mut self, twin: &mut dyn Output) {
        let twin: &mut Self = (twin as &mut dyn Any).downcast_mut().expect("twins have one type");
        self.0.relay_from(&mut twin.0);
    }

    fn collect(&mut self) {
        self.0.collect();
    }
}

impl<T: Tuple, Id: Send + 'static> TypedOutput for Direct<T, Id> {
    type Tuple = T;
    type Addressing = Addressed;

    fn stream(&self, component: usize) -> Stream<T, Addressed> {
        Stream::new(component, self.0.buffer.index())
    }
}
