//! One key's state.

use axum::Json;
use serde::Deserialize;
use storm_api::Lookup;

use super::error::ApiError;
use super::request::{Answer, InPath, Named, Parameters};

#[derive(Deserialize)]
pub struct State {
    component: String,
    state: String,
}

pub async fn look_up(
    Named(topology): Named,
    path: InPath<State>,
    Parameters(mut query): Parameters,
) -> Answer<Lookup> {
    let State { component, state } = path?.0;
    let key = query.remove("key").ok_or_else(|| {
        ApiError::bad_request(
            "no key is given; add it in JSON, as in `?key=7` or `?key=%22text%22`",
        )
    })?;
    let ask = move || topology.running.look_up_json(&component, &state, &key);
    let found = tokio::task::spawn_blocking(ask).await??;
    Ok(Json(Lookup {
        found: found.value.is_some(),
        value: found.value.unwrap_or_default(),
        checkpointed: found.is_checkpointed,
    }))
}
