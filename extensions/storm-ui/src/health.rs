//! `/health`, for probes. It needs no token, and without one it names nothing.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use storm_api::Health;
use storm_guard::Access;

use crate::topologies::Watchlist;

/// Another worker's outage is no reason to restart this one, so that alone still answers 200.
pub async fn check(
    State(watchlist): State<Arc<Watchlist>>,
    Extension(access): Extension<Access>,
) -> (StatusCode, Json<Health>) {
    let (mut failures, mut outages) = (Vec::new(), Vec::new());
    for topology in watchlist.latest() {
        let name = topology.name();
        let failure = topology.outcome().and_then(|outcome| outcome.failure.as_ref());
        failures.extend(failure.map(|error| format!("`{name}` has failed: {error}")));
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
    let problems = (access == Access::All).then(|| [failures, outages].concat());
    (code, Json(Health { status: status.to_owned(), problems }))
}
