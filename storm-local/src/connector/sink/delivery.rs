//! Writes one batch after another, and settles their tuples.

use std::ops::Range;
use std::task::{self, Poll};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use storm_core::meter::Counter;
use storm_core::{Context, Fault, catch_panic};

use super::batch::OwnedBatch;
use super::outage::Outage;
use super::parts::Parts;
use super::tries::Tries;
use super::verdicts::Verdicts;
use super::writer::{WriteError, Writer};

pub struct Delivery<W: Writer> {
    state: State<W>,
    /// For the records that it has yet to settle, and then for those of later batches.
    pub verdicts: Verdicts<W::Input>,
    parts: Parts,
    outage: Outage,
    tries: Tries,
    /// Before the next try of a refused record.
    pause: Duration,
    writes: Counter,
}

enum State<W: Writer> {
    Ready(Box<Loaded<W>>),
    Writing(BoxFuture<'static, Written<W>>),
    /// The writer has been dropped, because the run is ending.
    Gone,
}

/// What a write owns while it lasts.
struct Loaded<W: Writer> {
    writer: W,
    records: OwnedBatch<W::Record>,
}

struct Written<W: Writer> {
    loaded: Box<Loaded<W>>,
    range: Range<usize>,
    began: Instant,
    outcome: Result<(), WriteError>,
}

impl<W: Writer> Delivery<W> {
    pub fn new(writer: W, ctx: &Context) -> Self {
        Self {
            state: State::Ready(Box::new(Loaded { writer, records: OwnedBatch::default() })),
            verdicts: Verdicts::new(ctx),
            parts: Parts::new(),
            outage: Outage::new(ctx),
            tries: Tries::new(ctx),
            pause: Duration::ZERO,
            writes: ctx.counter("writes"),
        }
    }

    /// Whether it has no batch.
    pub fn is_idle(&self) -> bool {
        self.parts.next().is_none()
    }

    pub fn can_write(&self) -> bool {
        matches!(self.state, State::Ready(_))
    }

    /// Takes the next batch, and leaves an empty one in its place.
    pub fn load(&mut self, batch: &mut OwnedBatch<W::Record>) {
        self.parts.begin(batch.len());
        if let State::Ready(loaded) = &mut self.state {
            std::mem::swap(&mut loaded.records, batch);
        }
        batch.clear();
    }

    /// Advances the write in flight, or begins the next.
    ///
    /// # Errors
    /// If the run must end.
    pub fn poll(&mut self, cx: &mut task::Context<'_>, ctx: &Context) -> Result<(), Fault> {
        let Some(range) = self.parts.next() else { return Ok(()) };
        let mut write = match std::mem::replace(&mut self.state, State::Gone) {
            State::Ready(loaded) => self.begin_write(loaded, range, ctx),
            State::Writing(write) => write,
            State::Gone => return Ok(()),
        };
        catch_panic(|| match write.poll_unpin(cx) {
            Poll::Ready(written) => self.settle(written, ctx),
            Poll::Pending => {
                self.state = State::Writing(write);
                Ok(())
            }
        })
    }

    /// Fails every tuple that it holds, and says so.
    pub fn give_up(&mut self, ctx: &Context) -> Fault {
        let cause = match self.outage.cause() {
            Some(cause) => cause.to_string(),
            None => "no write had confirmed them".to_owned(),
        };
        let count = self.verdicts.awaited();
        let words =
            format!("the run ended with {count} of this task's tuples not written: {cause}");
        // The outage's own reports may have used up the task's share of the log.
        let (topology, component) = (ctx.topology_name(), ctx.component());
        tracing::error!(topology, component, task = ctx.task_id().number(), "{words}");
        let fault = Fault::transient(words);
        self.verdicts.abandon(fault.clone());
        self.parts.clear();
        self.state = State::Gone;
        fault
    }

    pub fn close(self) -> Result<(), Fault> {
        match self.state {
            State::Ready(mut loaded) => loaded.writer.close(),
            State::Writing(_) | State::Gone => Ok(()),
        }
    }

    fn begin_write(
        &mut self,
        mut loaded: Box<Loaded<W>>,
        range: Range<usize>,
        ctx: &Context,
    ) -> BoxFuture<'static, Written<W>> {
        let pause = self.outage.pause().max(std::mem::take(&mut self.pause));
        let began = ctx.now() + pause;
        Box::pin(async move {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            let write = loaded.writer.write(loaded.records.batch(range.clone()));
            let outcome = write.await;
            Written { loaded, range, began, outcome }
        })
    }

    fn settle(&mut self, written: Written<W>, ctx: &Context) -> Result<(), Fault> {
        let Written { mut loaded, range, began, outcome } = written;
        let (count, took) = (range.len(), ctx.now().saturating_duration_since(began));
        self.writes.add(1);
        let outage = match outcome {
            Ok(()) => {
                self.verdicts.give(count, &Ok(()));
                self.parts.was_written(count, took);
                self.advance(count);
                None
            }
            Err(WriteError::Refused(fault)) if count == 1 && self.tries.is_outage(&fault) => {
                Some(fault)
            }
            Err(WriteError::Refused(fault)) if count == 1 => {
                if let Some(pause) = self.tries.count(&fault) {
                    self.pause = pause;
                } else {
                    self.verdicts.give(1, &Err(self.tries.refusal(fault)));
                    self.advance(1);
                }
                None
            }
            Err(WriteError::Refused(_)) => {
                self.parts.halve(count);
                None
            }
            Err(WriteError::Partial(faults)) => {
                self.settle_each(faults, range, &mut loaded.records)
            }
            Err(WriteError::Outage(cause)) => Some(cause),
            Err(WriteError::TooSlow(cause)) => {
                self.parts.was_too_slow(count, took);
                Some(cause)
            }
            Err(WriteError::Fatal(cause)) => return Err(cause),
        };
        match outage {
            Some(cause) => self.outage.go_on(cause, ctx),
            None => self.outage.end(ctx),
        }
        if self.is_idle() {
            loaded.records.clear();
        }
        self.state = State::Ready(loaded);
        Ok(())
    }

    fn advance(&mut self, records: usize) {
        self.parts.advance(records);
        self.tries.reset();
    }

    /// Returns the outage for which some of the records are still held, if there is one.
    fn settle_each(
        &mut self,
        faults: Vec<(usize, Fault)>,
        range: Range<usize>,
        records: &mut OwnedBatch<W::Record>,
    ) -> Option<Fault> {
        let is_plain = |fault: &Fault| !fault.is_transient() && !fault.is_permanent();
        let plain = faults.iter().find(|(_, fault)| is_plain(fault));
        let pause = plain.and_then(|(_, fault)| self.tries.count(fault));
        self.pause = pause.unwrap_or_default();
        let (mut verdicts, mut outage) = (vec![Some(Ok(())); range.len()], None);
        for (at, fault) in faults {
            let is_held = fault.is_transient() || (is_plain(&fault) && pause.is_some());
            outage = outage.or_else(|| fault.is_transient().then(|| fault.clone()));
            verdicts[at] = (!is_held).then(|| Err(self.tries.refusal(fault)));
        }
        self.verdicts.give_each(verdicts.iter().cloned());
        let decided = verdicts.iter().flatten().count();
        if decided == range.len() {
            self.advance(decided);
            return None;
        }
        let Range { start, end } = range;
        records.retain(|at| at >= end || (at >= start && verdicts[at - start].is_none()));
        self.parts.close_up(decided);
        outage
    }
}
