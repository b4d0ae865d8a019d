//! Who may ask.
//!
//! A foreign page can make the operator's browser send requests here. The browser marks them with
//! `Origin` or `Sec-Fetch-Site`, unless the page has pointed its own name at this address, which
//! shows in `Host`. The token is never a cookie, so a browser does not add it on a page's behalf.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::connect_info::IntoMakeServiceWithConnectInfo;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router};
use storm_api::Refusal;
use subtle::ConstantTimeEq;

use crate::caller::Caller;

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

/// The rules of one HTTP server.
#[derive(Clone)]
pub struct Guard {
    service: &'static str,
    token: Option<Arc<str>>,
}

/// What a request may have, beyond the routes that require nothing. It is among its extensions.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Access {
    /// It lacks the token.
    Nothing,
    /// There is no token, and it comes from another user of the machine, as a scrape usually does.
    Metrics,
    /// It has the token or, if there is none, comes from this user or root.
    All,
}

impl Guard {
    /// `service` is what refusals call the server, such as "the UI".
    pub fn new(service: &'static str, token: Option<&str>) -> Self {
        Self { service, token: token.map(Arc::from) }
    }

    /// Keeps these routes from requests that have less access.
    pub fn require<S: Clone + Send + Sync + 'static>(
        &self,
        needed: Access,
        routes: Router<S>,
    ) -> Router<S> {
        routes.route_layer(middleware::from_fn_with_state((self.service, needed), require))
    }

    /// Makes the service, which turns foreign pages away from every route.
    pub fn admit(self, routes: Router) -> IntoMakeServiceWithConnectInfo<Router, Caller> {
        routes
            .layer(middleware::from_fn_with_state(self, admit))
            .into_make_service_with_connect_info()
    }

    fn check(&self, request: &Request, caller: &Caller) -> Result<Access, String> {
        let (service, headers) = (self.service, request.headers());
        let host = text(headers, "host").unwrap_or_default();
        if self.token.is_none() && !is_loopback(host) {
            return Err(format!(
                "without a token {service} answers only to localhost, not to {host:?}; use \
                 127.0.0.1, or set a token"
            ));
        }
        if let Some(origin) = text(headers, "origin").filter(|origin| !is_own(origin, host)) {
            return Err(format!(
                "a page from {origin:?} may not use {service} at {host:?}; if a proxy stands \
                 between, have it pass on the Host header"
            ));
        }
        let is_foreign =
            matches!(text(headers, "sec-fetch-site"), Some("cross-site" | "same-site"));
        let follows_link = request.method() == Method::GET && request.uri().path() == "/";
        if is_foreign && !follows_link {
            return Err(format!("another site's page may not use {service}; open it directly"));
        }
        let shown = text(headers, "authorization").and_then(bearer).unwrap_or_default();
        Ok(match &self.token {
            Some(token) if token.as_bytes().ct_eq(shown.as_bytes()).into() => Access::All,
            Some(_) => Access::Nothing,
            None if caller.is_stranger() => Access::Metrics,
            None => Access::All,
        })
    }
}

/// An error in Storm's form.
pub fn refusal(status: StatusCode, message: impl ToString) -> Response {
    let body = Refusal { error: status.to_string(), error_message: message.to_string() };
    (status, Json(body)).into_response()
}

async fn admit(
    State(guard): State<Guard>,
    ConnectInfo(caller): ConnectInfo<Caller>,
    mut request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.check(&request, &caller) {
        Ok(access) => {
            request.extensions_mut().insert(access);
            next.run(request).await
        }
        Err(why) => refusal(StatusCode::FORBIDDEN, why),
    };
    for (name, value) in PROTECTIONS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn require(
    State((service, needed)): State<(&'static str, Access)>,
    Extension(access): Extension<Access>,
    request: Request,
    next: Next,
) -> Response {
    if access >= needed {
        return next.run(request).await;
    } else if access == Access::Metrics {
        let why = format!(
            "without a token {service} answers only to the user that runs it, and to root; start it \
             with a token to let others in"
        );
        return refusal(StatusCode::FORBIDDEN, why);
    }
    let why = format!(
        "{service}'s token is missing or wrong; send it as `Authorization: Bearer <token>`"
    );
    ([("www-authenticate", "Bearer")], refusal(StatusCode::UNAUTHORIZED, why)).into_response()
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
