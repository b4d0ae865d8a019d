//! Storm's HTTP paths.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::{PathRejection, StringRejection};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use storm_guard::{Access, Guard, refusal};

use super::catalogue::{Catalogue, Kind, LARGEST_REQUEST, Refusal};

const USAGE: &str = "call a function with POST /drpc/NAME, or GET /drpc/NAME/ARGUMENTS";

pub fn routes(guard: &Guard, catalogue: Arc<Catalogue>) -> Router {
    let calls = Router::new()
        .route("/drpc/{function}", get(with_body).post(with_body))
        .route("/drpc/{function}/{*arguments}", get(with_path));
    (guard.require(Access::All, calls))
        .fallback(async || refusal(StatusCode::NOT_FOUND, USAGE))
        .method_not_allowed_fallback(async || refusal(StatusCode::METHOD_NOT_ALLOWED, USAGE))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .with_state(catalogue)
}

async fn with_body(
    State(catalogue): State<Arc<Catalogue>>,
    path: Result<Path<String>, PathRejection>,
    body: Result<String, StringRejection>,
) -> Response {
    match (path, body) {
        (Ok(Path(function)), Ok(arguments)) => call(&catalogue, &function, arguments).await,
        (Err(bad), _) => refusal(bad.status(), bad.body_text()),
        (_, Err(bad)) => {
            refusal(bad.status(), format!("{}; send up to 1 MiB of UTF-8", bad.body_text()))
        }
    }
}

async fn with_path(
    State(catalogue): State<Arc<Catalogue>>,
    path: Result<Path<(String, String)>, PathRejection>,
) -> Response {
    match path {
        Ok(Path((function, arguments))) => call(&catalogue, &function, arguments).await,
        Err(bad) => refusal(bad.status(), bad.body_text()),
    }
}

async fn call(catalogue: &Catalogue, function: &str, arguments: String) -> Response {
    match catalogue.call(function, arguments).await {
        Ok((media_type, answer)) => ([("content-type", media_type)], answer).into_response(),
        Err(Refusal { kind, message }) => refusal(status(kind), message),
    }
}

fn status(kind: Kind) -> StatusCode {
    match kind {
        Kind::Unknown => StatusCode::NOT_FOUND,
        Kind::Failed => StatusCode::BAD_REQUEST,
        Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Kind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Kind::Timeout => StatusCode::GATEWAY_TIMEOUT,
    }
}
