//! The points of charts, and samples of tuples.

use std::time::Duration;

use axum::Json;
use storm_api::{Points, Sample, SampledField, SampledTuple};
use storm_local::metrics;

use super::component::Component;
use super::request::{Answer, InPath, Named, Parameters};

const SAMPLE_TUPLES: usize = 10;
const SAMPLE_WAIT: Duration = Duration::from_secs(2);

pub async fn topology_history(Named(topology): Named, query: Parameters) -> Answer<Points> {
    Ok(Json(Points { points: topology.points(None, query.after()?) }))
}

pub async fn component_history(
    named: Named,
    path: InPath<Component>,
    query: Parameters,
) -> Answer<Points> {
    let position = named.position(&path?.component)?;
    Ok(Json(Points { points: named.0.points(Some(position), query.after()?) }))
}

pub async fn sample(named: Named, path: InPath<Component>) -> Answer<Sample> {
    let component = path?.0.component;
    named.position(&component)?;
    let Named(topology) = named;
    let turn = topology.sampling.clone().lock_owned().await;
    let sample = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        topology.running.sample(&component, SAMPLE_TUPLES, SAMPLE_WAIT)
    });
    Ok(Json(Sample { tuples: sample.await?.into_iter().flatten().map(tuple).collect() }))
}

fn tuple(tuple: metrics::SampledTuple) -> SampledTuple {
    let fields = tuple.fields.into_iter().map(|(name, value)| SampledField { name, value });
    SampledTuple { task: tuple.task.number(), stream: tuple.stream, fields: fields.collect() }
}
