//! Makes the calls to a reader: reads through outages, and commits on time. It works the same on a
//! thread and on the task.

use std::fmt::Display;
use std::time::{Duration, Instant};

use storm_core::{Context, Fault, catch_panic};

use super::context::ReaderContext;
use super::options::Options;
use super::partition::Partition;
use super::time::Roster;
use super::traits::{Polled, PositionOf, Reader, Restart};
use storm_core::BackOff;

/// A source that is away is tried again after pauses between these.
const OUTAGE_PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));
/// How long a last commit is tried for, if it is only a copy of a checkpoint's positions.
const PATIENCE_FOR_A_COPY: Duration = Duration::from_millis(200);

/// What comes of a last commit that was not made.
pub fn miss_commit(why: impl Display, is_checkpointed: bool, ctx: &Context) -> Result<(), Fault> {
    if is_checkpointed {
        ctx.report_error(format_args!(
            "{why}; the next run starts from the checkpoint all the same"
        ));
        return Ok(());
    }
    Err(Fault::new(format_args!(
        "{why}; nothing is lost, but the next run repeats what came after the last commit"
    )))
}

struct Committed<P> {
    partition: Partition<P>,
    position: Option<P>,
}

pub struct Driver<R: Reader> {
    reader: R,
    pub restart: Restart,
    pub ctx: ReaderContext,
    /// Those whose positions may yet move.
    partitions: Vec<Committed<PositionOf<R>>>,
    is_checkpointed: bool,
    commit_period: Duration,
    commit_at: Instant,
    back_off: BackOff,
    /// In an outage, when to try again.
    retry_at: Option<Instant>,
    /// The error that ends the run. Nothing more is read after it.
    fault: Option<Fault>,
    /// While it reads the backlog of a stateful topology, how many batches it has given.
    backlog: Option<u64>,
    /// Present if the spout makes watermarks.
    pub roster: Option<Roster<PositionOf<R>>>,
}

impl<R: Reader> Driver<R> {
    pub fn new(reader: R, options: &Options, ctx: ReaderContext) -> Self {
        Self {
            restart: reader.restart(),
            reader,
            partitions: Vec::new(),
            is_checkpointed: options.is_checkpointed,
            commit_period: options.commit_period,
            commit_at: ctx.now() + options.commit_period,
            back_off: BackOff::new(OUTAGE_PAUSES.0, OUTAGE_PAUSES.1, &ctx),
            retry_at: None,
            fault: None,
            backlog: ctx.is_stateful().then_some(0),
            roster: Roster::new(&ctx),
            ctx,
        }
    }

    /// An error is permanent.
    pub fn read(&mut self) -> Result<Polled<R::Records>, Fault> {
        self.roster.iter_mut().for_each(Roster::begin_read);
        let polled = match self.call(R::read) {
            Ok(mut polled) => {
                self.follow_backlog(&polled);
                self.follow_partitions(&mut polled);
                polled
            }
            Err(pause) => {
                self.roster.iter_mut().for_each(Roster::interrupt);
                Polled::Wait(pause)
            }
        };
        if let Polled::Records(partition, _) = &polled
            && self.restart == Restart::FromCommit
            && partition.start_tracking()
        {
            self.partitions.push(Committed { partition: partition.clone(), position: None });
        }
        self.check().map(|()| polled)
    }

    pub fn drain(&mut self) -> Result<Polled<R::Records>, Fault> {
        let polled = catch_panic(|| self.reader.drain(&self.ctx)).map_err(Fault::permanent)?;
        self.roster.iter_mut().for_each(|roster| roster.end_drain(&polled));
        Ok(polled)
    }

    pub fn idle(&mut self) {
        self.roster.iter_mut().for_each(Roster::rest);
        _ = self.call(R::idle);
    }

    /// Commits and measures lag if it is time to, and returns how long it is until the next time.
    pub fn tend(&mut self) -> Duration {
        let now = self.ctx.now();
        if now >= self.commit_at && self.fault.is_none() {
            self.commit_at = now + self.commit_period;
            for outcome in [self.commit(), self.measure_lag()] {
                outcome.unwrap_or_else(|fault| self.note(fault));
            }
        }
        if self.fault.is_some() { Duration::MAX } else { self.commit_at - now }
    }

    pub fn check(&self) -> Result<(), Fault> {
        self.fault.as_ref().map_or(Ok(()), |fault| Err(Fault::permanent(fault)))
    }

    /// Makes the last commit, trying for so long through an outage, and closes the reader.
    pub fn close(mut self, patience: Duration) -> Result<(), Fault> {
        let most = if self.is_checkpointed { PATIENCE_FOR_A_COPY } else { patience };
        let deadline = self.ctx.now() + patience.min(most);
        let committed = loop {
            let pause = self.back_off.next_pause();
            match self.commit() {
                Err(fault) if fault.is_transient() && self.ctx.now() + pause < deadline => {
                    std::thread::sleep(pause);
                    self.idle();
                }
                outcome => break outcome,
            }
        };
        let checked = self.check();
        let closed = catch_panic(|| self.reader.close(&self.ctx));
        let committed = committed.or_else(|fault| {
            let why = format_args!("its last commit failed: {fault}");
            miss_commit(why, self.is_checkpointed, &self.ctx)
        });
        checked.and(committed).and(closed)
    }

    /// Makes a call unless the source is away. If that gives nothing, returns how long to wait.
    fn call<T>(
        &mut self,
        method: impl FnOnce(&mut R, &ReaderContext) -> Result<T, Fault>,
    ) -> Result<T, Duration> {
        let rest = self.retry_at.map_or(Duration::ZERO, |time| time - self.ctx.now());
        if !rest.is_zero() || self.fault.is_some() {
            return Err(rest);
        }
        match catch_panic(|| method(&mut self.reader, &self.ctx)) {
            Ok(value) => {
                self.back_off.reset();
                self.retry_at = None;
                Ok(value)
            }
            Err(fault) => {
                self.note(fault);
                let pause = self.back_off.next_pause();
                self.retry_at = Some(self.ctx.now() + pause);
                Err(pause)
            }
        }
    }

    fn follow_backlog(&mut self, polled: &Polled<R::Records>) {
        let Some(batches) = &mut self.backlog else { return };
        let has_records = matches!(polled, Polled::Records(..));
        *batches += u64::from(has_records);
        match catch_panic(|| Ok(self.reader.has_backlog())) {
            Ok(has_backlog) if has_backlog.unwrap_or(has_records) => {}
            Ok(_) => self.backlog.take().into_iter().for_each(|it| self.ctx.set_backlog(it)),
            Err(panic) => self.note(panic),
        }
    }

    fn follow_partitions(&mut self, polled: &mut Polled<R::Records>) {
        let followed = catch_panic(|| {
            let assigned = self.reader.assigned();
            if let Some(roster) = &mut self.roster {
                roster.end_read(polled, assigned, |partition| self.reader.has_more(partition));
            }
            Ok(())
        });
        followed.unwrap_or_else(|panic| self.note(panic));
    }

    fn note(&mut self, fault: Fault) {
        if fault.is_transient() {
            self.ctx.report_error(fault);
        } else {
            self.fault.get_or_insert(fault);
        }
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.partitions.retain(|Committed { partition, position: committed }| {
            let is_finished = partition.is_last_handle() && partition.position() == *committed;
            !is_finished && !partition.is_revoked()
        });
        let (places, moved): (Vec<_>, Vec<_>) = (self.partitions.iter().enumerate())
            .filter_map(|(place, Committed { partition, position: committed })| {
                let position = partition.position().filter(|it| Some(it) != committed.as_ref())?;
                Some((place, (partition.clone(), position)))
            })
            .unzip();
        if moved.is_empty() {
            return Ok(());
        }
        catch_panic(|| self.reader.commit(&moved, &self.ctx))?;
        for (place, (_, position)) in places.into_iter().zip(moved) {
            self.partitions[place].position = Some(position);
        }
        self.ctx.counter("commits").add(1);
        Ok(())
    }

    fn measure_lag(&mut self) -> Result<(), Fault> {
        if let Some(lag) = catch_panic(|| Ok(self.reader.lag(&self.ctx)))? {
            self.ctx.gauge("lag").set(lag as f64);
        }
        Ok(())
    }
}
