//! `/health`, for probes. It needs no token, and without one it names nothing.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde_json::{Value, json};

use crate::guard::Trusted;
use crate::topologies::Watchlist;

/// Another worker's outage is no reason to restart this one, so that alone still answers 200.
pub async fn check(
    State(watchlist): State<Arc<Watchlist>>,
    Extension(Trusted(is_trusted)): Extension<Trusted>,
) -> (StatusCode, Json<Value>) {
    let (mut failures, mut outages) = (Vec::new(), Vec::new());
    for topology in watchlist.latest() {
        let name = topology.name();
        failures.extend(topology.failure().map(|error| format!("`{name}` has failed: {error}")));
        if !topology.has_ended() {
            let workers = topology.running.metrics().unreachable_workers.into_iter();
            outages.extend(workers.map(|worker| format!("`{name}` cannot reach worker {worker}")));
        }
    }
    let (code, status) = match (failures.is_empty(), outages.is_empty()) {
        (false, _) => (StatusCode::SERVICE_UNAVAILABLE, "failed"),
        (true, false) => (StatusCode::OK, "degraded"),
        (true, true) => (StatusCode::OK, "ok"),
    };
    let mut body = json!({ "status": status });
    if is_trusted {
        body["problems"] = [failures, outages].concat().into();
    }
    (code, Json(body))
}
