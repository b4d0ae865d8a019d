//! Restores an attempt's tasks, and takes its checkpoints.
//!
//! Every worker uploads what its tasks save. Worker 0 also begins each checkpoint, and commits it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use storm_core::End;
use storm_core::engine::{Nanos, Restore, nanos};
use tokio::task::JoinSet;

use crate::RunError;
use crate::checkpoint::{Repository, SavepointName};
use crate::metrics::RestoreCause;
use crate::runtime::events::Event;
use crate::runtime::net::board::{Entries, Entry, Lead, Saved, SavepointRequest};
use crate::runtime::task::attempt::Attempt;

/// A longer wait is taken in parts, so that deadlines cannot overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);
/// A backlog that takes longer may be one that never ends.
const LONG_BACKLOG: Duration = Duration::from_secs(30);

/// The checkpoints of one attempt.
#[derive(Clone)]
pub struct Checkpointer {
    attempt: Arc<Attempt>,
    repository: Option<Repository>,
    generation: u64,
    /// Whether what `finish` makes of the state so far has been committed.
    is_finished: bool,
    barrier: u64,
}

impl Checkpointer {
    /// Finds the latest checkpoint, and leaves each task's part of it for the task to take.
    pub async fn restore(
        attempt: Arc<Attempt>,
        repository: Option<Repository>,
    ) -> Result<Self, RunError> {
        let (layout, tasks) = (&attempt.layout, || attempt.tasks.all_local().map(|task| task.id));
        let (mut restore, mut states, mut is_finished) =
            (Restore { store_id: layout.seed, generation: 1, ..Restore::default() }, None, false);
        if let Some(repository) = &repository {
            let checkpoint = if attempt.processes.own() == 0 {
                let has_returned = attempt.statuses.lost().contains(&0);
                let claimed = repository.claim(!has_returned).await?;
                // Its earlier process had claimed a store, so it has come back to another.
                if claimed.generation == 1 && has_returned {
                    return Err(repository.not_shared());
                }
                attempt.post(|entry| {
                    entry.lead.claim = Some((claimed.store_id, claimed.generation));
                    entry.lead.is_finished = claimed.is_finished;
                });
                claimed
            } else {
                let (store_id, generation) = attempt.board.find(|it| it.lead().claim).await;
                repository.open(store_id, generation).await?
            };
            let heirs = tasks().map(|id| {
                let (index, count) = layout.rank(id);
                (layout.spec(id).name.clone(), index, count)
            });
            let loaded = repository.load(&checkpoint, &heirs.collect::<Vec<_>>()).await?;
            let shared = loaded.into_iter().map(|(name, states)| (name, Arc::<[_]>::from(states)));
            states = Some(shared.collect::<BTreeMap<_, _>>());
            (restore.store_id, restore.generation) = (checkpoint.store_id, checkpoint.generation);
            is_finished = checkpoint.is_finished;
            let cause = attempt.board.read().own().cause.clone();
            if checkpoint.generation > 1 {
                attempt.barriers.note_restore(cause.unwrap_or(RestoreCause::Start));
            }
        } else if layout.checkpoints.as_ref().is_some_and(|policy| policy.savepoint.is_some()) {
            return Err(RunError::nothing_in("memory"));
        }
        let restore_of = |id| {
            let own = states.as_ref().and_then(|states| states.get(&*layout.spec(id).name));
            (id, Restore { states: own.cloned().unwrap_or_default(), ..restore.clone() })
        };
        *attempt.barriers.restores.lock() = tasks().map(restore_of).collect();
        if attempt.barriers.backlogs().is_empty() {
            attempt.post(|entry| entry.has_read_backlog = true);
        }
        Ok(Self { attempt, repository, generation: restore.generation, is_finished, barrier: 0 })
    }

    /// Takes checkpoints until the last is complete, or the set is dropped.
    pub fn spawn(self, running: &mut JoinSet<()>) {
        let (attempt, uploader) = (self.attempt.clone(), self.clone());
        running.spawn(async move { give_up(&uploader.attempt, uploader.upload_all().await) });
        running.spawn(warn_of_long_backlogs(attempt.clone()));
        if attempt.processes.own() == 0 {
            running.spawn(async move {
                if let Err(error) = self.lead().await {
                    give_up(&attempt, error);
                }
            });
        }
    }

    /// Ends only with an error.
    async fn upload_all(&self) -> RunError {
        let Self { attempt, repository, generation, .. } = self;
        let (mut barrier, worker) = (0, attempt.processes.own());
        loop {
            barrier += 1;
            attempt.board.find(|it| (it.lead().begun >= barrier).then_some(())).await;
            let saves = attempt.barriers.collect().await;
            let was_busy = saves.iter().any(|save| save.was_busy);
            let has_progressed = saves.iter().any(|save| save.has_progressed);
            let snapshots = saves.into_iter().map(|save| save.snapshots).collect();
            let upload = match repository {
                Some(it) => match it.upload(*generation, barrier, worker, snapshots).await {
                    Ok(upload) => Some(upload),
                    Err(error) => return error,
                },
                None => None,
            };
            attempt.post(|it| it.saved = Some(Saved { barrier, upload, was_busy, has_progressed }));
        }
    }

    async fn lead(mut self) -> Result<(), RunError> {
        let attempt = self.attempt.clone();
        self.take_periodically().await?;
        // One that finds nothing done since the last proves that every sink has published all it had.
        while self.take().await? {}
        self.keep(self.savepoints_due(true)).await?;
        attempt.post(|entry| entry.lead.may_finish = true);

        let was_killed = |it: &Entries| it.any(|worker| worker.end == Some(End::Killed));
        let find = |it: &Entries| it.all(|worker| worker.end.is_some()).then(|| was_killed(it));
        let was_killed = attempt.board.find(find).await;
        // The next run takes up a killed one, and what `finish` emits must be committed only once.
        if !(self.is_finished || was_killed && attempt.has_store()) {
            self.is_finished = true;
            while self.take().await? {}
        }
        let end = if was_killed { End::Killed } else { End::InputEnded };
        attempt.post(|entry| entry.completion = Some(end));
        Ok(())
    }

    /// Until no tuple is left in flight. The first is at once, so that it has where each source began.
    async fn take_periodically(&mut self) -> Result<(), RunError> {
        let attempt = self.attempt.clone();
        let period = nanos(attempt.layout.checkpoints.as_ref().expect("it is stateful").period);
        let mut components = attempt.layout.graph.components.iter();
        let mut has_backlog = components.any(|spec| spec.options.read_first == Some(true));
        let mut due: Nanos = 0;
        loop {
            attempt.post(|entry| entry.lead.is_backlog_processed = !has_backlog);
            let ends_backlog =
                |it: &Entries| has_backlog && it.all(|worker| worker.has_read_backlog);
            let is_settled = |it: &Entries| it.all(|worker| worker.is_settled);
            let is_wanted = |it: &Entries| {
                is_settled(it)
                    || ends_backlog(it)
                    || it.any(|worker| worker.wanted > self.barrier)
                    || it.savepoints_due(false).next().is_some()
            };
            while attempt.now() < due && !is_wanted(&attempt.board.read()) {
                let wait =
                    Duration::from_nanos(due.saturating_sub(attempt.now())).min(LONGEST_WAIT);
                _ = tokio::time::timeout(
                    wait,
                    attempt.board.find(|it| is_wanted(it).then_some(())),
                )
                .await;
            }
            if is_settled(&attempt.board.read()) {
                return Ok(());
            }
            let (began, ends_backlog) = (attempt.now(), ends_backlog(&attempt.board.read()));
            let savepoints = self.savepoints_due(false);
            self.take().await?;
            self.keep(savepoints).await?;
            has_backlog &= !ends_backlog;
            // However slow checkpoints are, tuples get some time between them.
            due = began.saturating_add(period).max(attempt.now().saturating_add(period / 2));
        }
    }

    fn savepoints_due(&self, is_last: bool) -> Vec<SavepointRequest> {
        self.attempt.board.read().savepoints_due(is_last).cloned().collect()
    }

    /// Makes savepoints of the checkpoint that has just been taken.
    async fn keep(&self, requests: Vec<SavepointRequest>) -> Result<(), RunError> {
        for SavepointRequest { id, name, .. } in requests {
            let was_free = match self.repository.as_ref().zip(SavepointName::new(&name)) {
                Some((repository, name)) => repository.keep(name, id).await?,
                None => false,
            };
            let waiting: Vec<_> = self.attempt.board.read().savepoints().map(|it| it.id).collect();
            self.attempt.post(|entry| {
                entry.savepoint_answers.retain(|(id, _)| waiting.contains(id));
                entry.savepoint_answers.push((id, was_free));
            });
        }
        Ok(())
    }

    /// Takes one checkpoint, and returns whether any task had been busy since the last.
    async fn take(&mut self) -> Result<bool, RunError> {
        self.barrier += 1;
        let (barrier, began) = (self.barrier, self.attempt.now());
        self.attempt.post(|entry| entry.lead.begun = barrier);
        let has_saved =
            |entry: &Entry| entry.saved.as_ref().is_some_and(|it| it.barrier == barrier);
        let all_saved = |it: &Entries| {
            let saved = it.all(has_saved).then(|| it.each().flatten());
            saved.map(|entries| entries.filter_map(|entry| entry.saved.clone()).collect())
        };
        let saved: Vec<Saved> = self.attempt.board.find(all_saved).await;
        let was_busy = saved.iter().any(|worker| worker.was_busy);
        self.is_finished &= !saved.iter().any(|worker| worker.has_progressed);
        if let Some(repository) = &self.repository {
            let uploads = saved.into_iter().filter_map(|worker| worker.upload).collect();
            repository.commit(uploads, self.is_finished).await?;
        }
        let (is_finished, took) = (self.is_finished, self.attempt.now() - began);
        self.attempt.post(|it| it.lead = Lead { completed: barrier, took, is_finished, ..it.lead });
        Ok(was_busy)
    }
}

async fn warn_of_long_backlogs(attempt: Arc<Attempt>) {
    tokio::time::sleep(LONG_BACKLOG).await;
    for task in attempt.barriers.backlogs() {
        tracing::warn!(
            component = &*attempt.layout.spec(task).name,
            %task,
            "it is read first, and the other spouts are still waiting for its backlog after \
             {LONG_BACKLOG:?}. If its input has no end, call `ctx.end_backlog()`, or use \
             `Reliable::channel` in place of an iterator or a stream"
        );
    }
}

/// Ends the run, unless another attempt may do better.
pub fn give_up(attempt: &Attempt, error: RunError) {
    match error {
        RunError::Superseded { .. } => attempt.roll_back(RestoreCause::Superseded),
        error => attempt.events.send(Event::Abort(error)),
    }
}
