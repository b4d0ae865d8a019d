//! The spout loop: chooses between a replay, a new record and a sleep, and says when it has ended.

use std::time::{Duration, Instant};

use storm_core::{Context, Failure, Fault, Next};

use super::batches::RecordId;
use super::context::ReaderContext;
use super::driver::Driver;
use super::emitter::Emitter;
use super::feed::Feed;
use super::options::Options;
use super::read_ahead::LAST_READ_WAIT;
use super::streams::Streams;
use super::traits::{Polled, Reader, Records, Restart};
use crate::connector::retries::Action;

/// A call reads on past empty batches, which only move a position, but not for ever.
const READS_PER_CALL: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Active,
    /// Deactivated since this time. In a kill it still emits what cannot be read again.
    Draining(Instant),
    /// Deactivated, with nothing of that kind.
    Stopped,
    /// The source has no more.
    Ended,
}

pub struct Task<R: Reader> {
    feed: Feed<R>,
    emitter: Emitter<R::Records>,
    state: State,
    restart: Restart,
    ctx: ReaderContext,
}

impl<R: Reader> Task<R> {
    pub fn open(settings: &R::Settings, options: Options, ctx: &Context) -> Result<Self, Fault> {
        let ctx = ReaderContext::new(ctx);
        let driver = Driver::<R>::open(settings, &options, ctx.clone())?;
        Ok(Self {
            restart: driver.restart,
            feed: Feed::start(driver, options)?,
            emitter: Emitter::new(&options, &ctx),
            state: State::Stopped,
            ctx,
        })
    }

    pub fn is_retrying(&self) -> bool {
        self.emitter.retries.waiting() > 0 || matches!(self.state, State::Draining(_))
    }

    pub fn set_active(&mut self, is_active: bool) {
        self.state = match (self.state, self.restart) {
            (State::Ended, _) => State::Ended,
            _ if is_active => State::Active,
            (_, Restart::FromUnread) => State::Draining(self.ctx.now()),
            (_, Restart::FromCommit | Restart::FromStart) => State::Stopped,
        };
        self.emitter.end_allowance();
        self.emitter.batches.publish();
        self.feed.set_active(is_active);
        // It may be asleep with no end, waiting for what mattered in its last state.
        self.ctx.waker().wake();
    }

    #[inline(always)]
    pub fn next_tuple(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        if self.emitter.emit_if_allowed(out)? { Ok(Next::Ready) } else { self.choose(out) }
    }

    #[inline(always)]
    pub fn ack(&mut self, id: RecordId) {
        let ends_batch = self.emitter.ack(id);
        // `next_tuple` does these too, but it is called only while the spout is active and has room.
        if ends_batch || (self.restart == Restart::FromCommit && self.state != State::Active) {
            self.emitter.batches.publish();
            // An error stays, for `next_tuple` or `close` to return.
            _ = self.feed.tend();
        }
    }

    pub fn fail(&mut self, id: RecordId, why: &Failure) -> Result<(), Fault> {
        self.emitter.fail(id, why)
    }

    pub fn close(mut self) -> Result<(), Fault> {
        self.emitter.batches.publish();
        self.feed.stop();
        let left = match self.restart {
            Restart::FromCommit => 0,
            Restart::FromStart => self.emitter.retries.waiting(),
            Restart::FromUnread => self.emitter.retries.waiting() + self.count_read_ahead(),
        };
        let closed = self.feed.close();
        let faults = [self.ctx.check_losses().err(), require_none_left(left).err(), closed.err()];
        let all = faults.into_iter().flatten().reduce(|a, b| Fault::new(format!("{a}. Also, {b}")));
        all.map_or(Ok(()), Err)
    }

    fn count_read_ahead(&mut self) -> usize {
        let mut count = self.emitter.batches.untaken();
        while let Ok(Polled::Records(_, records)) = self.feed.drain() {
            count += records.count();
        }
        count
    }

    /// The way of every call that does not simply emit the next record of the current batch.
    #[inline(never)]
    fn choose(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        self.emitter.end_allowance();
        self.emitter.batches.publish();
        let until_chores = self.feed.tend()?;
        let rest = match self.emitter.retries.next(&self.ctx) {
            Action::Replay(ticket) => {
                return self.emitter.replay(ticket, out).map(|()| Next::Ready);
            }
            Action::Hold(rest) => rest,
            Action::Fresh(rest) => match self.advance(out)? {
                Next::Sleep(time) => time.min(rest),
                next => return Ok(next),
            },
        };
        Ok(Next::Sleep(rest.min(until_chores)))
    }

    /// Emits a new record if there is one, reading another batch if need be.
    fn advance(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        match self.state {
            State::Ended if self.emitter.retries.waiting() == 0 => return Ok(Next::Done),
            State::Ended | State::Stopped => return Ok(Next::Sleep(Duration::MAX)),
            State::Active | State::Draining(_) => {}
        }
        for _ in 0..READS_PER_CALL {
            if self.emitter.batches.untaken() > 0 {
                break;
            }
            self.emitter.batches.leave_current();
            let is_active = self.state == State::Active;
            match if is_active { self.feed.read()? } else { self.feed.drain()? } {
                Polled::Records(partition, records) => {
                    self.emitter.batches.begin(partition, records)
                }
                Polled::Wait(time) => return Ok(self.wait(time)),
                Polled::End => {
                    self.state = if is_active { State::Ended } else { State::Stopped };
                    return Ok(Next::Ready);
                }
            }
        }
        self.emitter.emit_and_allow_more(out)?;
        Ok(Next::Ready)
    }

    fn wait(&mut self, time: Duration) -> Next {
        let State::Draining(since) = self.state else { return Next::Sleep(time) };
        let rest = (since + LAST_READ_WAIT) - self.ctx.now();
        if rest.is_zero() {
            self.state = State::Stopped;
        }
        Next::Sleep(time.min(rest))
    }
}

/// The error of a kill that left so many records which no later run will read.
pub fn require_none_left(left: usize) -> Result<(), Fault> {
    match left {
        0 => Ok(()),
        _ => Err(Fault::new(format_args!(
            "{left} tuples from its source were never processed; allow a longer drain"
        ))),
    }
}
