use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::traits::{EmitOrder, Output, TypedOutput};
use crate::engine::exchange::buffer::{AnyBuffer, OutputBuffer};
use crate::engine::lineage::trees::{AnyTrees, Trees};
use crate::topology::Grouped;
use crate::{Context, Fault, Root, TaskId, Timestamp, Tuple};

/// A spout's stream of `T` tuples, tracked by message ids of type `Id`.
pub struct SpoutOut<T, Id = ()> {
    pub(super) buffer: OutputBuffer<T>,
    trees: Trees<Id>,
    /// The greatest event time that has moved the watermark, and the task if it makes one.
    latest: Timestamp,
    timekeeper: Option<Context>,
    /// An async call borrows its output while it waits. It is lent a twin that emits to here, so
    /// that what it has emitted can leave meanwhile.
    relay: Option<Relay<T, Id>>,
    /// In a twin: where it notes each emit, and as which stream.
    order: Option<(EmitOrder, usize)>,
}

type Relay<T, Id> = Arc<Mutex<VecDeque<Emit<T, Id>>>>;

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

    /// For a blocking spout that [makes requests](crate::Spout::MAKES_REQUESTS): emits a tracked tuple,
    /// and returns the tree that its replies will name. There is none once the run is ending.
    pub fn emit_request(&mut self, tuple: T, id: Id) -> Option<Root> {
        let mut opened = None;
        self.buffer.push(tuple, None, |meta, count| {
            opened = self.trees.open(id, meta.generation);
            opened.into_iter().for_each(|(root, share)| meta.cover_root(count, root, share));
        });
        opened.map(|(root, _)| root)
    }

    /// Takes the replies that have come. A request has had all of its own when `ack` is called for it.
    /// One that is not an `R` is an error.
    pub fn replies<R: Tuple>(
        &mut self,
    ) -> impl Iterator<Item = (Root, Result<R, Fault>)> + use<T, Id, R> {
        self.trees.take_replies().into_iter().map(|(root, reply)| (root, reply.open()))
    }

    pub(super) fn new(direct: bool) -> Self {
        Self {
            buffer: OutputBuffer::new(direct),
            trees: Trees::default(),
            latest: Timestamp::MIN,
            timekeeper: None,
            relay: None,
            order: None,
        }
    }

    #[inline(always)]
    pub(super) fn send(&mut self, tuple: T, id: Option<Id>, to: Option<TaskId>) {
        if self.order.is_some() {
            return self.relay(Emit { tuple, id, to });
        }
        self.note_time(&tuple);
        self.buffer.push(
            tuple,
            to,
            #[inline(always)]
            |meta, count| {
                if let Some((root, share)) = id.and_then(|id| self.trees.open(id, meta.generation))
                {
                    meta.cover_root(count, root, share);
                }
            },
        );
    }

    pub(super) fn send_unanchored(&mut self, tuple: T, to: TaskId) {
        match self.order {
            Some(_) => self.relay(Emit { tuple, id: None, to: Some(to) }),
            None => {
                self.note_time(&tuple);
                self.buffer.push_unanchored(tuple, Some(to));
            }
        }
    }

    #[inline(always)]
    fn note_time(&mut self, tuple: &T) {
        if let Some(time) = T::time_of(tuple).filter(|&time| time > self.latest) {
            self.raise_time(time);
        }
    }

    #[inline(never)]
    fn raise_time(&mut self, time: Timestamp) {
        match &self.timekeeper {
            Some(ctx) if !ctx.moves_watermark(time) => report_far_future(time, ctx),
            _ => self.latest = time,
        }
    }

    #[cold]
    fn relay(&self, emit: Emit<T, Id>) {
        let (relay, (order, stream)) =
            self.relay.as_ref().zip(self.order.as_ref()).expect("a twin");
        relay.lock().push_back(emit);
        order.lock().push(*stream);
    }
}

#[cold]
fn report_far_future(time: Timestamp, ctx: &Context) {
    ctx.counter("far_future").add(1);
    ctx.0.host.errors.warn(format!(
        "a tuple's time, {time}, is far ahead of the clock, so it does not move the watermark. Check \
         its producer's clock and unit or, if it is right, raise the spout's option `max_lead`"
    ));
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

    fn keep_time(&mut self, ctx: &Context) {
        self.timekeeper = Some(ctx.clone());
    }

    fn latest_time(&self) -> Timestamp {
        self.latest
    }

    fn relay_from(&mut self, twin: &mut dyn Output, order: &EmitOrder, stream: usize) {
        let twin: &mut Self = (twin as &mut dyn Any).downcast_mut().expect("twins have one type");
        twin.relay = Some(self.relay.insert(Arc::default()).clone());
        twin.order = Some((order.clone(), stream));
    }

    fn collect(&mut self, emits: usize) {
        let relay = self.relay.clone().expect("it has a twin");
        for Emit { tuple, id, to } in relay.lock().drain(..emits) {
            self.send(tuple, id, to);
        }
    }
}

impl<T: Tuple, Id: Send + 'static> TypedOutput for SpoutOut<T, Id> {
    type Tuple = T;
    type Addressing = Grouped;

    fn index(&self) -> usize {
        self.buffer.index()
    }
}
