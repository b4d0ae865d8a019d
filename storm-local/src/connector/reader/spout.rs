use std::time::Duration;

use storm_core::engine::LONGEST_PAUSE;
use storm_core::engine::{Inheritance, Participant, Progress};
use storm_core::topology::Recovery;
use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, RetryPolicy, Spout};

use super::batches::RecordId;
use super::options::Options;
use super::stateful::StatefulTask;
use super::streams::Streams;
use super::task::Task;
use super::traits::Reader;

/// The spout of a [`Reader`]. Each task opens one, and emits its records at least once.
///
/// A failed tuple is decoded and emitted again after a growing pause. A record whose tries are used
/// up, or that does not decode, goes to the stream `dead_letters` as a
/// [`DeadLetter`](crate::DeadLetter). If that stream is not wired, the run ends with the cause. Each
/// partition is committed up to its first record that is not settled.
///
/// In a stateful topology nothing is replayed. Each checkpoint saves the positions, and they are
/// committed once it is complete. A reader that [rewinds](Reader::recovery) goes back to them.
///
/// Its counters are `skipped`, `commits` and `losses`, and its gauge is `lag`. Each appears when it
/// is first set. To give the spout a name and methods of its own, see
/// [`forward_to_spout!`](crate::forward_to_spout).
#[must_use]
pub struct ReaderSpout<R: Reader> {
    settings: R::Settings,
    options: Options,
    stage: Stage<R>,
}

#[expect(clippy::large_enum_variant, reason = "a box would cost each record a load")]
enum Stage<R: Reader> {
    Closed,
    /// In a stateful topology, from `restore` to `open`.
    Restored(Inheritance),
    Tracking(Task<R>),
    Stateful(StatefulTask<R>),
}

impl<R: Reader> ReaderSpout<R> {
    /// A spout whose tasks open their readers from `settings`.
    pub fn new(settings: R::Settings) -> Self {
        Self { settings, options: Options::default(), stage: Stage::Closed }
    }

    /// The reader's settings, for a connector's own options to change.
    pub fn settings_mut(&mut self) -> &mut R::Settings {
        &mut self.settings
    }

    /// The reader's settings.
    pub fn settings(&self) -> &R::Settings {
        &self.settings
    }

    /// How often a failed tuple is tried, and how soon.
    pub fn retries(mut self, policy: RetryPolicy) -> Self {
        self.options.policy = policy;
        self
    }

    /// How many times a tuple is tried before it is a dead letter (10).
    pub fn max_tries(mut self, tries: u32) -> Self {
        self.options.policy = self.options.policy.max_tries(tries);
        self
    }

    /// The pause after a tuple's first failure (10 ms), which doubles up to `longest` (10 s).
    pub fn back_off(mut self, first: Duration, longest: Duration) -> Self {
        self.options.policy = self.options.policy.back_off(first, longest);
        self
    }

    /// Never replays, for work that must not be repeated. Any failure of a tuple ends the run.
    pub fn once(mut self) -> Self {
        self.options.replays = false;
        self
    }

    /// How often positions are committed and lag is measured (1 s, and at least 10 ms). A crash
    /// repeats about this much work.
    pub fn commit_every(mut self, period: Duration) -> Self {
        self.options.commit_period = period.clamp(Duration::from_millis(10), LONGEST_PAUSE);
        self
    }

    /// How long the end of a run waits for the last commit and the reader's `close` (10 s). In an
    /// outage, the commit is tried again for half of that.
    pub fn close_timeout(mut self, time: Duration) -> Self {
        self.options.close_timeout = time.min(LONGEST_PAUSE);
        self
    }

    /// The thread stops reading when it is so many records (16,384) or bytes (1 MB) ahead of the
    /// task, and goes on at half of that. It may always be one read ahead.
    pub fn read_ahead(mut self, records: usize, bytes: usize) -> Self {
        (self.options.records_ahead, self.options.bytes_ahead) = (records, bytes);
        self
    }

    fn set_active(&mut self, is_active: bool) {
        match &mut self.stage {
            Stage::Tracking(task) => task.set_active(is_active),
            Stage::Stateful(task) => task.set_active(is_active),
            Stage::Closed | Stage::Restored(_) => unreachable!("it is open"),
        }
    }

    #[inline(always)]
    fn tracking(&mut self) -> &mut Task<R> {
        let Stage::Tracking(task) = &mut self.stage else { unreachable!("it has emitted no ids") };
        task
    }

    fn stateful(&mut self) -> &mut StatefulTask<R> {
        let Stage::Stateful(task) = &mut self.stage else { unreachable!("it is open") };
        task
    }
}

impl<R: Reader> Clone for ReaderSpout<R> {
    fn clone(&self) -> Self {
        Self { settings: self.settings.clone(), options: self.options, stage: Stage::Closed }
    }
}

impl<R: Reader> Spout<RecordId> for ReaderSpout<R> {
    type Outputs = Streams<R::Records>;
    type Mode = Blocking;
    const LIMITS_RETRIES: bool = true;

    fn needs_pool(&self) -> bool {
        R::needs_pool(&self.settings)
    }

    fn is_retrying(&self) -> bool {
        match &self.stage {
            Stage::Tracking(task) => task.is_retrying(),
            Stage::Stateful(task) => task.is_draining(),
            Stage::Closed | Stage::Restored(_) => false,
        }
    }

    fn participant(&mut self) -> Option<&mut dyn Participant> {
        Some(self)
    }

    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        let (settings, options) = (&self.settings, self.options);
        self.stage = match &self.stage {
            Stage::Restored(inheritance) => {
                Stage::Stateful(StatefulTask::open(settings, options, inheritance, ctx)?)
            }
            _ => Stage::Tracking(Task::open(settings, options, ctx)?),
        };
        Ok(())
    }

    fn activate(&mut self, _: &Context) -> Result<(), Fault> {
        self.set_active(true);
        Ok(())
    }

    fn deactivate(&mut self, _: &Context) -> Result<(), Fault> {
        self.set_active(false);
        Ok(())
    }

    #[inline(always)]
    fn ack(&mut self, id: RecordId, _: &mut Self::Outputs, _: &Context) -> Result<(), Fault> {
        self.tracking().ack(id);
        Ok(())
    }

    fn fail(
        &mut self,
        id: RecordId,
        why: Failure,
        _: &mut Self::Outputs,
        _: &Context,
    ) -> Result<(), Fault> {
        self.tracking().fail(id, &why)
    }

    fn close(&mut self, _: &Context) -> Result<(), Fault> {
        match std::mem::replace(&mut self.stage, Stage::Closed) {
            Stage::Tracking(task) => task.close(),
            Stage::Stateful(task) => task.close(),
            Stage::Closed | Stage::Restored(_) => Ok(()),
        }
    }
}

impl<R: Reader> NextTuple<RecordId> for ReaderSpout<R> {
    #[inline(always)]
    fn next_tuple(&mut self, out: &mut Self::Outputs, _: &Context) -> Result<Next, Fault> {
        match &mut self.stage {
            Stage::Tracking(task) => task.next_tuple(out),
            Stage::Stateful(task) => task.next_tuple(out),
            Stage::Closed | Stage::Restored(_) => unreachable!("it is open"),
        }
    }
}

impl<R: Reader> Participant for ReaderSpout<R> {
    fn recovery(&self) -> Recovery {
        R::recovery(&self.settings)
    }

    fn progress(&mut self) -> Option<Progress> {
        match &mut self.stage {
            Stage::Tracking(task) => task.progress(),
            Stage::Stateful(task) => task.progress(),
            Stage::Closed | Stage::Restored(_) => None,
        }
    }

    fn restore(&mut self, inheritance: Inheritance) -> Result<(), Fault> {
        self.stage = Stage::Restored(inheritance);
        Ok(())
    }

    fn rehearse(&mut self, _: &Context) -> Result<Option<String>, Fault> {
        match &self.stage {
            Stage::Restored(inheritance) if R::recovery(&self.settings).rewinds => {
                StatefulTask::<R>::check_saved(inheritance).map(|()| None)
            }
            _ => Ok(None),
        }
    }

    fn save(&mut self, _: &Context) -> Result<Vec<u8>, Fault> {
        self.stateful().save()
    }

    fn commit(&mut self, _: &Context) -> Result<(), Fault> {
        self.stateful().commit();
        Ok(())
    }
}
