//! Savepoints, and a stop that answers with how the run ended.

use axum::http::StatusCode;
use serde::Deserialize;
use storm_api::Done;
use storm_local::ControlError;

use super::actions::{Wait, act};
use super::error::ApiError;
use super::request::{Answer, InPath, Named};

#[derive(Deserialize)]
pub struct Savepoint {
    savepoint: Option<String>,
}

pub async fn take(topology: Named, path: InPath<Savepoint>) -> Answer<Done> {
    let name = path?.0.savepoint.expect("its route has one");
    act(topology, "savepoint", move |running| running.savepoint(&name)).await
}

pub async fn stop(topology: Named, wait: InPath<Wait>, path: InPath<Savepoint>) -> Answer<Done> {
    let (drain, savepoint) = (wait?.duration()?, path?.0.savepoint);
    if topology.0.has_ended() {
        return Err(ControlError::Ended(topology.0.name().to_owned()).into());
    }
    let running = topology.0.running.clone();
    let done = act(topology, "stop", move |running| match savepoint {
        Some(name) => running.stop_at_savepoint(&name, drain),
        None => {
            running.begin_kill(drain);
            Ok(())
        }
    })
    .await?;
    match running.wait_async().await {
        Ok(report) if report.drained => Ok(done),
        Ok(_) => Err(ApiError::new(
            StatusCode::GATEWAY_TIMEOUT,
            "the run has ended, but its drain was cut short, with tuples still in flight; allow \
             the next one a longer wait",
        )),
        Err(error) => Err(ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error)),
    }
}
