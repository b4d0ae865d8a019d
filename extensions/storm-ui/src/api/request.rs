//! What the handlers take from a request, and give back.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use serde::Deserialize;
use storm_api::TimeWindow;

use super::error::ApiError;
use crate::topologies::Watchlist;
use crate::watched::Watched;

pub type Answer<T = serde_json::Value> = Result<axum::Json<T>, ApiError>;
pub type InPath<T> = Result<Path<T>, PathRejection>;

/// The query. Each parameter is read by hand, so that a refusal can say what would be right.
pub struct Parameters(pub BTreeMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self(Query::try_from_uri(&parts.uri)?.0))
    }
}

impl Parameters {
    pub fn window(&self) -> Result<TimeWindow, ApiError> {
        let Some(text) = self.0.get("window") else { return Ok(TimeWindow::AllTime) };
        TimeWindow::ALL.into_iter().find(|window| window.to_string() == *text).ok_or_else(|| {
            let known = TimeWindow::ALL.map(|window| format!("`{window}`")).join(", ");
            ApiError::bad_request(format!("there is no window `{text}`; choose from {known}"))
        })
    }

    pub fn after(&self) -> Result<u64, ApiError> {
        let Some(text) = self.0.get("after") else { return Ok(0) };
        text.parse().map_err(|_| {
            ApiError::bad_request(format!(
                "`after` cannot be `{text}`; give milliseconds since 1970"
            ))
        })
    }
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
