//! Exactly once: output waits in the checkpoint, and is published when that is complete.
//!
//! ```text
//!                     save            commit
//! tuple ─▶ staged ─────▶ saved ────────▶ publication ─▶ chunk ─▶ publish(batch, marker)
//!          segment       segment
//! ```
//!
//! A shard's tuples are numbered, and a *segment* is those between two checkpoints. The marker in
//! the destination has the number of the next tuple to publish. So after a crash or a lost answer,
//! reading it shows just what is missing.
//!
//! A task is busy while it publishes, and a checkpoint waits for busy tasks. Three things follow:
//!
//! - A checkpoint holds one segment of each shard, and all before it have been published.
//! - Whatever a start inherits is published before any task's new output, so each key keeps its
//!   order through a rescale.
//! - A refused tuple's dead letter is in the next checkpoint. Until then the marker records it.

mod chunk;
mod courier;
mod marker;
mod publication;
mod segment;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{self, Poll, Waker};

use futures_util::FutureExt;
use publication::{Publication, Publish, Publishing};
pub use segment::{Progress, Segment};
use storm_core::codec::{self, Schema};
use storm_core::engine::Inheritance;
use storm_core::meter::Gauge;
use storm_core::{Context, Fault, Load, Tuple, catch_panic};

use super::publisher::Publisher;
use super::runtime::IoRuntime;
use super::task::Limits;
use super::writer::Writer;

/// [`StagingTask::open`], for where `W` is only known to be a writer.
pub type Open<W> = fn(
    W,
    (Limits, usize),
    &Inheritance,
    Vec<Segment>,
    &Context,
) -> Result<StagingTask<<W as Writer>::Input>, Fault>;

pub struct StagingTask<T> {
    staged: Segment,
    /// Until its checkpoint is complete.
    saved: Option<Segment>,
    state: State,
    max_staged: usize,
    has_requested: bool,
    /// No checkpoint is to come, so input must no longer wait for one.
    is_ending: bool,
    schema: Schema,
    /// Present if a tuple that could be encoded might yet fail to decode.
    verify: Option<segment::Decode<T>>,
    is_durable: bool,
    /// How many committed tuples have yet to be published.
    unpublished: Arc<AtomicU64>,
    unwritten: Gauge,
    waker: Waker,
    /// Last, so that it outlives the publisher.
    runtime: IoRuntime,
}

enum State {
    Ready(Box<dyn Publish>),
    Publishing(Publishing),
    /// The publisher has been dropped, because the run is ending.
    Gone,
}

impl<T: Tuple> StagingTask<T> {
    pub fn open<P: Publisher<Input = T>>(
        mut publisher: P,
        (limits, max_staged): (Limits, usize),
        inheritance: &Inheritance,
        mut segments: Vec<Segment>,
        ctx: &Context,
    ) -> Result<Self, Fault> {
        let runtime = IoRuntime::of(ctx)?;
        publisher.will_publish();
        runtime.wait_for(async { publisher.open(ctx).await })?;
        if segments.last().is_none_or(|last| last.index() != ctx.task_index()) {
            segments.push(Segment::first(ctx.task_index(), inheritance.generation));
        }
        let unpublished = Arc::default();
        let publication =
            Publication::new(publisher, limits, inheritance, Arc::clone(&unpublished), ctx);
        let schema = codec::schema_of::<T>();
        Ok(Self {
            staged: segments.last().expect("it has its own").successor(),
            saved: None,
            state: State::Publishing(Box::new(publication).publish(segments)),
            max_staged,
            has_requested: false,
            is_ending: false,
            // Serde impls need not agree with each other.
            verify: schema.has_foreign_part().then_some(codec::decode),
            schema,
            is_durable: inheritance.is_durable,
            unpublished,
            unwritten: ctx.gauge("unwritten"),
            waker: ctx.waker(),
            runtime,
        })
    }

    #[inline]
    pub fn take(&mut self, tuple: T, ctx: &Context) {
        if let Err(fault) = self.staged.push(&tuple, self.verify) {
            let cause = format!("it cannot be kept in a checkpoint: {fault}");
            ctx.give_up_on(Box::new(tuple), 1, cause);
        } else if self.is_full() && !self.has_requested {
            self.has_requested = true;
            ctx.request_checkpoint();
        }
    }

    pub fn poll(&mut self, must_end: bool) -> Result<Load, Fault> {
        self.is_ending |= must_end;
        if matches!(self.state, State::Publishing(_)) {
            self.advance(must_end)?;
        }
        self.unwritten.set(self.unwritten() as f64);
        let is_publishing = matches!(self.state, State::Publishing(_));
        // With neither under way, it must take what is queued before the barrier.
        Ok(if self.is_full() && (is_publishing || self.saved.is_some()) && !self.is_ending {
            Load::Full
        } else if is_publishing {
            Load::Busy
        } else {
            Load::Idle
        })
    }

    pub fn save(&mut self) -> Result<Vec<u8>, Fault> {
        if !matches!(self.state, State::Ready(_)) || self.saved.is_some() {
            return Err(Fault::new("the run ended before its last checkpoint was published"));
        }
        let next = self.staged.successor();
        let saved = self.saved.insert(std::mem::replace(&mut self.staged, next));
        self.has_requested = false;
        Ok(if self.is_durable { saved.to_bytes(&self.schema) } else { Vec::new() })
    }

    pub fn commit(&mut self) {
        if let Some(segment) = self.saved.take().filter(|segment| segment.len() > 0) {
            self.unpublished.store(segment.len(), Relaxed);
            self.state = match std::mem::replace(&mut self.state, State::Gone) {
                State::Ready(publication) => State::Publishing(publication.publish(vec![segment])),
                other => other,
            };
        }
        self.waker.wake_by_ref();
    }

    /// With a store, the next start gets what is left from the checkpoint or from the spouts.
    pub fn close(self, ctx: &Context) -> Result<(), Fault> {
        let (count, _entered) = (self.unwritten(), self.runtime.enter());
        match self.state {
            State::Ready(publication) => publication.close(self.is_durable, &self.runtime, ctx)?,
            other => drop(other),
        }
        if count > 0 && !self.is_durable {
            return Err(Fault::new(format_args!(
                "the run ended with {count} of this task's tuples not written; name a store with \
                 `Config::checkpoints`, so that the next start writes them"
            )));
        }
        Ok(())
    }

    fn advance(&mut self, must_end: bool) -> Result<(), Fault> {
        let _entered = self.runtime.enter();
        if let State::Publishing(mut publishing) = std::mem::replace(&mut self.state, State::Gone)
            && !must_end
        {
            let cx = &mut task::Context::from_waker(&self.waker);
            self.state = match catch_panic(|| Ok(publishing.poll_unpin(cx)))? {
                Poll::Ready(publication) => State::Ready(publication?),
                Poll::Pending => State::Publishing(publishing),
            };
        }
        Ok(())
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.staged.size_in_bytes() >= self.max_staged
    }

    fn unwritten(&self) -> u64 {
        let saved = self.saved.as_ref().map_or(0, Segment::len);
        self.staged.len() + saved + self.unpublished.load(Relaxed)
    }
}
