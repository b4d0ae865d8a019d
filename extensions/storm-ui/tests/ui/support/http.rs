use serde_json::Value;
use storm_ui::{Server, Topologies, Ui};
use test_support::FOREVER;
use ureq::http::{HeaderMap, Request};

pub const TOKEN: &str = "a-token-for-the-tests";

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|why| panic!("{why}: {}", self.text))
    }

    /// Checks that it is an error in Storm's form, which says all of `words`.
    #[track_caller]
    pub fn assert_refused(&self, status: u16, words: &[&str]) {
        let body = self.json();
        assert_eq!(self.status, status, "{body}");
        assert!(body["error"].as_str().unwrap().starts_with(&status.to_string()), "{body}");
        let message = body["errorMessage"].as_str().unwrap();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

pub fn send(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Result<Reply, ureq::Error> {
    let config = ureq::config::Config::builder().http_status_as_error(false).proxy(None);
    let agent = config.timeout_global(Some(FOREVER)).build().new_agent();
    let request = Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, &(name, text)| request.header(name, text));
    let (parts, mut body) = match method {
        "POST" => agent.run(request.body(body)?),
        _ => agent.run(request.body(())?),
    }?
    .into_parts();
    Ok(Reply {
        status: parts.status.as_u16(),
        headers: parts.headers,
        text: body.read_to_string()?,
    })
}

/// A UI on a port of its own.
pub struct Site(pub Server);

impl Site {
    pub fn of(topologies: impl Into<Topologies>) -> Self {
        Self(Ui::new().address("127.0.0.1:0").serve(topologies).unwrap())
    }

    pub fn with_token(topologies: impl Into<Topologies>) -> Self {
        Self(Ui::new().address("127.0.0.1:0").token(TOKEN).serve(topologies).unwrap())
    }

    pub fn ask(&self, method: &str, path: &str, headers: &[(&str, &str)]) -> Reply {
        send(method, &format!("{}{path}", self.0.url()), headers, "").unwrap()
    }

    /// Reads a path under `/api/v1/topology/`.
    pub fn get(&self, path: &str) -> Reply {
        self.ask("GET", &format!("/api/v1/topology/{path}"), &[])
    }

    pub fn post(&self, path: &str, body: &str) -> Reply {
        send("POST", &format!("{}/api/v1/topology/{path}", self.0.url()), &[], body).unwrap()
    }
}
