//! The HTTP API. A field that has Storm's name has Storm's meaning and JSON type.

mod actions;
mod component;
mod edges;
mod error;
mod figures;
mod live;
mod topology;

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Query};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri};
use axum::routing::{get, post};
pub use error::ApiError;
use serde::Deserialize;

use crate::topologies::Watchlist;
use crate::watched::Watched;
use crate::windows::Window;

const LARGEST_BODY: usize = 64 * 1024;

type Answer = Result<axum::Json<serde_json::Value>, ApiError>;
type InPath<T> = Result<Path<T>, PathRejection>;
type InQuery<T> = Result<Query<T>, QueryRejection>;

pub fn routes() -> Router<Arc<Watchlist>> {
    Router::new()
        .route("/cluster/summary", get(topology::cluster))
        .route("/topology/summary", get(topology::list))
        .route("/topology/{id}", get(topology::page))
        .route("/topology/{id}/component/{component}", get(component::page))
        .route("/topology/{id}/history", get(live::topology_history))
        .route("/topology/{id}/component/{component}/history", get(live::component_history))
        .route("/topology/{id}/component/{component}/sample", post(live::sample))
        .route("/topology/{id}/activate", post(actions::activate))
        .route("/topology/{id}/deactivate", post(actions::deactivate))
        .route("/topology/{id}/rebalance/{wait}", post(actions::rebalance))
        .route("/topology/{id}/kill/{wait}", post(actions::kill))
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

#[derive(Deserialize)]
struct Span {
    #[serde(default)]
    window: Window,
}

/// The topology that the path names, by id or else by name.
struct Named(Arc<Watched>);

impl FromRequestParts<Arc<Watchlist>> for Named {
    type Rejection = ApiError;

    async fn from_request_parts(
        parts: &mut Parts,
        watchlist: &Arc<Watchlist>,
    ) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct Id {
            id: String,
        }
        let Path(Id { id }) = Path::from_request_parts(parts, watchlist).await?;
        let all = watchlist.all();
        let by_id = all.iter().find(|topology| topology.id == id);
        let found = by_id.or_else(|| all.iter().rfind(|topology| topology.name() == id));
        found.cloned().map(Self).ok_or_else(|| {
            let latest = watchlist.latest();
            ApiError::unknown("topology", &id, latest.iter().map(|topology| topology.name()))
        })
    }
}

impl Named {
    /// Where the component called `name` is in the graph.
    fn position(&self, name: &str) -> Result<usize, ApiError> {
        let graph = self.0.running.graph();
        let known = graph.components.iter().map(|spec| &*spec.name);
        graph.position(name).ok_or_else(|| ApiError::unknown("component", name, known))
    }
}
