//! Who may ask.
//!
//! A foreign page can make the operator's browser send requests here. The browser marks them with
//! `Origin` or `Sec-Fetch-Site`, unless the page has pointed its own name at this address, which
//! shows in `Host`. The token is never a cookie, so a browser does not add it on a page's behalf.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::api::ApiError;

/// With Trusted Types required and no policy allowed, the page cannot turn text into markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const PROTECTIONS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", CONTENT_POLICY),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct Guard {
    token: Option<String>,
}

/// Whether a request has the token, or needs none.
#[derive(Clone, Copy)]
pub struct Trusted(pub bool);

impl Guard {
    pub fn new(token: Option<String>) -> Self {
        Self { token }
    }

    fn check(&self, request: &Request) -> Result<Trusted, ApiError> {
        let refuse = |why: String| Err(ApiError::new(StatusCode::FORBIDDEN, why));
        let headers = request.headers();
        let host = text(headers, "host").unwrap_or_default();
        if self.token.is_none() && !is_loopback(host) {
            return refuse(format!(
                "without a token the UI answers only to localhost, not to {host:?}; use \
                 127.0.0.1, or set a token"
            ));
        }
        if let Some(origin) = text(headers, "origin").filter(|origin| !is_own(origin, host)) {
            return refuse(format!(
                "a page from {origin:?} may not use the UI at {host:?}; if a proxy stands \
                 between, have it pass on the Host header"
            ));
        }
        let is_foreign =
            matches!(text(headers, "sec-fetch-site"), Some("cross-site" | "same-site"));
        let follows_link = request.method() == Method::GET && request.uri().path() == "/";
        if is_foreign && !follows_link {
            return refuse("another site's page may not use the UI; open it directly".to_owned());
        }
        let shown = text(headers, "authorization").and_then(bearer).unwrap_or_default();
        let matches = |token: &String| token.as_bytes().ct_eq(shown.as_bytes()).into();
        Ok(Trusted(self.token.as_ref().is_none_or(matches)))
    }
}

/// Turns foreign pages away, and finds out whether the request is [`Trusted`].
pub async fn admit(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let mut response = match guard.check(&request) {
        Ok(trusted) => {
            request.extensions_mut().insert(trusted);
            next.run(request).await
        }
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in PROTECTIONS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn require_token(trusted: Extension<Trusted>, request: Request, next: Next) -> Response {
    if let Extension(Trusted(true)) = trusted {
        return next.run(request).await;
    }
    let why = "the UI's token is missing or wrong; send it as `Authorization: Bearer <token>`";
    ([("www-authenticate", "Bearer")], ApiError::new(StatusCode::UNAUTHORIZED, why)).into_response()
}

/// A header that is not text counts as present, and matches nothing.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn bearer(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Any port will do, since a tunnel may change it.
fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    })
}

fn is_own(origin: &str, host: &str) -> bool {
    matches!(origin.split_once("://"), Some(("http" | "https", it)) if it.eq_ignore_ascii_case(host))
}
