//! Tells an outage from an error that will not pass.

use std::error::Error;
use std::io;

use object_store::RetryError;
use object_store::client::{HttpError, HttpErrorKind};
use storm_core::Fault;

/// What the server replied, if it did.
pub struct Reply<'a> {
    pub status: u16,
    body: &'a str,
}

impl<'a> Reply<'a> {
    pub fn of(error: &'a object_store::Error) -> Option<Self> {
        let request = find::<RetryError>(error)?;
        Some(Self { status: request.status()?.as_u16(), body: request.body().unwrap_or_default() })
    }

    pub fn code(&self) -> &'a str {
        self.element("Code")
    }

    /// The rest of the body is never shown, since it can quote the session token.
    fn element(&self, name: &str) -> &'a str {
        let rest = self.body.split_once(&format!("<{name}>")).map(|(_, rest)| rest);
        rest.and_then(|rest| rest.split('<').next()).unwrap_or_default()
    }

    fn fault(&self) -> Fault {
        let said = format!("{} {} {}", self.status, self.code(), self.element("Message"));
        let said = format!("the server replied {}", said.trim_end_matches([' ', '.']));
        let remedy = match (self.status, self.code()) {
            (501, _) => "use a server that has conditional writes",
            // 409 says that another request for that file was under way.
            (408 | 409 | 429 | 500.., _) | (_, "RequestTimeout") => return Fault::transient(said),
            (_, "NoSuchBucket") => "create the bucket",
            (_, "RequestTimeTooSkewed") => "set this machine's clock",
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken") => {
                "check the keys, and that they may get, put, list and delete under the prefix"
            }
            _ => "check AWS_REGION and AWS_ENDPOINT_URL",
        };
        Fault::new(format_args!("{said}; {remedy}"))
    }
}

pub fn classify(error: object_store::Error) -> Fault {
    if let Some(reply) = Reply::of(&error) {
        return reply.fault();
    }
    if let Some(tls) = find::<rustls::Error>(&error) {
        let remedy = "check AWS_ENDPOINT_URL, or name the server's authority in AWS_CA_BUNDLE";
        return Fault::new(format_args!("{tls}; {remedy}"));
    }
    let kind = find::<HttpError>(&error).map(HttpError::kind);
    let cause = Fault::from(error);
    match kind {
        None | Some(HttpErrorKind::InvalidRequest) => cause,
        Some(_) => Fault::transient(cause),
    }
}

fn find<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
    error.downcast_ref().or_else(|| match error.downcast_ref::<io::Error>() {
        // Its `source` skips the error that it wraps.
        Some(error) => find(error.get_ref()?),
        None => find(error.source()?),
    })
}
