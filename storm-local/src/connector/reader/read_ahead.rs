//! The thread of a reader that blocks, and the bounded queue between it and the task.
//!
//! A task that blocked could neither send the tuples before it nor hear of their fate. And a task is
//! not called under backpressure, while a source still needs its commits and signs of life.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use storm_core::{Context, Fault, catch_panic};

use super::driver::{Driver, miss_commit};
use super::options::Options;
use super::partition::Partition;
use super::traits::{Polled, Reader, Records, Restart};

const IDLE_PERIOD: Duration = Duration::from_millis(100);
/// How long the end of a run waits for a read that may be blocked for good, as on a terminal.
pub const LAST_READ_WAIT: Duration = Duration::from_millis(500);

/// The task's end.
pub struct ReadAhead<B: Records> {
    pipe: Arc<Pipe<B>>,
    /// How long the last commit may take, if there is one.
    close_timeout: Option<Duration>,
}

struct Pipe<B: Records> {
    state: Mutex<State<B>>,
    /// Wakes the thread.
    ordered: Condvar,
    /// Wakes a task that waits for the thread to end.
    closed: Condvar,
    task: Waker,
    options: Options,
}

struct State<B: Records> {
    batches: VecDeque<(Partition<B::Position>, B)>,
    records: usize,
    bytes: usize,
    /// It reached a bound, and has not fallen to half of both since. So the thread is seldom woken.
    is_full: bool,
    /// What follows the batches: the end of the source, or an error.
    end: Option<Result<(), Fault>>,
    is_active: bool,
    is_reading: bool,
    is_task_waiting: bool,
    is_closing: bool,
    /// How the reader closed.
    outcome: Option<Result<(), Fault>>,
}

impl<B: Records> State<B> {
    fn wants_records(&self) -> bool {
        self.is_active && !self.is_full && self.end.is_none() && !self.is_closing
    }
}

/// An empty batch takes room too.
fn weigh(records: &impl Records) -> (usize, usize) {
    (records.count().max(1), records.bytes())
}

impl<B: Records> ReadAhead<B> {
    pub fn start<R: Reader<Records = B>>(
        driver: Driver<R>,
        options: Options,
    ) -> Result<Self, Fault> {
        let state = Mutex::new(State {
            batches: VecDeque::new(),
            records: 0,
            bytes: 0,
            is_full: false,
            end: None,
            is_active: false,
            is_reading: false,
            is_task_waiting: false,
            is_closing: false,
            outcome: None,
        });
        let (ordered, closed, ctx) = (Condvar::new(), Condvar::new(), &driver.ctx);
        let pipe = Arc::new(Pipe { state, ordered, closed, task: ctx.waker(), options });
        let close_timeout =
            (driver.restart == Restart::FromCommit).then_some(options.close_timeout);
        let span = tracing::info_span!("reader", spout = ctx.component(), task = %ctx.task_id());
        let theirs = pipe.clone();
        let thread = thread::Builder::new().name("storm-reader".into());
        thread.spawn(move || span.in_scope(|| theirs.serve(driver)))?;
        Ok(Self { pipe, close_timeout })
    }

    /// Once it is deactivated, it ends with what had been read by then.
    pub fn poll(&self) -> Result<Polled<B>, Fault> {
        let (mut state, options) = (self.pipe.state.lock(), &self.pipe.options);
        if let Some((partition, records)) = state.batches.pop_front() {
            let (count, bytes) = weigh(&records);
            (state.records, state.bytes) = (state.records - count, state.bytes - bytes);
            if state.is_full
                && state.records <= options.records_ahead / 2
                && state.bytes <= options.bytes_ahead / 2
            {
                state.is_full = false;
                self.pipe.ordered.notify_one();
            }
            return Ok(Polled::Records(partition, records));
        }
        match &state.end {
            Some(end) => end.clone().map(|()| Polled::End),
            None if !state.is_active && !state.is_reading => Ok(Polled::End),
            None => {
                state.is_task_waiting = true;
                Ok(Polled::Wait(Duration::MAX))
            }
        }
    }

    pub fn set_active(&self, is_active: bool) {
        self.pipe.state.lock().is_active = is_active;
        self.pipe.ordered.notify_one();
    }

    /// Has the thread make its last commit and close the reader.
    pub fn stop(&self) {
        self.pipe.state.lock().is_closing = true;
        self.pipe.ordered.notify_one();
    }

    /// Waits for the outcome of [`stop`](Self::stop).
    pub fn close(self, ctx: &Context) -> Result<(), Fault> {
        let mut state = self.pipe.state.lock();
        let patience = self.close_timeout.unwrap_or(LAST_READ_WAIT);
        self.pipe.closed.wait_while_for(&mut state, |state| state.outcome.is_none(), patience);
        match (state.outcome.take(), self.close_timeout) {
            (Some(outcome), _) => outcome,
            (None, None) => Ok(()),
            (None, Some(time)) => {
                let why = format_args!("its source did not answer its last commit in {time:?}");
                miss_commit(why, self.pipe.options.is_checkpointed, ctx)
            }
        }
    }
}

impl<B: Records> Drop for ReadAhead<B> {
    fn drop(&mut self) {
        self.stop();
    }
}

impl<B: Records> Pipe<B> {
    fn serve<R: Reader<Records = B>>(&self, mut driver: Driver<R>) {
        // The driver catches the reader's panics. This is for those of its `Records`.
        let reading = catch_panic(|| {
            self.read_until_closing(&mut driver);
            Ok(())
        });
        if let Err(panic) = reading {
            let mut state = self.state.lock();
            self.put(&mut state, Err(Fault::permanent(panic)));
            self.ordered.wait_while(&mut state, |state| !state.is_closing);
        }
        let outcome = driver.close(self.options.close_timeout / 2);
        self.state.lock().outcome = Some(outcome);
        self.closed.notify_one();
    }

    fn read_until_closing<R: Reader<Records = B>>(&self, driver: &mut Driver<R>) {
        let mut read_at = Some(driver.ctx.now());
        let mut idle_at = driver.ctx.now() + IDLE_PERIOD;
        loop {
            let until_commit = driver.tend();
            let (now, mut state) = (driver.ctx.now(), self.state.lock());
            if let Err(fault) = driver.check() {
                self.put(&mut state, Err(fault));
            }
            let due = if state.wants_records() { read_at } else { Some(idle_at) };
            if state.is_closing {
                return;
            } else if due.is_none_or(|due| due > now) {
                let rest = due.map_or(Duration::MAX, |due| due - now);
                self.ordered.wait_for(&mut state, rest.min(until_commit));
                continue;
            } else if state.wants_records() {
                state.is_reading = true;
                let polled = MutexGuard::unlocked(&mut state, || driver.read());
                state.is_reading = false;
                match &polled {
                    Ok(Polled::Wait(time)) => read_at = driver.ctx.now().checked_add(*time),
                    Ok(Polled::Records(_, records))
                        if state.is_closing && driver.restart == Restart::FromUnread =>
                    {
                        let lost = records.count();
                        tracing::error!(
                            "{lost} records came after the run had ended, and are lost"
                        );
                    }
                    _ => {}
                }
                self.put(&mut state, polled);
            } else {
                MutexGuard::unlocked(&mut state, || driver.idle());
            }
            idle_at = driver.ctx.now() + IDLE_PERIOD;
        }
    }

    fn put(&self, state: &mut State<B>, polled: Result<Polled<B>, Fault>) {
        match polled {
            Ok(Polled::Records(partition, records)) => {
                let (count, bytes) = weigh(&records);
                (state.records, state.bytes) = (state.records + count, state.bytes + bytes);
                state.is_full = state.records >= self.options.records_ahead
                    || state.bytes >= self.options.bytes_ahead;
                state.batches.push_back((partition, records));
            }
            // A kill that is waiting for this read must hear that it has returned.
            Ok(Polled::Wait(_)) if state.is_active => return,
            Ok(Polled::Wait(_)) => {}
            Ok(Polled::End) => state.end = Some(Ok(())),
            Err(fault) => state.end = Some(Err(fault)),
        }
        if std::mem::take(&mut state.is_task_waiting) {
            self.task.wake_by_ref();
        }
    }
}
