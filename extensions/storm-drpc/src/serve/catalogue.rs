//! The functions that are served, by name, as functions from text to text.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use storm_core::Tuple;

use crate::{CallError, Function};

/// What Storm's own server takes in one request.
pub const LARGEST_REQUEST: usize = 1 << 20;

#[derive(Default)]
pub struct Catalogue(BTreeMap<String, Served>);

pub struct Served {
    pub media_type: &'static str,
    call: Box<dyn Fn(String) -> BoxFuture<'static, Result<String, Refusal>> + Send + Sync>,
}

pub struct Refusal {
    pub kind: Kind,
    pub message: String,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Unknown,
    Failed,
    Internal,
    Unavailable,
    Timeout,
}

impl Served {
    pub fn new<Q: Tuple, R: Tuple, A: Send + 'static>(
        function: &Function<Q, R, A>,
        media_type: &'static str,
        read: fn(&str) -> Result<Q, String>,
        write: fn(A) -> Result<String, String>,
    ) -> Self {
        let function = Arc::new(function.clone());
        let call = move |arguments: String| {
            let function = function.clone();
            Box::pin(async move {
                let refuse = |kind, what: &str, cause: String| Refusal {
                    kind,
                    message: format!("`{}` cannot {what}: {cause}", function.name()),
                };
                let request = read(&arguments)
                    .map_err(|it| refuse(Kind::Failed, "read its arguments", it))?;
                let answer = function.call_async(request).await?;
                write(answer).map_err(|it| refuse(Kind::Internal, "write its answer", it))
            }) as _
        };
        Self { media_type, call: Box::new(call) }
    }
}

impl Catalogue {
    /// Returns whether the name was free.
    pub fn add(&mut self, name: &str, served: Served) -> bool {
        self.0.insert(name.to_owned(), served).is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the answer's media type too.
    pub async fn call(
        &self,
        name: &str,
        arguments: String,
    ) -> Result<(&'static str, String), Refusal> {
        let Some(served) = self.0.get(name) else {
            let known = Vec::from_iter(self.0.keys().map(String::as_str)).join("`, `");
            let message = format!("there is no function `{name}`; choose from `{known}`");
            return Err(Refusal { kind: Kind::Unknown, message });
        };
        Ok((served.media_type, (served.call)(arguments).await?))
    }
}

impl From<CallError> for Refusal {
    fn from(error: CallError) -> Self {
        let kind = match error {
            CallError::Failed(..) => Kind::Failed,
            CallError::Timeout(..) | CallError::NotTaken(..) => Kind::Timeout,
            CallError::Outage(..) | CallError::Busy(..) | CallError::Unavailable(_) => {
                Kind::Unavailable
            }
        };
        Self { kind, message: error.to_string() }
    }
}
