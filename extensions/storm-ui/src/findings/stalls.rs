//! What has stopped moving: a call, a bolt's queue, a checkpoint or a watermark.

use std::time::Duration;

use storm_api::Severity::{Critical, Note, Warning};
use storm_api::{Finding, FindingKind};
use storm_core::Timestamp;
use storm_core::topology::ComponentKind;
use storm_local::metrics::{ComponentMetrics, TaskMetrics};

use super::text::{about, finding, lately, several, span};
use crate::snapshot::Snapshot;
use crate::watermarks::hindmost;
use crate::words::{HELD_UP, backpressure};

/// Nothing is called stuck sooner, unless `metrics_window` is shorter.
const PATIENCE: Duration = Duration::from_secs(10);
/// Nor until it has taken this many times what it usually does.
const UNUSUAL: u32 = 3;

pub fn all(now: &Snapshot) -> Vec<Finding> {
    let patience = PATIENCE.min(now.settings().metrics_window);
    let components = || now.metrics.components.iter();
    let mut found: Vec<_> = components().filter_map(|it| call(now, it, patience)).collect();
    // Either of those stops other bolts' queues too.
    if found.iter().all(|it| it.severity < Critical) && now.metrics.unreachable_workers.is_empty() {
        found.extend(queues(now, patience));
    }
    let is_held_up = !found.is_empty()
        || !now.metrics.unreachable_workers.is_empty()
        || now.holdup().is_some_and(|(_, task)| task.is_some());
    found.extend(checkpoint(now, patience));
    found.extend((0..components().len()).filter_map(|at| watermark(now, at, patience, is_held_up)));
    found
}

fn call(now: &Snapshot, component: &ComponentMetrics, patience: Duration) -> Option<Finding> {
    let tasks = component.tasks.iter().filter(|task| now.is_in_reach(task));
    let (task, call) =
        tasks.filter_map(|it| Some((it, it.call.as_ref()?))).max_by_key(|it| it.1.age)?;
    if call.age < patience.max(component.total.execute_latency.p99.saturating_mul(UNUSUAL)) {
        return None;
    }
    let (severity, predicate, remedy) = match &*call.method {
        "open" | "prepare" => (Warning, "has yet to start.", "No tuple flows until it returns."),
        "next_tuple" => (
            Warning,
            "is waiting inside a call.",
            "It takes no acks meanwhile. A spout with nothing to give should return `Next::Idle`.",
        ),
        _ => (
            Critical,
            "is stuck.",
            "A rebalance cannot move it. Find what it waits for, and give that a timeout.",
        ),
    };
    let detail =
        format!("Task {} has been in `{}` for {}. {remedy}", task.id, call.method, span(call.age));
    Some(about(component, FindingKind::StuckCall, severity, predicate, detail))
}

/// The bolts that take no tuples, though they are in no call and wait for no other.
fn queues(now: &Snapshot, patience: Duration) -> Vec<Finding> {
    let (metrics, graph) = (&now.metrics, now.running.graph());
    let holds_checkpoint = now.holdup().map(|(_, task)| task.map(|(_, task)| task.id));
    let is_stalled = |task: &&TaskMetrics| {
        task.queued > 0
            && task.recent.executed + task.recent.acked == 0
            && task.call.as_ref().is_none_or(|call| call.age < patience)
            && task.recent.backpressured < metrics.window.mul_f64(HELD_UP)
            && holds_checkpoint.is_none_or(|holder| holder == Some(task.id))
    };
    let stalled: Vec<_> =
        metrics.components.iter().map(|it| it.tasks.iter().find(is_stalled)).collect();
    let blame = |position: usize| {
        // A queue that is not full may have been filled only a moment ago.
        let waits = |from: usize| backpressure(&metrics.components[from], metrics.window);
        let is_felt = || graph.inputs(position).any(|edge| waits(edge.from) >= HELD_UP);
        let task = stalled[position].filter(|_| metrics.window >= patience && is_felt())?;
        let below = graph.downstream(position, |edge| !edge.feedback);
        if below.iter().zip(&stalled).any(|(&is_below, task)| is_below && task.is_some()) {
            return None;
        }
        let remedy = match graph.components[position].is_async {
            true => "Its calls do not return: give it a `timeout`.",
            false => "See whether it is trying a tuple again, or what it writes to is away.",
        };
        let waiting = several(task.queued as u64, "tuple");
        let detail = format!(
            "Task {} has {waiting} waiting, and took none {}. {remedy}",
            task.id,
            lately(now)
        );
        Some(about(
            &metrics.components[position],
            FindingKind::StuckBolt,
            Critical,
            "is stuck.",
            detail,
        ))
    };
    (0..stalled.len()).filter_map(blame).collect()
}

fn checkpoint(now: &Snapshot, patience: Duration) -> Option<Finding> {
    let usual = now.metrics.last_checkpoint.map(|last| last.took).unwrap_or_default();
    let age = now.metrics.pending_checkpoint?.age;
    let (what, task) =
        now.holdup().filter(|_| age >= patience.max(usual.saturating_mul(UNUSUAL)))?;
    let remedy = match task {
        None if now.metrics.unreachable_workers.is_empty() => {
            "Check that the store is up, and has room: the log has its errors.".to_owned()
        }
        None => "Start that worker again.".to_owned(),
        Some((_, TaskMetrics { call: Some(call), .. })) if call.age >= patience => {
            format!(
                "That task is in one call of `{}`: give what it waits for a timeout.",
                call.method
            )
        }
        Some((_, task)) if task.queued > 0 && task.recent.acked > 0 => format!(
            "That task has {} to work off: make it faster, or give it a small `queue_capacity`.",
            several(task.queued as u64, "tuple")
        ),
        Some(_) => {
            "That task has yet to settle a tuple or publish its output: see its errors.".to_owned()
        }
    };
    let detail = format!(
        "After {} it still waits for {what}, and exactly-once sinks publish nothing new. {remedy}",
        span(age)
    );
    let component = task.map(|(component, _)| component.name.clone());
    Some(Finding {
        component,
        ..finding(FindingKind::StuckCheckpoint, Critical, "A checkpoint is stuck.", detail)
    })
}

/// If the run `is_held_up` by something else, its spouts may only seem quiet.
fn watermark(
    now: &Snapshot,
    position: usize,
    patience: Duration,
    is_held_up: bool,
) -> Option<Finding> {
    let (component, graph) = (&now.metrics.components[position], now.running.graph());
    let standstill = Some(now.standstills[position]).filter(|&time| time >= patience)?;
    let (task, time) = hindmost(component).filter(|(task, _)| now.is_in_reach(task))?;
    let (mut severity, source) = match &time.partition {
        Some(partition) => (Warning, format!("Partition `{partition}`")),
        None => (Warning, format!("Task {}", task.id)),
    };
    let cause = if component.kind == ComponentKind::Bolt {
        // It is to blame only if all its senders are moving on ahead of it.
        let is_ahead = |from: usize| {
            let theirs = hindmost(&now.metrics.components[from]).map(|(_, theirs)| theirs);
            theirs.is_none_or(|it| {
                !it.is_paused
                    && it.watermark > time.watermark
                    && now.standstills[from] < patience / 2
            })
        };
        graph.inputs(position).all(|edge| is_ahead(edge.from)).then_some(())?;
        "Its senders are further on. A tuple that is held or tried again, here or in them, holds it back.".to_owned()
    } else if is_held_up
        || backpressure(component, now.metrics.window) >= HELD_UP
        || task.recent.errors > 0
    {
        "It is held back or failing: mend that first.".to_owned()
    } else if time.partition.is_none() && task.recent.emitted > 0 {
        format!(
            "{source} emits nothing later than it has before. Look for a tuple from the future."
        )
    } else {
        let mut spouts = now.metrics.components.iter().filter(|it| it.kind == ComponentKind::Spout);
        if spouts.all(|spout| spout.recent.emitted == 0) {
            severity = Note;
        }
        format!(
            "{source} has given nothing later. To go on without a quiet source, set `idle_after`."
        )
    };
    let place = match time.watermark {
        Timestamp::MIN => "It has had none".to_owned(),
        watermark => format!("It has stood at {watermark}"),
    };
    let detail = format!("{place} for {}, so no window after it closes. {cause}", span(standstill));
    Some(about(
        component,
        FindingKind::StalledWatermark,
        severity,
        "has a stalled watermark.",
        detail,
    ))
}
