//! The HTTP API. Its types are in `storm-api`.

mod actions;
mod checkpoints;
mod component;
mod edges;
mod error;
mod figures;
mod live;
mod lookup;
mod request;
mod savepoints;
mod topology;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode, Uri};
use axum::routing::{get, post};
pub use error::ApiError;
use error::LARGEST_BODY;

use crate::topologies::Watchlist;

pub fn routes() -> Router<Arc<Watchlist>> {
    Router::new()
        .route("/cluster/summary", get(topology::cluster))
        .route("/topology/summary", get(topology::list))
        .route("/topology/{id}", get(topology::page))
        .route("/topology/{id}/component/{component}", get(component::page))
        .route("/topology/{id}/history", get(live::topology_history))
        .route("/topology/{id}/component/{component}/history", get(live::component_history))
        .route("/topology/{id}/component/{component}/sample", post(live::sample))
        .route("/topology/{id}/state/{component}/{state}", get(lookup::look_up))
        .route("/topology/{id}/activate", post(actions::activate))
        .route("/topology/{id}/deactivate", post(actions::deactivate))
        .route("/topology/{id}/rebalance/{wait}", post(actions::rebalance))
        .route("/topology/{id}/kill/{wait}", post(actions::kill))
        .route("/topology/{id}/savepoint/{savepoint}", post(savepoints::take))
        .route("/topology/{id}/stop/{wait}", post(savepoints::stop))
        .route("/topology/{id}/stop/{wait}/{savepoint}", post(savepoints::stop))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
}

pub async fn no_such_path(uri: Uri) -> ApiError {
    let why = format!("there is nothing at {}; start from /api/v1/topology/summary", uri.path());
    ApiError::new(StatusCode::NOT_FOUND, why)
}

pub async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    let why = format!("{} does not take {method}; read with GET, and act with POST", uri.path());
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, why)
}
