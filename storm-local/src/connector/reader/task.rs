//! The spout loop: emits a reader's records, and replays them until they are settled.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use storm_core::meter::Counter;
use storm_core::{Context, Failure, Fault, Next, catch_panic};

use super::batches::{Batches, RecordId};
use super::context::ReaderContext;
use super::driver::Driver;
use super::feed::Feed;
use super::options::Options;
use super::read_ahead::LAST_READ_WAIT;
use super::streams::ReaderStreams;
use super::traits::{Polled, Reader, Records, Restart};
use crate::connector::retries::{Action, Retries, Ticket};

pub type Streams<B> = ReaderStreams<<B as Records>::Tuple, <B as Records>::Letter>;

/// While replays are waiting, so many new records are emitted for each look at the clock.
const RECORDS_PER_LOOK: usize = 256;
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
    batches: Batches<R::Records>,
    retries: Retries<RecordId>,
    /// The tickets of replays and dead letters in flight. A first try needs none.
    replayed: HashMap<RecordId, Ticket<RecordId>>,
    /// How many more new records may be emitted without asking `retries`.
    allowance: usize,
    state: State,
    restart: Restart,
    replays: bool,
    skipped: Option<Counter>,
    ctx: ReaderContext,
}

impl<R: Reader> Task<R> {
    pub fn open(settings: &R::Settings, options: Options, ctx: &Context) -> Result<Self, Fault> {
        let ctx = ReaderContext::new(ctx);
        let driver = Driver::<R>::open(settings, &options, ctx.clone())?;
        Ok(Self {
            restart: driver.restart,
            feed: Feed::start(driver, options)?,
            batches: Batches::new(),
            retries: Retries::new(options.policy),
            replayed: HashMap::new(),
            allowance: 0,
            state: State::Stopped,
            replays: options.replays,
            skipped: None,
            ctx,
        })
    }

    pub fn is_retrying(&self) -> bool {
        self.retries.waiting() > 0 || matches!(self.state, State::Draining(_))
    }

    pub fn set_active(&mut self, is_active: bool) {
        self.state = match (self.state, self.restart) {
            (State::Ended, _) => State::Ended,
            _ if is_active => State::Active,
            (_, Restart::FromUnread) => State::Draining(self.ctx.now()),
            (_, Restart::FromCommit | Restart::FromStart) => State::Stopped,
        };
        self.allowance = 0;
        self.batches.publish();
        self.feed.set_active(is_active);
        // It may be asleep with no end, waiting for what mattered in its last state.
        self.ctx.waker().wake();
    }

    #[inline(always)]
    pub fn next_tuple(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        if self.allowance > 0 && self.retries.has_room() {
            self.allowance -= 1;
            if self.emit_new(out)? {
                return Ok(Next::Ready);
            }
        }
        self.choose(out)
    }

    #[inline(always)]
    pub fn ack(&mut self, id: RecordId) {
        self.allowance = 0;
        let batch = &self.batches[id];
        if batch.has_failed(id) {
            self.retire_ticket(id);
        } else {
            self.retries.first_try_landed(batch.bytes_each);
        }
        if self.batches.settle(id, &self.ctx).land() {
            self.batches.come_to_rest(id);
        } else if self.restart != Restart::FromCommit || self.state == State::Active {
            return;
        }
        // `next_tuple` does these too, but it is called only while the spout is active and has room.
        self.batches.publish();
        // An error stays, for `next_tuple` or `close` to return.
        _ = self.feed.tend();
    }

    pub fn fail(&mut self, id: RecordId, why: &Failure) -> Result<(), Fault> {
        self.allowance = 0;
        let bytes = self.batches[id].bytes_each;
        let ticket = self.replayed.remove(&id).unwrap_or_else(|| Ticket::new(id, bytes));
        if self.batches[id].partition.is_revoked() {
            self.leave_to_next_owner(ticket);
            return Ok(());
        } else if !self.replays {
            let record = self.describe(id).unwrap_or_else(|| "a tuple".into());
            return Err(Fault::new(format_args!("{record} was not fully processed: {why}")));
        }
        self.retries.failed(ticket, why, &self.ctx).map_err(|fault| self.locate(id, fault))
    }

    pub fn close(mut self) -> Result<(), Fault> {
        self.batches.publish();
        self.feed.stop();
        let left = match self.restart {
            Restart::FromCommit => 0,
            Restart::FromStart => self.retries.waiting(),
            Restart::FromUnread => self.retries.waiting() + self.count_read_ahead(),
        };
        let closed = self.feed.close();
        let faults = [self.ctx.check_losses().err(), require_none_left(left).err(), closed.err()];
        let all = faults.into_iter().flatten().reduce(|a, b| Fault::new(format!("{a}. Also, {b}")));
        all.map_or(Ok(()), Err)
    }

    fn count_read_ahead(&mut self) -> usize {
        let mut count = self.batches.untaken();
        while let Ok(Polled::Records(_, records)) = self.feed.drain() {
            count += records.count();
        }
        count
    }

    /// The way of every call that does not simply emit the next record of the current batch.
    #[inline(never)]
    fn choose(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        self.allowance = 0;
        self.batches.publish();
        let until_chores = self.feed.tend()?;
        let rest = match self.retries.next(&self.ctx) {
            Action::Replay(ticket) => return self.replay(ticket, out).map(|()| Next::Ready),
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
            State::Ended if self.retries.waiting() == 0 => return Ok(Next::Done),
            State::Ended | State::Stopped => return Ok(Next::Sleep(Duration::MAX)),
            State::Active | State::Draining(_) => {}
        }
        for _ in 0..READS_PER_CALL {
            if self.batches.untaken() > 0 {
                break;
            }
            self.batches.leave_current();
            let is_active = self.state == State::Active;
            match if is_active { self.feed.read()? } else { self.feed.drain()? } {
                Polled::Records(partition, records) => self.batches.begin(partition, records),
                Polled::Wait(time) => return Ok(self.wait(time)),
                Polled::End => {
                    self.state = if is_active { State::Ended } else { State::Stopped };
                    return Ok(Next::Ready);
                }
            }
        }
        self.allowance = match self.retries.is_calm() {
            true => usize::MAX,
            // A simulation's clock may leap between two calls.
            false if self.ctx.is_simulated() => 0,
            false => RECORDS_PER_LOOK,
        };
        if !self.emit_new(out)? {
            self.batches.leave_current();
        }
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

    /// Returns whether the current batch had a record to give.
    #[inline(always)]
    fn emit_new(&mut self, out: &mut Streams<R::Records>) -> Result<bool, Fault> {
        let Some((id, batch)) = self.batches.take() else { return Ok(false) };
        match catch_panic(|| batch.records.decode(id.index())) {
            Ok(Some(tuple)) => {
                batch.launch();
                self.retries.first_try_sent(batch.bytes_each);
                out.out.emit_with_id(tuple, id);
            }
            Ok(None) => self.skip(id),
            Err(fault) => {
                batch.launch();
                self.reject(id, fault)?;
            }
        }
        Ok(true)
    }

    fn replay(
        &mut self,
        ticket: Ticket<RecordId>,
        out: &mut Streams<R::Records>,
    ) -> Result<(), Fault> {
        let id = ticket.id;
        let batch = &mut self.batches[id];
        if batch.partition.is_revoked() {
            self.leave_to_next_owner(ticket);
            return Ok(());
        }
        let letter = catch_panic(|| Ok(ticket.letter(|| batch.records.letter(id.index()))));
        batch.mark_failed(id);
        self.replayed.insert(id, ticket);
        if let Some(letter) = letter.map_err(Fault::permanent)? {
            out.dead_letters.emit_with_id(letter, id);
            return Ok(());
        }
        // A decoder may change its mind, as one that looks something up does.
        match catch_panic(|| batch.records.decode(id.index())) {
            Ok(Some(tuple)) => out.out.emit_with_id(tuple, id),
            Ok(None) => {
                self.retire_ticket(id);
                self.skip(id);
                self.land(id);
            }
            Err(fault) => {
                self.retire_ticket(id);
                self.reject(id, fault)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn retire_ticket(&mut self, id: RecordId) {
        self.retries.acked(self.replayed.remove(&id).expect("a replay has a ticket"));
    }

    /// The record stays unsettled, so that the partition's position stops before it.
    fn leave_to_next_owner(&mut self, ticket: Ticket<RecordId>) {
        let id = self.retries.acked(ticket);
        self.land(id);
    }

    fn land(&mut self, id: RecordId) {
        if self.batches[id].land() {
            self.batches.come_to_rest(id);
        }
    }

    #[inline(never)]
    fn skip(&mut self, id: RecordId) {
        self.skipped.get_or_insert_with(|| self.ctx.counter("skipped")).add(1);
        self.batches.settle(id, &self.ctx);
    }

    #[cold]
    fn reject(&mut self, id: RecordId, fault: Fault) -> Result<(), Fault> {
        self.allowance = 0;
        let cause = if fault.is_panic() { self.locate(id, fault) } else { fault };
        let ticket = Ticket::new(id, self.batches[id].bytes_each);
        self.retries.reject(ticket, cause, &self.ctx)
    }

    fn describe(&self, id: RecordId) -> Option<String> {
        self.batches[id].records.describe(id.index())
    }

    fn locate(&self, id: RecordId, fault: Fault) -> Fault {
        match self.describe(id) {
            Some(record) => Fault::new(format_args!("at {record}, {fault}")),
            None => fault,
        }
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
