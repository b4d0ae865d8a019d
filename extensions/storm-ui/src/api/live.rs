//! The points of charts, and samples of tuples.

use std::time::Duration;

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use storm_local::metrics::SampledTuple;

use super::component::Component;
use super::request::{Answer, InPath, InQuery, Named};

const SAMPLE_TUPLES: usize = 10;
const SAMPLE_WAIT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Since {
    #[serde(default)]
    after: u64,
}

pub async fn topology_history(Named(topology): Named, since: InQuery<Since>) -> Answer {
    Ok(Json(json!({ "points": topology.points(None, since?.after) })))
}

pub async fn component_history(
    named: Named,
    path: InPath<Component>,
    since: InQuery<Since>,
) -> Answer {
    let position = named.position(&path?.component)?;
    Ok(Json(json!({ "points": named.0.points(Some(position), since?.after) })))
}

pub async fn sample(named: Named, path: InPath<Component>) -> Answer {
    let component = path?.0.component;
    named.position(&component)?;
    let Named(topology) = named;
    let turn = topology.sampling.clone().lock_owned().await;
    let sample = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        topology.running.sample(&component, SAMPLE_TUPLES, SAMPLE_WAIT)
    });
    let tuples: Value = sample.await?.iter().flatten().map(tuple).collect();
    Ok(Json(json!({ "tuples": tuples })))
}

fn tuple(tuple: &SampledTuple) -> Value {
    let fields = tuple.fields.iter().map(|(name, value)| json!({ "name": name, "value": value }));
    json!({ "task": tuple.task, "stream": tuple.stream, "fields": fields.collect::<Value>() })
}
