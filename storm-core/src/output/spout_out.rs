use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Output, TypedOutput};
use crate::engine::exchange::buffer::{AnyBuffer, OutputBuffer};
use crate::engine::lineage::trees::{AnyTrees, Trees};
use crate::topology::{Grouped, Stream};
use crate::{TaskId, Tuple};

/// A spout's stream of `T` tuples, tracked by message ids of type `Id`.
pub struct SpoutOut<T, Id = ()> {
    pub(super) buffer: OutputBuffer<T>,
    trees: Trees<Id>,
    /// An async call borrows its output while it waits. It is lent a twin that emits to here, so
    /// that what it has emitted can leave meanwhile.
    relay: Option<Relay<T, Id>>,
    is_twin: bool,
}

type Relay<T, Id> = Arc<Mutex<Vec<Emit<T, Id>>>>;

struct Emit<T, Id> {
    pub tuple: T,
    pub id: Option<Id>,
    pub to: Option<TaskId>,
}

impl<T: Tuple, Id: Send + 'static> SpoutOut<T, Id> {
    /// Emits an untracked tuple. If it fails, so does the run, since nothing can replay it.
    #[inline]
    pub fn emit(&mut self, tuple: T) {
        self.send(tuple, None, None);
    }

    /// Emits a tracked tuple. This task gets `id` back in exactly one call of `ack` or `fail`.
    #[inline]
    pub fn emit_with_id(&mut self, tuple: T, id: Id) {
        self.send(tuple, Some(id), None);
    }

    pub(super) fn new(direct: bool) -> Self {
        Self {
            buffer: OutputBuffer::new(direct),
            trees: Trees::default(),
            relay: None,
            is_twin: false,
        }
    }

    #[inline(always)]
    pub(super) fn send(&mut self, tuple: T, id: Option<Id>, to: Option<TaskId>) {
        if self.is_twin {
            return self.relay(Emit { tuple, id, to });
        }
        if let Some(task) = to {
            self.buffer.address(task);
        }
        self.buffer.push_root(
            tuple,
            #[inline(always)]
            |starts_batch| self.trees.open(id?, starts_batch),
        );
    }

    #[cold]
    fn relay(&self, emit: Emit<T, Id>) {
        self.relay.as_ref().expect("a twin has a relay").lock().push(emit);
    }
}

impl<T: Tuple, Id: Send + 'static> Default for SpoutOut<T, Id> {
    fn default() -> Self {
        Self::new(false)
    }
}

impl<T: Tuple, Id: Send + 'static> Output for SpoutOut<T, Id> {
    #[inline]
    fn buffer(&mut self) -> &mut dyn AnyBuffer {
        &mut self.buffer
    }

    #[inline]
    fn trees(&mut self) -> Option<&mut dyn AnyTrees> {
        Some(&mut self.trees)
    }

    fn relay_from(&mut self, twin: &mut dyn Output) {
        let twin: &mut Self = (twin as &mut dyn Any).downcast_mut().expect("twins have one type");
        twin.relay = Some(self.relay.insert(Arc::default()).clone());
        twin.is_twin = true;
    }

    fn collect(&mut self) {
        let emits = self.relay.as_ref().map(|relay| std::mem::take(&mut *relay.lock()));
        emits.into_iter().flatten().for_each(|Emit { tuple, id, to }| self.send(tuple, id, to));
    }
}

impl<T: Tuple, Id: Send + 'static> TypedOutput for SpoutOut<T, Id> {
    type Tuple = T;
    type Addressing = Grouped;

    fn stream(&self, component: usize) -> Stream<T, Grouped> {
        Stream::new(component, self.buffer.index())
    }
}
