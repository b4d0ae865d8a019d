//! The one loop of every sink.
//!
//! ```text
//!           task                                     delivery
//! tuple ─▶ encode ─▶ filling batch ─▶ waiting batch ─▶ write ─▶ ack, fail, or pause and write again
//! ```
//!
//! Nothing here waits. While a batch is waiting, the task says that it is full, so the backlog
//! stays in its queue and holds back its senders.
//!
//! In a stateful topology a [`Publisher`] takes the longer way in `staging`, through the checkpoint.

mod batch;
mod delivery;
mod forward;
mod outage;
mod parts;
mod publisher;
mod runtime;
mod staging;
mod task;
mod tries;
mod verdicts;
mod writer;

use std::time::Duration;

pub use batch::Batch;
pub use publisher::{Advance, Publisher, Shard};
pub use staging::Progress;
use staging::{Segment, StagingTask};
use storm_core::engine::{Inheritance, Participant};
use storm_core::{Blocking, Bolt, Context, Execute, Fault, Input, Load, Source};
use task::{Limits, SinkTask};
pub use writer::{WriteError, Writer};

const DEFAULT_SIZE: usize = 1_000;

/// A bolt that gives its input to a [`Writer`] in batches, and acks each tuple once it is written.
///
/// Through an outage it holds its tuples, and tries again in order. They do not time out, and its
/// senders are held back once it has two batches. A tuple that is refused fails alone.
///
/// In a stateful topology it writes at least once, and each checkpoint waits for what came before.
/// A sink that is [`publishing`](Self::publishing) writes exactly once.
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
    max_staged: usize,
    /// Present if it is to be exactly once.
    publishing: Option<Publishing<W>>,
    /// Until `prepare`.
    writer: Option<W>,
    /// From `restore` on, and so only in a stateful topology.
    inheritance: Option<Inheritance>,
    /// From `prepare` to `cleanup`, it has one of these two.
    task: Option<SinkTask<W>>,
    staging: Option<StagingTask<W::Input>>,
}

/// What is known of a writer that is a [`Publisher`].
struct Publishing<W: Writer> {
    writes_once: bool,
    open: staging::Open<W>,
}

impl<W: Publisher> Sink<W> {
    /// Like [`new`](Self::new), but in a stateful topology each tuple is written exactly once, when
    /// the checkpoint after it is complete.
    pub fn publishing(publisher: W) -> Self {
        let publishing = Publishing { writes_once: W::WRITES_ONCE, open: StagingTask::open };
        Self { publishing: Some(publishing), ..Self::new(publisher) }
    }
}

impl<W: Writer> Sink<W> {
    /// A sink with the default limits on a batch.
    pub fn new(writer: W) -> Self {
        Self {
            limits: Limits { size: DEFAULT_SIZE, bytes: 8 << 20, age: Duration::from_millis(100) },
            max_staged: 32 << 20,
            publishing: None,
            writer: Some(writer),
            inheritance: None,
            task: None,
            staging: None,
        }
    }

    /// Has a [`publishing`](Self::publishing) sink write without waiting for a checkpoint. After a
    /// crash, it writes again what it had written since the last.
    pub fn at_least_once(self) -> Self {
        Self { publishing: None, ..self }
    }

    /// A [`publishing`](Self::publishing) task asks for a checkpoint once this many bytes of its
    /// input are waiting for one (32 MB), and then holds back its senders.
    pub fn max_staged(self, bytes: usize) -> Self {
        Self { max_staged: bytes, ..self }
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

    fn take_stateful(&mut self, tuple: W::Input, ctx: &Context) {
        match &mut self.staging {
            Some(staging) => staging.take(tuple, ctx),
            None => self.task.as_mut().expect("prepared").take_copy(tuple, ctx),
        }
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
        Self {
            limits: self.limits,
            max_staged: self.max_staged,
            publishing: self.publishing.as_ref().map(|it| Publishing { ..*it }),
            writer: self.writer.clone(),
            inheritance: None,
            task: None,
            staging: None,
        }
    }
}

impl<W: Writer> Bolt for Sink<W> {
    type Outputs = ();
    type Mode = Blocking;
    const TICKS: bool = false;
    // In a stateful topology it makes its own dead letters.
    const CAN_FAIL: bool = false;

    fn participant(&mut self) -> Option<&mut dyn Participant> {
        Some(self)
    }

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        let writer = self.writer.take().expect("it is prepared once");
        let Some(inheritance) = &mut self.inheritance else {
            if ctx.is_stateful() {
                return Err(Fault::new(
                    "the `Sink` in it takes no part in checkpoints; wrap it with `forward_to_sink!`",
                ));
            }
            let size = self.limits.size.min(largest_reachable_batch(ctx).max(DEFAULT_SIZE));
            self.task = Some(SinkTask::open(writer, Limits { size, ..self.limits }, ctx)?);
            return Ok(());
        };
        let segments = Segment::inherited(&std::mem::take(&mut inheritance.saved), ctx)?;
        match self.publishing.as_ref().filter(|it| inheritance.is_durable || !it.writes_once) {
            Some(Publishing { open, .. }) => {
                let limits = (self.limits, self.max_staged);
                self.staging = Some(open(writer, limits, inheritance, segments, ctx)?);
            }
            // An earlier run may have been exactly once, and not have published these.
            None => {
                let mut task = SinkTask::open(writer, self.limits, ctx)?;
                for segment in &segments {
                    let mut tuples = segment.tuples();
                    for position in segment.positions() {
                        task.take_copy(tuples.at(position)?, ctx);
                    }
                }
                task.flush(ctx);
                self.task = Some(task);
            }
        }
        ctx.waker().wake();
        Ok(())
    }

    fn poll(&mut self, must_end: bool, ctx: &Context) -> Result<Load, Fault> {
        match &mut self.task {
            Some(task) => task.poll(must_end, ctx),
            None => self.staging.as_mut().expect("prepared").poll(must_end),
        }
    }

    fn barrier(&mut self, out: &mut (), ctx: &Context) -> Result<(), Fault> {
        self.flush(out, ctx)
    }

    fn flush(&mut self, (): &mut (), ctx: &Context) -> Result<(), Fault> {
        self.task.iter_mut().for_each(|task| task.flush(ctx));
        Ok(())
    }

    fn cleanup(&mut self, ctx: &Context) -> Result<(), Fault> {
        let fails_on_loss = self.inheritance.as_ref().is_some_and(|it| !it.is_durable);
        self.staging.take().map_or(Ok(()), |staging| staging.close(ctx))?;
        self.task.take().map_or(Ok(()), |task| task.close(fails_on_loss, ctx))
    }
}

impl<W: Writer> Participant for Sink<W> {
    fn restore(&mut self, inheritance: Inheritance) -> Result<(), Fault> {
        self.inheritance = Some(inheritance);
        Ok(())
    }

    fn rehearse(&mut self, ctx: &Context) -> Result<Option<String>, Fault> {
        let saved = self.inheritance.as_ref().map_or(&[][..], |it| &it.saved);
        let is_other = Segment::inherited(saved, ctx)?.iter().any(|it| !it.is_of::<W::Input>());
        Ok(is_other.then(|| {
            format!(
                "`{}` has output of its former type in this checkpoint, so this build can start \
                 only once that is published; stop the former build cleanly",
                ctx.component()
            )
        }))
    }

    fn save(&mut self, _: &Context) -> Result<Vec<u8>, Fault> {
        self.task.as_ref().map_or(Ok(()), SinkTask::check_written)?;
        self.staging.as_mut().map_or(Ok(Vec::new()), StagingTask::save)
    }

    fn commit(&mut self, _: &Context) -> Result<(), Fault> {
        self.staging.iter_mut().for_each(StagingTask::commit);
        Ok(())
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
        match &mut self.task {
            Some(task) if self.inheritance.is_none() => task.take(input, ctx),
            _ => {
                self.take_stateful(input.take(), ctx);
                Ok(())
            }
        }
    }
}
