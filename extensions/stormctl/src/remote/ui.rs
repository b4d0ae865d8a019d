//! Steering through a UI's HTTP API.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use storm_api::{
    ComponentPage, Lookup, Rebalance, RebalanceOptions, Refusal, Topology, TopologyList, WATCHING,
};
use ureq::http::{Response, StatusCode, Uri};
use ureq::{Agent, Body, RequestBuilder};

use super::{Reported, Steering, Summary};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// An action answers once the tasks have, which may take a message timeout.
const ACTION_TIMEOUT: Duration = Duration::from_secs(300);

pub struct UiClient {
    agent: Agent,
    /// With no slash at its end.
    url: String,
    token: Option<String>,
}

impl UiClient {
    /// The address is not quoted in a refusal, since it may hold a password.
    pub fn new(address: &str, token: Option<String>) -> Result<Self> {
        let url =
            if address.contains("://") { address.into() } else { format!("http://{address}") };
        ensure!(!url.starts_with("https:"), "the UI speaks plain HTTP; reach it by a tunnel");
        ensure!(
            url.starts_with("http://")
                && !url.contains(['@', '?', '#'])
                && url.parse::<Uri>().is_ok(),
            "write the UI's address as http://HOST:PORT, and put any token in STORM_UI_TOKEN"
        );
        let token = token.map(|token| token.trim().to_owned());
        ensure!(
            token.iter().all(|token| token.bytes().all(|byte| byte.is_ascii_graphic())),
            "STORM_UI_TOKEN has a space or a non-ASCII character, which no UI's token has"
        );
        // With no proxy and no redirects, the token goes only to the address that was named.
        let config = Agent::config_builder().proxy(None).max_redirects(0);
        let config = config.http_status_as_error(false).timeout_connect(Some(READ_TIMEOUT));
        Ok(Self { agent: config.build().into(), url: url.trim_end_matches('/').into(), token })
    }

    /// Reads the path under `/api/v1/topology` that has these segments.
    pub fn get<T: DeserializeOwned>(&self, segments: &[&str], query: &str) -> Result<T> {
        let request = self.agent.get(self.address(segments) + query);
        self.read(self.prepare(request, READ_TIMEOUT).call())
    }

    pub fn look_up(&self, segments: &[&str], key: &str) -> Result<Lookup> {
        self.get(segments, &format!("?key={}", utf8_percent_encode(key, RESERVED)))
    }

    /// As [`get`](Self::get), and lets the UI know that it will be asked again within a second.
    pub fn watch<T: DeserializeOwned>(&self, segments: &[&str], query: &str) -> Result<T> {
        let request = self.agent.get(self.address(segments) + query).header(WATCHING, "1");
        self.read(self.prepare(request, READ_TIMEOUT).call())
    }

    pub fn post(&self, segments: &[&str], body: &impl Serialize) -> Result<()> {
        let request = self.agent.post(self.address(segments)).content_type("application/json");
        self.read::<IgnoredAny>(
            self.prepare(request, ACTION_TIMEOUT).send(serde_json::to_string(body)?),
        )?;
        Ok(())
    }

    /// The wait, or else the topology's message timeout.
    pub fn drain_secs(&self, topology: &Summary, wait: Option<Duration>) -> Result<u64> {
        Ok(match wait {
            Some(wait) => wait.as_secs(),
            None => self.get::<Topology>(&[&topology.id], "")?.msg_timeout.max(1),
        })
    }

    fn address(&self, segments: &[&str]) -> String {
        let encoded = segments.iter().map(|it| format!("/{}", utf8_percent_encode(it, RESERVED)));
        format!("{}/api/v1/topology{}", self.url, encoded.collect::<String>())
    }

    fn prepare<B>(&self, request: RequestBuilder<B>, timeout: Duration) -> RequestBuilder<B> {
        let request = request.config().timeout_global(Some(timeout)).build();
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn read<T: DeserializeOwned>(&self, answer: Result<Response<Body>, ureq::Error>) -> Result<T> {
        let url = &self.url;
        let (status, text) = answer
            .and_then(|mut answer| Ok((answer.status(), answer.body_mut().read_to_vec()?)))
            .map_err(|cause| {
                anyhow!(
                    "no answer from the UI at {url} ({cause}); check that the topology runs with \
                     `--ui`, or name another place with `--ui` or `--nimbus`"
                )
            })?;

        let foreign =
            || format!("{url} answered {status}, but not as a Storm UI; check the address");
        if status == StatusCode::UNAUTHORIZED {
            let fault = if self.token.is_some() { "refused the token" } else { "needs a token" };
            bail!(
                "the UI at {url} {fault}; set STORM_UI_TOKEN to the one that it was started with"
            );
        } else if !status.is_success() {
            let refusal = serde_json::from_slice::<Refusal>(&text);
            bail!(refusal.map_or_else(|_| foreign(), |it| it.error_message));
        }
        serde_json::from_slice(&text).map_err(|cause| anyhow!("{} ({cause})", foreign()))
    }
}

impl Steering for UiClient {
    fn list(&self) -> Result<Vec<Summary>> {
        let listed = self.get::<TopologyList>(&["summary"], "")?.topologies;
        let summaries = listed.into_iter().map(|it| it.summary).map(|it| Summary {
            name: it.name,
            id: it.id,
            status: it.status.to_string(),
            workers_total: it.workers_total,
            workers_unreachable: it.workers_unreachable,
            uptime_seconds: it.uptime.uptime_seconds,
        });
        Ok(summaries.collect())
    }

    fn errors(&self, topology: &Summary) -> Result<Vec<Reported>> {
        let (page, mut errors) = (self.get::<Topology>(&[&topology.id], "")?, Vec::new());
        for row in page.components().filter(|row| row.latest_error.is_some()) {
            let component: ComponentPage =
                self.get(&[&topology.id, "component", row.name()], "")?;
            errors.extend(component.component_errors.into_iter().rev().map(|it| Reported {
                time: it.occasion.error_time,
                source: row.name().to_owned(),
                message: it.error,
            }));
        }
        if let (Some(message), Some(time)) = (page.summary.failure, page.summary.end_time) {
            errors.push(Reported { time, source: "(the run)".to_owned(), message });
        }
        errors.sort_by_key(|error| error.time);
        Ok(errors)
    }

    fn set_active(&self, topology: &Summary, active: bool) -> Result<()> {
        self.post(&[&topology.id, if active { "activate" } else { "deactivate" }], &json!({}))
    }

    fn rebalance(&self, topology: &Summary, executors: &BTreeMap<String, usize>) -> Result<()> {
        let body = Rebalance {
            rebalance_options: RebalanceOptions {
                executors: executors.clone(),
                ..Default::default()
            },
        };
        self.post(&[&topology.id, "rebalance", "0"], &body)
    }

    fn kill(&self, topology: &Summary, wait: Option<Duration>) -> Result<Duration> {
        let secs = self.drain_secs(topology, wait)?;
        self.post(&[&topology.id, "kill", &secs.to_string()], &json!({}))?;
        Ok(Duration::from_secs(secs))
    }
}
