//! What the handlers take from a request, and give back.

use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use serde::Deserialize;

use super::error::ApiError;
use crate::topologies::Watchlist;
use crate::watched::Watched;
use crate::windows::Window;

pub type Answer = Result<axum::Json<serde_json::Value>, ApiError>;
pub type InPath<T> = Result<Path<T>, PathRejection>;
pub type InQuery<T> = Result<Query<T>, QueryRejection>;

#[derive(Deserialize)]
pub struct Span {
    #[serde(default)]
    pub window: Window,
}

/// The topology that the path names, by id or else by name.
pub struct Named(pub Arc<Watched>);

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
    pub fn position(&self, name: &str) -> Result<usize, ApiError> {
        let graph = self.0.running.graph();
        let known = graph.components.iter().map(|spec| &*spec.name);
        graph.position(name).ok_or_else(|| ApiError::unknown("component", name, known))
    }
}
