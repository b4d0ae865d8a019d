//! A task's supply of batches: reads while it is active, drains in a kill, and says when it has ended.

use std::time::{Duration, Instant};

use storm_core::engine::Progress;
use storm_core::{Fault, Next, Timestamp};

use super::context::ReaderContext;
use super::driver::Driver;
use super::feed::Feed;
use super::options::Options;
use super::partition::Partition;
use super::read_ahead::LAST_READ_WAIT;
use super::time::{Roster, Watermarks};
use super::traits::{Polled, Reader, Records, Restart};

/// A call reads on past empty batches, which only move a position, but not for ever.
pub const READS_PER_CALL: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Active,
    /// Deactivated since this time. In a kill it still emits what cannot be read again.
    Draining(Instant),
    /// Deactivated, with nothing of that kind.
    Stopped,
    /// The source has no more.
    Ended,
}

pub enum Supply<B: Records> {
    Batch(Partition<B::Position>, B),
    /// There is none now, and this is when to call the spout again.
    None(Next),
}

pub struct Intake<R: Reader> {
    pub feed: Feed<R>,
    pub state: State,
    pub restart: Restart,
    pub ctx: ReaderContext,
    pub watermarks: Option<Watermarks>,
}

impl<R: Reader> Intake<R> {
    pub fn start(driver: Driver<R>, options: Options) -> Result<Self, Fault> {
        let (restart, ctx) = (driver.restart, driver.ctx.clone());
        let watermarks = driver.roster.as_ref().map(Roster::watermarks);
        let feed = Feed::start(driver, options)?;
        Ok(Self { feed, state: State::Stopped, restart, ctx, watermarks })
    }

    /// The current batch has emitted up to this time.
    pub fn note_time(&mut self, latest: Timestamp) {
        self.watermarks.iter_mut().for_each(|watermarks| watermarks.note(latest));
    }

    /// The current batch has emitted up to `latest`, and has so many records left.
    pub fn progress(&mut self, latest: Timestamp, untaken: usize) -> Option<Progress> {
        self.note_time(latest);
        Some(self.watermarks.as_mut()?.progress(untaken > 0))
    }

    pub fn is_draining(&self) -> bool {
        matches!(self.state, State::Draining(_))
    }

    pub fn set_active(&mut self, is_active: bool) {
        self.state = match (self.state, self.restart) {
            (State::Ended, _) => State::Ended,
            _ if is_active => State::Active,
            (_, Restart::FromUnread) => State::Draining(self.ctx.now()),
            (_, Restart::FromCommit | Restart::FromStart) => State::Stopped,
        };
        self.feed.set_active(is_active);
        // It may be asleep with no end, waiting for what mattered in its last state.
        self.ctx.waker().wake();
    }

    /// It must be active or draining.
    pub fn next_batch(&mut self) -> Result<Supply<R::Records>, Fault> {
        let is_active = self.state == State::Active;
        Ok(match if is_active { self.feed.read()? } else { self.feed.drain()? } {
            Polled::Records(partition, records) => {
                self.watermarks.iter_mut().for_each(|it| it.begin(partition.event_time()));
                Supply::Batch(partition, records)
            }
            Polled::Wait(time) => Supply::None(self.wait(time)),
            Polled::End => {
                self.state = if is_active { State::Ended } else { State::Stopped };
                Supply::None(Next::Ready)
            }
        })
    }

    /// The task has so many records that wait for a replay, and so many that it has yet to emit.
    pub fn close(mut self, failed: usize, untaken: usize) -> Result<(), Fault> {
        self.feed.stop();
        let left = match self.restart {
            Restart::FromCommit => 0,
            Restart::FromStart => failed,
            Restart::FromUnread => failed + untaken + self.count_read_ahead(),
        };
        let closed = self.feed.close(&self.ctx);
        let loss = self.ctx.describe_losses();
        let fault = if loss.is_some() { Fault::data_loss } else { Fault::new };
        let others = [require_none_left(left).err(), closed.err()].into_iter().flatten();
        let all = Vec::from_iter(loss.into_iter().chain(others.map(|fault| fault.to_string())));
        if all.is_empty() { Ok(()) } else { Err(fault(all.join(". Also, "))) }
    }

    fn count_read_ahead(&mut self) -> usize {
        let mut count = 0;
        while let Ok(Polled::Records(_, records)) = self.feed.drain() {
            count += records.count();
        }
        count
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
