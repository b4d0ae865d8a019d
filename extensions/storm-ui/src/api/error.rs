use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use storm_local::{ControlError, LookupError};
use tokio::task::JoinError;

pub const LARGEST_BODY: usize = 64 * 1024;

/// A refusal, which is sent in Storm's form.
pub struct ApiError {
    status: StatusCode,
    message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub(super) fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn unknown<'a>(
        kind: &str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> Self {
        let known: Vec<_> = known.map(|name| format!("`{name}`")).collect();
        let remedy = match known.is_empty() {
            true => "none has been submitted".to_owned(),
            false => format!("choose from {}", known.join(", ")),
        };
        Self::new(StatusCode::NOT_FOUND, format!("there is no {kind} `{name}`; {remedy}"))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        storm_guard::refusal(self.status, self.message)
    }
}

impl From<ControlError> for ApiError {
    fn from(error: ControlError) -> Self {
        let status = match error {
            ControlError::UnknownComponent { .. } | ControlError::ExecutorCount { .. } => {
                StatusCode::BAD_REQUEST
            }
            ControlError::BadSavepointName(_) | ControlError::NoStore(_) => StatusCode::BAD_REQUEST,
            ControlError::Ended(_)
            | ControlError::EndedFirst(_)
            | ControlError::SavepointExists(_) => StatusCode::CONFLICT,
            ControlError::Delayed(_) | ControlError::WorkerDelayed(_) => {
                StatusCode::GATEWAY_TIMEOUT
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<LookupError> for ApiError {
    fn from(error: LookupError) -> Self {
        let status = match error {
            LookupError::UnknownState { .. } => StatusCode::NOT_FOUND,
            LookupError::WrongType { .. } => StatusCode::BAD_REQUEST,
            LookupError::Ended(_) => StatusCode::CONFLICT,
            LookupError::NoAnswer { .. } => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<JoinError> for ApiError {
    fn from(panic: JoinError) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, panic)
    }
}

impl From<PathRejection> for ApiError {
    fn from(rejection: PathRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl From<BytesRejection> for ApiError {
    fn from(rejection: BytesRejection) -> Self {
        let why = format!("{}; send a body of at most {LARGEST_BODY} bytes", rejection.body_text());
        Self::new(rejection.status(), why)
    }
}
