//! One task of a sink: it gathers records into batches, and hands each to its delivery when due.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{self, Waker};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use storm_core::meter::Gauge;
use storm_core::{Context, Fault, Input, Load};
use tokio::time::Sleep;

use super::batch::OwnedBatch;
use super::delivery::Delivery;
use super::runtime::IoRuntime;
use super::writer::{Encoder, Writer};

/// After a kill's deadline, all the bolts have a second to finish.
const LAST_WRITES: Duration = Duration::from_millis(700);
/// tokio's timers may be this late, and a batch is to be written before it is too old.
const TIMER_STEP: Duration = Duration::from_millis(1);

/// A batch is due when it reaches any of these.
#[derive(Clone, Copy)]
pub struct Limits {
    pub size: usize,
    pub bytes: usize,
    pub age: Duration,
}

pub struct SinkTask<W: Writer> {
    encode: Encoder<W>,
    limits: Limits,
    filling: OwnedBatch<W::Record>,
    /// When `filling` is old enough, unless it is empty or never will be.
    due: Option<Instant>,
    /// Batches that are complete. While there is one, the task takes no more from its queue.
    waiting: VecDeque<OwnedBatch<W::Record>>,
    /// The memory of an earlier batch.
    spare: Option<OwnedBatch<W::Record>>,
    delivery: Delivery<W>,
    /// An error that has yet to end the run.
    fatal: Option<Fault>,
    gives_up_at: Option<Instant>,
    /// Says which tuples were left unwritten at that time.
    loss: Option<Fault>,
    timer: Option<(Instant, Pin<Box<Sleep>>)>,
    waker: Waker,
    held: Gauge,
    /// Last, so that it outlives the writer.
    runtime: IoRuntime,
}

impl<W: Writer> SinkTask<W> {
    pub fn open(mut writer: W, limits: Limits, ctx: &Context) -> Result<Self, Fault> {
        let runtime = IoRuntime::of(ctx)?;
        runtime.wait_for(async { writer.open(ctx).await })?;
        Ok(Self {
            encode: Box::new(writer.encoder()),
            limits,
            filling: OwnedBatch::default(),
            due: None,
            waiting: VecDeque::new(),
            spare: None,
            delivery: Delivery::new(writer, ctx),
            fatal: None,
            gives_up_at: None,
            loss: None,
            timer: None,
            waker: ctx.waker(),
            held: ctx.gauge("unwritten"),
            runtime,
        })
    }

    #[inline]
    pub fn take(&mut self, input: Input<'_, W::Input>, ctx: &Context) -> Result<(), Fault> {
        let encode = |tuple| self.filling.push(|bytes| (self.encode)(tuple, bytes));
        self.delivery.verdicts.receipts.hold(input, encode)?;
        self.check_limits(ctx);
        Ok(())
    }

    /// The same for a stateful topology, where a tuple has no tree to ack.
    pub fn take_copy(&mut self, tuple: W::Input, ctx: &Context) {
        match self.filling.push(|bytes| (self.encode)(tuple.clone(), bytes)) {
            Ok(()) => {
                self.delivery.verdicts.copies.push_back(tuple);
                self.check_limits(ctx);
            }
            Err(fault) => ctx.give_up_on(Box::new(tuple), 1, fault.to_string()),
        }
    }

    #[inline]
    fn check_limits(&mut self, ctx: &Context) {
        let Limits { size, bytes, age } = self.limits;
        if self.filling.len() >= size || self.filling.size_in_bytes() >= bytes {
            self.flush(ctx);
        } else if self.filling.len() == 1 {
            self.due = ctx.now().checked_add(age.saturating_sub(TIMER_STEP));
        }
    }

    /// Completes the batch that is filling. Its write begins here if it can, so that the time of
    /// one that blocks counts as the time of its tuples.
    #[inline(never)]
    pub fn flush(&mut self, ctx: &Context) {
        self.complete_batch();
        if self.delivery.is_idle() {
            self.write(ctx);
        }
    }

    pub fn poll(&mut self, must_end: bool, ctx: &Context) -> Result<Load, Fault> {
        if must_end {
            self.gives_up_at.get_or_insert_with(|| ctx.now() + LAST_WRITES);
        }
        // A batch that is old enough goes on filling until it can be written.
        if !self.is_busy() && self.due.is_some_and(|due| ctx.now() >= due) {
            self.complete_batch();
        }
        // The cleanup that follows an error is no time to begin a write.
        if self.is_busy() && !must_end {
            self.write(ctx);
        }
        self.fatal.take().map_or(Ok(()), Err)?;
        if self.is_busy() && self.gives_up_at.is_some_and(|time| ctx.now() >= time) {
            self.give_up(ctx);
        }
        self.held.set(self.delivery.verdicts.awaited() as f64);
        if let Some(time) = if self.is_busy() { self.gives_up_at } else { self.due } {
            self.wake_at(time, ctx);
        }
        Ok(if !self.waiting.is_empty() && self.gives_up_at.is_none() {
            Load::Full
        } else if self.is_busy() {
            Load::Busy
        } else {
            Load::Idle
        })
    }

    /// No checkpoint may pass over tuples that were never written.
    pub fn check_written(&self) -> Result<(), Fault> {
        self.loss.clone().map_or(Ok(()), Err)
    }

    /// With `fails_on_loss`, no spout or checkpoint will make up for tuples left unwritten.
    pub fn close(mut self, fails_on_loss: bool, ctx: &Context) -> Result<(), Fault> {
        if self.delivery.verdicts.awaited() > 0 {
            self.give_up(ctx);
        }
        let _entered = self.runtime.enter();
        self.delivery.close()?;
        self.loss.filter(|_| fails_on_loss).map_or(Ok(()), Err)
    }

    fn is_busy(&self) -> bool {
        !self.delivery.is_idle() || !self.waiting.is_empty()
    }

    fn complete_batch(&mut self) {
        if self.filling.len() > 0 {
            let empty = self.spare.take().unwrap_or_default();
            self.waiting.push_back(std::mem::replace(&mut self.filling, empty));
            self.due = None;
        }
    }

    /// Ends at most one write, so that steering and timeouts see the task between any two.
    fn write(&mut self, ctx: &Context) {
        if self.delivery.is_idle() {
            let Some(mut batch) = self.waiting.pop_front() else { return };
            self.delivery.load(&mut batch);
            self.spare = Some(batch);
        }
        let _entered = self.runtime.enter();
        let outcome = self.delivery.poll(&mut task::Context::from_waker(&self.waker), ctx);
        self.fatal = self.fatal.take().or(outcome.err());
        if self.delivery.can_write() && self.is_busy() {
            self.waker.wake_by_ref();
        }
    }

    fn give_up(&mut self, ctx: &Context) {
        self.complete_batch();
        self.waiting.clear();
        let _entered = self.runtime.enter();
        self.loss = Some(self.delivery.give_up(ctx));
    }

    /// A timer that is already set for sooner is left to run, so that a batch costs no timer.
    fn wake_at(&mut self, time: Instant, ctx: &Context) {
        let _entered = self.runtime.enter();
        let cx = &mut task::Context::from_waker(&self.waker);
        if let Some((set_for, timer)) = &mut self.timer
            && *set_for <= time
            && timer.poll_unpin(cx).is_pending()
        {
            return;
        }
        let mut timer = Box::pin(tokio::time::sleep(time.saturating_duration_since(ctx.now())));
        if timer.poll_unpin(cx).is_ready() {
            self.waker.wake_by_ref();
        }
        self.timer = Some((time, timer));
    }
}
