//! The bottleneck, and the one remedy that would work on it.

use storm_api::{Finding, FindingKind, Severity};

use super::text::{about, percent, several};
use crate::snapshot::Snapshot;
use crate::words::skew;

/// The page draws a bolt in red from this capacity.
const HOT: f64 = 0.85;
/// A rebalance moves whole tasks, so it gains little if one has this share of its executor's load.
const DOMINANT: f64 = 0.8;
/// Of two tasks, one then has three tuples in four.
const HIGH_SKEW: f64 = 1.5;

pub fn bottleneck(now: &Snapshot) -> Option<Finding> {
    let (bolt, graph) = (now.metrics.bottleneck()?, now.running.graph());
    let position = graph.position(&bolt.name)?;
    let (spec, capacity, tasks) =
        (&graph.components[position], bolt.recent.capacity, bolt.tasks.len());
    let busiest =
        bolt.tasks.iter().max_by(|a, b| a.recent.capacity.total_cmp(&b.recent.capacity))?;
    let neighbours = bolt.tasks.iter().filter(|task| task.executor == busiest.executor);
    let is_dominant =
        busiest.recent.capacity >= DOMINANT * neighbours.map(|it| it.recent.capacity).sum::<f64>();
    // The edge that brings it the most.
    let inputs = graph.inputs(position).zip(&busiest.recent.inputs);
    let grouping = &inputs.max_by_key(|(_, input)| input.executed)?.0.grouping;
    let is_keyed = !grouping.fields.is_empty() || grouping.name == "key_by";

    let busy = percent(capacity);
    let load =
        format!("It is busy {busy} of the time on {}", several(bolt.executors as u64, "executor"));
    let mut executors = None;
    let detail = if spec.is_async {
        let calls = spec.options.concurrency.unwrap_or(1);
        format!(
            "It uses {busy} of its `concurrency` of {calls}. Raise that; a rebalance adds no calls."
        )
    } else if grouping.name == "global" {
        format!("{load}. `global` sends all to one task, so group by a key, or do less in it.")
    } else if is_dominant && is_keyed && skew(bolt) >= Some(HIGH_SKEW) {
        let share = percent(busiest.recent.executed as f64 / bolt.recent.executed as f64);
        let spread = if spec.has_state { "" } else { ", or by `partial_key`" };
        format!(
            "{load}. Task {} gets {share} of its tuples, so it has a hot key, and more executors \
             would not help. Group by a finer key{spread}.",
            busiest.id
        )
    } else if bolt.executors < tasks {
        executors = Some(tasks.min(2 * bolt.executors));
        format!("{load}, and has tasks for {tasks}.")
    } else if grouping.name == "all" {
        format!("{load}. `all` sends each task every tuple, so more tasks would not help.")
    } else {
        format!("{load}. To give it more, declare more tasks.")
    };
    let severity = if capacity >= HOT { Severity::Critical } else { Severity::Warning };
    Some(Finding {
        executors,
        ..about(bolt, FindingKind::Bottleneck, severity, "is the bottleneck.", detail)
    })
}
