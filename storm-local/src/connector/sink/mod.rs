//! The one loop of every sink.
//!
//! ```text
//!           task                                     delivery
//! tuple ─▶ encode ─▶ filling batch ─▶ waiting batch ─▶ write ─▶ ack, fail, or pause and write again
//! ```
//!
//! Nothing here waits. While a batch is waiting, the task says that it is full, so the backlog
//! stays in its queue and holds back its senders.

mod batch;
mod delivery;
mod forward;
mod outage;
mod parts;
mod runtime;
mod task;
mod verdicts;
mod writer;

use std::time::Duration;

pub use batch::Batch;
use storm_core::{Blocking, Bolt, Context, Execute, Fault, Input, Load, Source};
use task::{Limits, SinkTask};
pub use writer::{WriteError, Writer};

const DEFAULT_SIZE: usize = 1_000;

/// A bolt that gives its input to a [`Writer`] in batches, and acks each tuple once it is written.
///
/// Through an outage it holds its tuples, and tries again in order. They do not time out, and its
/// senders are held back once it has two batches. A tuple that is refused fails alone.
///
/// ```
/// use std::io::Write;
/// use storm_core::Fault;
/// use storm_local::{Batch, Sink, WriteError, Writer};
///
/// #[derive(Clone)]
/// struct Print;
///
/// impl Writer for Print {
///     type Input = u64;
///     type Record = ();
///
///     fn encoder(&self) -> impl FnMut(u64, &mut Vec<u8>) -> Result<(), Fault> + Send + 'static {
///         |number, line| Ok(writeln!(line, "{number}")?)
///     }
///
///     async fn write(&mut self, batch: Batch<'_, ()>) -> Result<(), WriteError> {
///         std::io::stdout().write_all(batch.bytes()).map_err(|error| WriteError::Fatal(error.into()))
///     }
/// }
///
/// let sink = Sink::new(Print);
/// ```
#[must_use]
pub struct Sink<W: Writer> {
    limits: Limits,
    /// Until `prepare`.
    writer: Option<W>,
    /// From `prepare` to `cleanup`.
    task: Option<SinkTask<W>>,
}

impl<W: Writer> Sink<W> {
    /// A sink with the default limits on a batch.
    pub fn new(writer: W) -> Self {
        let limits = Limits { size: DEFAULT_SIZE, bytes: 8 << 20, age: Duration::from_millis(100) };
        Self { limits, writer: Some(writer), task: None }
    }

    /// A batch is written at `max_size` tuples (1,000), or before its first is `max_age` old
    /// (100 ms). One that is old enough goes on filling while an earlier write lasts.
    pub fn batch(self, max_size: usize, max_age: Duration) -> Self {
        Self { limits: Limits { size: max_size, age: max_age, ..self.limits }, ..self }
    }

    /// A batch is also written once its records take this much memory (8 MB).
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { limits: Limits { bytes, ..self.limits }, ..self }
    }

    /// The writer, so that a connector can set its options.
    ///
    /// # Panics
    /// After `prepare`.
    pub fn writer_mut(&mut self) -> &mut W {
        self.writer.as_mut().expect("a sink's options are set before it is prepared")
    }

    #[inline]
    fn task(&mut self) -> &mut SinkTask<W> {
        self.task.as_mut().expect("prepared")
    }
}

/// A batch that `max_pending` keeps from filling would wait out its whole age, every time.
fn largest_reachable_batch(ctx: &Context) -> usize {
    let of_spouts = ctx.graph().components.iter().filter_map(|spec| spec.options.max_pending);
    let least = of_spouts.chain(ctx.config().settings().max_pending).min();
    // Each task has one batch in flight, and one filling.
    least.map_or(usize::MAX, |pending| pending / (2 * ctx.task_count()))
}

impl<W: Writer + Clone> Clone for Sink<W> {
    fn clone(&self) -> Self {
        Self { limits: self.limits, writer: self.writer.clone(), task: None }
    }
}

impl<W: Writer> Bolt for Sink<W> {
    type Outputs = ();
    type Mode = Blocking;
    const TICKS: bool = false;

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        let writer = self.writer.take().expect("it is prepared once");
        let size = self.limits.size.min(largest_reachable_batch(ctx).max(DEFAULT_SIZE));
        self.task = Some(SinkTask::open(writer, Limits { size, ..self.limits }, ctx)?);
        Ok(())
    }

    fn poll(&mut self, must_end: bool, ctx: &Context) -> Result<Load, Fault> {
        self.task().poll(must_end, ctx)
    }

    fn flush(&mut self, (): &mut (), ctx: &Context) -> Result<(), Fault> {
        self.task().flush(ctx);
        Ok(())
    }

    fn cleanup(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.task.take().map_or(Ok(()), |task| task.close(ctx))
    }
}

impl<W: Writer> Execute<W::Input> for Sink<W> {
    #[inline]
    fn execute(
        &mut self,
        input: Input<'_, W::Input>,
        (): &mut (),
        _: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.task().take(input, ctx)
    }
}
