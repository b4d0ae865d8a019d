//! Publishes whole segments. It encodes one chunk while the courier delivers the one before.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use futures_util::future::{BoxFuture, join};
use storm_core::engine::Inheritance;
use storm_core::{Context, Fault};

use super::chunk::{Chunk, yield_now};
use super::courier::{Courier, Letters};
use super::segment::Segment;
use crate::connector::sink::publisher::Publisher;
use crate::connector::sink::runtime::IoRuntime;
use crate::connector::sink::task::Limits;
use crate::connector::sink::writer::Encoder;

/// A marker that is left behind is only litter, so the end of a run waits no longer to remove it.
const FORGETTING: Duration = Duration::from_secs(2);

/// It gives the publication back, for the next segment.
pub type Publishing = BoxFuture<'static, Result<Box<dyn Publish>, Fault>>;

/// A [`Publication`], whatever its publisher.
pub trait Publish: Send {
    fn publish(self: Box<Self>, segments: Vec<Segment>) -> Publishing;

    fn close(self: Box<Self>, is_durable: bool, io: &IoRuntime, ctx: &Context)
    -> Result<(), Fault>;
}

pub struct Publication<P: Publisher> {
    courier: Courier<P>,
    encode: Encoder<P>,
    limits: Limits,
    chunks: [Chunk<P>; 2],
}

impl<P: Publisher> Publication<P> {
    pub fn new(
        publisher: P,
        limits: Limits,
        inheritance: &Inheritance,
        unpublished: Arc<AtomicU64>,
        ctx: &Context,
    ) -> Self {
        Self {
            encode: Box::new(publisher.encoder()),
            limits: Limits { size: publisher.batch_size(limits.size), ..limits },
            courier: Courier::new(publisher, inheritance, unpublished, ctx),
            chunks: [Chunk::new(), Chunk::new()],
        }
    }

    async fn drain(&mut self, segment: &Segment) -> Result<(), Fault> {
        let Self { courier, encode, limits, chunks: [current, next] } = self;
        let (end, mut letters) = (segment.positions().end, Letters::of(segment));
        courier.turn_to(segment, &mut letters).await?;
        // It goes round again if the marker turns out to have moved.
        while courier.published() < end {
            let mut tuples = segment.tuples();
            current.fill(courier.published()..end, &mut tuples, encode, *limits).await?;
            while !current.span.is_empty() && current.span.start == courier.published() {
                let filling = next.fill(current.span.end..end, &mut tuples, encode, *limits);
                let (delivered, filled) =
                    join(courier.deliver(current, segment, &mut letters), filling).await;
                delivered.and(filled)?;
                std::mem::swap(current, next);
            }
        }
        Ok(())
    }
}

impl<P: Publisher> Publish for Publication<P> {
    fn publish(mut self: Box<Self>, segments: Vec<Segment>) -> Publishing {
        Box::pin(async move {
            // The task is seen to be busy, so a last checkpoint follows that has nothing staged.
            yield_now().await;
            for segment in segments {
                self.drain(&segment).await?;
            }
            Ok(self as Box<dyn Publish>)
        })
    }

    fn close(
        mut self: Box<Self>,
        is_durable: bool,
        io: &IoRuntime,
        ctx: &Context,
    ) -> Result<(), Fault> {
        if !is_durable
            && let Err(fault) = io
                .wait_for(async { tokio::time::timeout(FORGETTING, self.courier.forget()).await? })
        {
            ctx.report_error(format_args!("its marker is left in its destination: {fault}"));
        }
        self.courier.publisher.close()
    }
}
