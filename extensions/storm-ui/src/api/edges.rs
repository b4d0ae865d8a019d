//! The subscriptions, with their traffic.

use serde_json::{Value, json};
use storm_core::topology::{EdgeSpec, Graph};
use storm_local::metrics::{Metrics, StreamStats};

use crate::words::{backpressure, per_second};

/// Any sender waits now and then. One that waits for less than this share of the time is not held
/// up by it.
const HELD_UP: f64 = 0.2;
/// A bolt that is executing or held up for this share of the time may be holding its senders up.
const FULL: f64 = 0.6;

/// Rates are from `windowed`, and backpressure is that of `now`.
pub fn rows(graph: &Graph, now: &Metrics, windowed: &Metrics) -> Value {
    let bolts = windowed.components.iter().enumerate();
    let edges = bolts.flat_map(|(at, bolt)| graph.inputs(at).zip(&bolt.recent.inputs));
    let row = |(edge, traffic): (&EdgeSpec, &StreamStats)| {
        json!({
            "from": traffic.component,
            "to": *graph.components[edge.to].name,
            "stream": traffic.stream,
            "isDefaultStream": edge.stream == 0,
            "grouping": edge.grouping.name,
            "fields": edge.grouping.fields,
            "feedback": edge.feedback,
            "perSecond": per_second(traffic.executed, windowed.window),
            "backpressured": is_backpressured(graph, now, edge),
        })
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
