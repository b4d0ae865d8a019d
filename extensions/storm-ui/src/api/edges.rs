//! The subscriptions, with their traffic.

use storm_api::Edge;
use storm_core::topology::{EdgeSpec, Graph};
use storm_local::metrics::{Metrics, StreamStats};

use crate::snapshot::Snapshot;
use crate::words::{HELD_UP, backpressure, per_second};

/// A bolt that is executing or held up for this share of the time may be holding its senders up.
const FULL: f64 = 0.6;

/// Rates are from `windowed`, and backpressure is that of `now`.
pub fn rows(now: &Snapshot, windowed: &Metrics) -> Vec<Edge> {
    let (graph, bolts) = (now.running.graph(), windowed.components.iter().enumerate());
    let edges = bolts.flat_map(|(at, bolt)| graph.inputs(at).zip(&bolt.recent.inputs));
    let row = |(edge, traffic): (&EdgeSpec, &StreamStats)| Edge {
        from: traffic.component.clone(),
        to: graph.components[edge.to].name.to_string(),
        stream: traffic.stream.to_owned(),
        is_default_stream: edge.stream == 0,
        grouping: edge.grouping.name.to_owned(),
        fields: edge.grouping.fields.iter().map(|&field| field.to_owned()).collect(),
        feedback: edge.feedback,
        per_second: per_second(traffic.executed, windowed.window),
        backpressured: now.is_live() && is_backpressured(graph, &now.metrics, edge),
    };
    edges.map(row).collect()
}

/// A task counts its waits without saying for whom, so the blame goes to its fullest receivers.
fn is_backpressured(graph: &Graph, now: &Metrics, edge: &EdgeSpec) -> bool {
    let waiting = |at: usize| backpressure(&now.components[at], now.window);
    let fullness = |edge: &EdgeSpec| now.components[edge.to].recent.capacity + waiting(edge.to);
    let bounded = graph.outputs(edge.from).filter(|edge| !edge.feedback);
    let fullest = bounded.map(fullness).fold(0.0, f64::max);
    !edge.feedback && waiting(edge.from) >= HELD_UP && fullness(edge) >= fullest.min(FULL)
}
