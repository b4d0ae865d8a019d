//! The spout loop of a topology that tracks trees: chooses between a replay, a new record and a sleep.

use std::time::Duration;

use storm_core::engine::Progress;
use storm_core::{Context, Failure, Fault, Next, Timestamp};

use super::batches::RecordId;
use super::context::ReaderContext;
use super::driver::Driver;
use super::emitter::Emitter;
use super::intake::{Intake, READS_PER_CALL, State, Supply};
use super::options::Options;
use super::streams::Streams;
use super::traits::{Reader, Restart};
use crate::connector::retries::Action;

pub struct Task<R: Reader> {
    intake: Intake<R>,
    emitter: Emitter<R::Records>,
}

impl<R: Reader> Task<R> {
    pub fn open(settings: &R::Settings, options: Options, ctx: &Context) -> Result<Self, Fault> {
        let ctx = ReaderContext::new(ctx);
        let mut reader = R::open(settings, &ctx)?;
        for (partition, position) in reader.committed()? {
            reader.seek(&partition, position)?;
        }
        let emitter = Emitter::new(&options, &ctx);
        Ok(Self { intake: Intake::start(Driver::new(reader, &options, ctx), options)?, emitter })
    }

    pub fn is_retrying(&self) -> bool {
        self.emitter.retries.waiting() > 0 || self.intake.is_draining()
    }

    pub fn set_active(&mut self, is_active: bool) {
        self.emitter.end_allowance();
        self.emitter.batches.publish();
        self.intake.set_active(is_active);
    }

    #[inline(always)]
    pub fn next_tuple(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        if self.emitter.emit_if_allowed(out)? { Ok(Next::Ready) } else { self.choose(out) }
    }

    #[inline(always)]
    pub fn ack(&mut self, id: RecordId) {
        let (ends_batch, intake) = (self.emitter.ack(id), &mut self.intake);
        // `next_tuple` does these too, but it is called only while the spout is active and has room.
        if ends_batch || (intake.restart == Restart::FromCommit && intake.state != State::Active) {
            self.emitter.batches.publish();
            // An error stays, for `next_tuple` or `close` to return.
            _ = intake.feed.tend();
        }
    }

    pub fn fail(&mut self, id: RecordId, why: &Failure) -> Result<(), Fault> {
        self.emitter.fail(id, why)
    }

    pub fn progress(&mut self) -> Option<Progress> {
        self.intake.progress(self.emitter.latest, self.emitter.batches.untaken())
    }

    pub fn close(mut self) -> Result<(), Fault> {
        self.emitter.batches.publish();
        self.intake.close(self.emitter.retries.waiting(), self.emitter.batches.untaken())
    }

    /// The way of every call that does not simply emit the next record of the current batch.
    #[inline(never)]
    fn choose(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        self.emitter.end_allowance();
        self.emitter.batches.publish();
        let until_chores = self.intake.feed.tend()?;
        let rest = match self.emitter.retries.next(&self.intake.ctx) {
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
        match self.intake.state {
            State::Ended if self.emitter.retries.waiting() == 0 => return Ok(Next::Done),
            State::Ended | State::Stopped => return Ok(Next::Sleep(Duration::MAX)),
            State::Active | State::Draining(_) => {}
        }
        for _ in 0..READS_PER_CALL {
            if self.emitter.batches.untaken() > 0 {
                break;
            }
            self.emitter.batches.leave_current();
            self.intake.note_time(std::mem::replace(&mut self.emitter.latest, Timestamp::MIN));
            match self.intake.next_batch()? {
                Supply::Batch(partition, records) => self.emitter.batches.begin(partition, records),
                Supply::None(next) => return Ok(next),
            }
        }
        self.emitter.emit_and_allow_more(out)?;
        Ok(Next::Ready)
    }
}
