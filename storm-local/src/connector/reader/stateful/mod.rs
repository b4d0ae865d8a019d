//! The spout loop of a stateful topology.
//!
//! Nothing fails back to the spout here, so a record needs no id and no copy. All that counts is the
//! position after the last record that was emitted, which each checkpoint saves.
//!
//! ```text
//! read ahead ──▶ emitted ── save ──▶ in a checkpoint ── commit ──▶ settled: Reader::commit
//! ```

mod cursor;
mod positions;
mod unsettled;

use std::collections::HashMap;
use std::time::Duration;

use cursor::Cursor;
use positions::Positions;
use storm_core::engine::{Inheritance, Progress};
use storm_core::{Context, Fault, Next, RetryPolicy, Timestamp};
use unsettled::Unsettled;

use super::context::ReaderContext;
use super::driver::Driver;
use super::intake::{Intake, READS_PER_CALL, State, Supply};
use super::options::Options;
use super::partition::Partition;
use super::streams::Streams;
use super::traits::{PositionOf, Reader, Records, Restart};

type Moved<R> = (Partition<PositionOf<R>>, PositionOf<R>);

pub struct StatefulTask<R: Reader> {
    intake: Intake<R>,
    has_been_active: bool,
    /// The batch that is being emitted.
    cursor: Option<Cursor<R::Records>>,
    /// How many batches it has begun, until the backlog has ended.
    begun: Option<u64>,
    /// The partitions that have moved since the last save, by name.
    moved: HashMap<String, Moved<R>>,
    /// Those that had moved before it, until its checkpoint is complete.
    saved: Vec<Moved<R>>,
    /// What checkpoints keep, if the reader rewinds and there is a store.
    positions: Option<Positions<R::Records>>,
    /// Present if the source may need to be told of each record.
    unsettled: Option<Unsettled<R::Records>>,
}

impl<R: Reader> StatefulTask<R> {
    pub fn open(
        settings: &R::Settings,
        mut options: Options,
        inheritance: &Inheritance,
        ctx: &Context,
    ) -> Result<Self, Fault> {
        check_options(&options, ctx)?;
        let (ctx, recovery) = (ReaderContext::new(ctx), R::recovery(settings));
        let mut reader = R::open(settings, &ctx)?;
        let restart = reader.restart();
        if restart == Restart::FromCommit && !inheritance.is_durable && !recovery.remembers_place {
            return Err(Fault::new(
                "its source remembers its place, so the next run would go on from there with empty \
                 state; name a store with `Config::checkpoints`",
            ));
        }

        options.is_checkpointed = recovery.rewinds && inheritance.is_durable;
        let mut positions = options.is_checkpointed.then(|| Positions::new(inheritance.generation));
        let mut times = Vec::new();
        if let Some(positions) = &mut positions {
            for (partition, entry) in positions.inherit(&inheritance.saved, &ctx)? {
                reader.seek(&partition, entry.position)?;
                times.extend(entry.latest.map(|latest| (partition, latest)));
            }
        }
        for (partition, position) in reader.committed()? {
            if positions.as_mut().map_or(Ok(true), |it| it.pin(&partition, &position))? {
                reader.seek(&partition, position)?;
            }
        }

        let is_told = !recovery.rewinds && restart != Restart::FromStart;
        let mut intake = Intake::start(Driver::new(reader, &options, ctx), options)?;
        if let Some(watermarks) = &mut intake.watermarks {
            times.iter().for_each(|(partition, latest)| watermarks.inherit(partition, *latest));
        }
        Ok(Self {
            intake,
            has_been_active: false,
            cursor: None,
            begun: Some(0),
            moved: HashMap::new(),
            saved: Vec::new(),
            positions,
            unsettled: is_told.then(Unsettled::new),
        })
    }

    /// Fails if `open` would, for what was saved.
    pub fn check_saved(inheritance: &Inheritance) -> Result<(), Fault> {
        positions::decode_all::<PositionOf<R>>(&inheritance.saved).map(drop)
    }

    pub fn is_draining(&self) -> bool {
        self.intake.is_draining()
    }

    pub fn set_active(&mut self, is_active: bool) {
        self.has_been_active |= is_active;
        self.intake.set_active(is_active);
    }

    #[inline(always)]
    pub fn next_tuple(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        match &mut self.cursor {
            Some(cursor) if cursor.untaken() > 0 && self.intake.state != State::Stopped => {
                cursor.emit(out, &self.intake.ctx).map(|()| Next::Ready)
            }
            _ => self.advance(out),
        }
    }

    pub fn progress(&mut self) -> Option<Progress> {
        let cursor = self.cursor.as_ref();
        let (latest, untaken) = cursor.map_or((Timestamp::MIN, 0), |it| (it.latest, it.untaken()));
        self.intake.progress(latest, untaken)
    }

    pub fn save(&mut self) -> Result<Vec<u8>, Fault> {
        self.note_position();
        if let Some(unsettled) = &mut self.unsettled {
            unsettled.save(self.cursor.as_mut());
        }
        for (name, (partition, position)) in self.moved.drain() {
            if let Some(positions) = &mut self.positions {
                positions.advance(name, &position, partition.event_time().emitted())?;
            }
            self.saved.push((partition, position));
        }
        // A task that has stopped is about to end its run with them.
        let losses = self.intake.ctx.losses().filter(|_| !self.is_ending());
        self.positions.as_ref().map_or(Ok(Vec::new()), |positions| positions.encode(losses))
    }

    /// The reader's next commit stores these positions, on its own thread if it has one.
    pub fn commit(&mut self) {
        self.saved.drain(..).for_each(|(partition, position)| partition.settle_up_to(position));
        if let Some(unsettled) = &mut self.unsettled {
            unsettled.settle(self.cursor.as_mut(), &self.intake.ctx);
        }
    }

    pub fn close(self) -> Result<(), Fault> {
        self.intake.close(0, self.cursor.as_ref().map_or(0, Cursor::untaken))
    }

    fn is_ending(&self) -> bool {
        self.has_been_active && self.intake.state != State::Active
    }

    /// The way of every call that does not simply emit the next record of the current batch.
    #[inline(never)]
    fn advance(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        let until_chores = self.intake.feed.tend()?;
        Ok(match self.begin_batch(out)? {
            Next::Sleep(time) => Next::Sleep(time.min(until_chores)),
            next => next,
        })
    }

    fn begin_batch(&mut self, out: &mut Streams<R::Records>) -> Result<Next, Fault> {
        match self.intake.state {
            State::Ended => return Ok(Next::Done),
            State::Stopped => return Ok(Next::Sleep(Duration::MAX)),
            State::Active | State::Draining(_) => {}
        }
        for _ in 0..READS_PER_CALL {
            self.leave_batch();
            let is_full = self.unsettled.as_ref().is_some_and(Unsettled::is_full);
            if is_full && self.intake.state == State::Active {
                return Ok(Next::Sleep(Duration::MAX));
            }
            let (partition, records) = match self.intake.next_batch()? {
                Supply::Batch(partition, records) => (partition, records),
                Supply::None(next) => return Ok(next),
            };
            self.begun = self.begun.map(|begun| begun + 1);
            if partition.is_revoked() {
                continue;
            }
            let cursor = self.cursor.insert(Cursor::new(partition, records));
            if cursor.untaken() > 0 {
                cursor.emit(out, &self.intake.ctx)?;
                break;
            }
        }
        Ok(Next::Ready)
    }

    /// All that it has begun is emitted.
    fn leave_batch(&mut self) {
        self.note_position();
        let ctx = &self.intake.ctx;
        if let (Some(cursor), Some(unsettled)) = (self.cursor.take(), &mut self.unsettled)
            && cursor.records.needs_settling()
        {
            unsettled.keep(cursor, ctx);
        }
        if self.begun.take_if(|begun| ctx.backlog().is_some_and(|all| *begun >= all)).is_some() {
            ctx.end_backlog();
        }
    }

    fn note_position(&mut self) {
        let Some(Cursor { partition, records, taken, latest, .. }) = &self.cursor else { return };
        self.intake.note_time(*latest);
        let moved = (partition.clone(), records.position(*taken));
        match self.moved.get_mut(partition.name()) {
            Some(earlier) => *earlier = moved,
            None => _ = self.moved.insert(partition.name().to_owned(), moved),
        }
    }
}

fn check_options(options: &Options, ctx: &Context) -> Result<(), Fault> {
    const REMEDY: &str = "in a stateful topology each bolt tries its own failed calls again, as its \
                          option `retries` says";
    if !options.replays {
        return Err(Fault::new(format_args!("remove `once`: {REMEDY}")));
    } else if options.policy != RetryPolicy::default() && ctx.task_index() == 0 {
        tracing::warn!(spout = ctx.component(), "its tries and pauses are not used: {REMEDY}");
    }
    Ok(())
}
