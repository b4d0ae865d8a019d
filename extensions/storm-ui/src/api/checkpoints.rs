//! Checkpoints, the size of state, and event time.

use storm_api::{Checkpoints, EventTime, LastCheckpoint, PendingCheckpoint, Restore, Standing};
use storm_core::Timestamp;
use storm_local::metrics::{StateSize, TaskMetrics};

use crate::snapshot::Snapshot;
use crate::words::{millis, real_watermark};

/// `None` unless the topology is stateful.
pub fn summary(now: &Snapshot) -> Option<Checkpoints> {
    let (metrics, tasks) = (&now.metrics, || now.tasks().map(|(_, task)| task));
    let last = metrics.last_checkpoint.map(|last| LastCheckpoint {
        time: now.moment(last.at).as_secs(),
        age_seconds: now.age(last.at).as_secs_f64(),
        duration_ms: millis(last.took),
    });
    let pending = metrics.pending_checkpoint.map(|pending| {
        let (waits_for, task) = now.holdup().unzip();
        let component = task.flatten().map(|(component, _)| component.name.clone());
        PendingCheckpoint { age_seconds: pending.age.as_secs_f64(), waits_for, component }
    });
    let restores = metrics.restores.iter().rev();
    let restores = restores
        .map(|it| Restore { time: now.moment(it.at).as_secs(), cause: it.cause.to_string() });
    Some(Checkpoints {
        completed: metrics.checkpoints?,
        last,
        pending,
        stored_bytes: state_bytes(tasks()),
        written_bytes: bytes(tasks(), |size| size.written),
        rollbacks: metrics.rollbacks,
        restores: restores.collect(),
    })
}

pub fn state_bytes<'a>(tasks: impl IntoIterator<Item = &'a TaskMetrics>) -> Option<u64> {
    bytes(tasks, |size| size.stored)
}

fn bytes<'a>(
    tasks: impl IntoIterator<Item = &'a TaskMetrics>,
    of: fn(StateSize) -> u64,
) -> Option<u64> {
    tasks.into_iter().filter_map(|task| task.state_size).map(of).reduce(u64::saturating_add)
}

pub fn event_time(now: &Snapshot, task: &TaskMetrics) -> Option<EventTime> {
    let time = task.event_time.as_ref()?;
    let standing = match time.watermark {
        Timestamp::MAX => Standing::Ended,
        _ if time.is_idle => Standing::Idle,
        _ if time.is_paused => Standing::Paused,
        _ => Standing::Active,
    };
    Some(EventTime {
        task: task.id.number(),
        standing,
        watermark_ms: real_watermark(time).map(Timestamp::millis),
        lag_seconds: now.lag(time),
        partition: time.partition.clone(),
    })
}
