//! Activate, deactivate, rebalance and kill.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::http::StatusCode;
use serde::Deserialize;
use storm_api::{Done, Rebalance, RebalanceOptions};
use storm_local::{ControlError, Running};

use super::error::ApiError;
use super::request::{Answer, InPath, Named};

const EXAMPLE: &str = r#"{"rebalanceOptions":{"executors":{"count":4}}}"#;

#[derive(Deserialize)]
pub struct Wait {
    wait: String,
}

pub async fn activate(topology: Named) -> Answer<Done> {
    act(topology, "activate", Running::activate).await
}

pub async fn deactivate(topology: Named) -> Answer<Done> {
    act(topology, "deactivate", Running::deactivate).await
}

/// Storm pauses the spouts for the wait, as it restarts the workers. Here tasks move with their
/// queues, so there is nothing to wait for.
pub async fn rebalance(
    topology: Named,
    wait: InPath<Wait>,
    body: Result<Bytes, BytesRejection>,
) -> Answer<Done> {
    wait?.duration()?;
    let Rebalance { rebalance_options: options } =
        serde_json::from_slice(&body?).map_err(|why| {
            ApiError::bad_request(format!("the body is not a rebalance: {why}; send {EXAMPLE}"))
        })?;
    let watched = topology.0.clone();
    let _turn = watched.rebalancing.lock().await;
    check(&options, &topology)?;
    act(topology, "rebalance", move |running| {
        options.executors.iter().try_for_each(|(name, &count)| running.rebalance(name, count))
    })
    .await
}

/// Answers once the drain has begun, as Storm does.
pub async fn kill(topology: Named, wait: InPath<Wait>) -> Answer<Done> {
    let deadline = wait?.duration()?;
    if topology.0.has_ended() {
        return Err(ControlError::Ended(topology.0.name().to_owned()).into());
    }
    act(topology, "kill", move |running| {
        running.begin_kill(deadline);
        Ok(())
    })
    .await
}

pub async fn act(
    Named(topology): Named,
    operation: &'static str,
    action: impl FnOnce(&Running) -> Result<(), ControlError> + Send + 'static,
) -> Answer<Done> {
    tracing::info!(topology = topology.name(), operation, "steered through the HTTP API");
    let running = topology.running.clone();
    tokio::task::spawn_blocking(move || action(&running)).await??;
    Ok(Json(Done::new(operation, &topology.id)))
}

impl Wait {
    pub fn duration(&self) -> Result<Duration, ApiError> {
        let seconds = self.wait.parse().map_err(|_| {
            ApiError::bad_request(format!("{:?} is not a wait; give whole seconds", self.wait))
        });
        seconds.map(Duration::from_secs)
    }
}

/// Checks every part first, so that a request with one mistake changes nothing.
fn check(options: &RebalanceOptions, topology: &Named) -> Result<(), ApiError> {
    let running = &topology.0.running;
    let workers = running.config().settings().workers;
    if options.num_workers.is_some_and(|wanted| wanted != workers) {
        return Err(ApiError::bad_request(format!(
            "the number of workers ({workers}) is fixed while a topology runs; kill it, and \
             submit it with another"
        )));
    }
    if options.executors.is_empty() {
        return Err(ApiError::bad_request(format!("no component is named; send {EXAMPLE}")));
    }
    for (name, &executors) in &options.executors {
        let tasks = running.graph().components[topology.position(name)?].options.task_count();
        if !(1..=tasks).contains(&executors) {
            let component = name.clone();
            return Err(ControlError::ExecutorCount { component, executors, tasks }.into());
        }
    }
    let metrics = running.metrics();
    for (name, &expected) in &options.if_executors {
        let executors = metrics.components[topology.position(name)?].executors;
        if executors != expected {
            let why = format!(
                "`{name}` has been rebalanced from {expected} to {executors} meanwhile, so \
                 nothing was changed; look again"
            );
            return Err(ApiError::new(StatusCode::CONFLICT, why));
        }
    }
    Ok(())
}
