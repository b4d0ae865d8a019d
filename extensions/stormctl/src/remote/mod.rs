//! The two ways to reach topologies.

mod nimbus;
mod ui;

use std::collections::BTreeMap;
use std::env;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use storm_cluster::StormSubmitter;
pub use ui::UiClient;

const DEFAULT_UI: &str = "http://127.0.0.1:8080";

/// What both a UI and a Nimbus can do.
pub trait Steering {
    fn list(&self) -> Result<Vec<Summary>>;
    fn errors(&self, topology: &Summary) -> Result<Vec<Reported>>;
    fn set_active(&self, topology: &Summary, active: bool) -> Result<()>;
    fn rebalance(&self, topology: &Summary, executors: &BTreeMap<String, usize>) -> Result<()>;
    /// Returns the wait that applies.
    fn kill(&self, topology: &Summary, wait: Option<Duration>) -> Result<Duration>;

    /// The topology with this name, or else this id.
    fn find(&self, name: &str) -> Result<Summary> {
        let all = self.list()?;
        let by_name = all.iter().find(|it| it.name == name);
        if let Some(found) = by_name.or_else(|| all.iter().find(|it| it.id == name)) {
            return Ok(found.clone());
        }
        bail!("there is no topology `{name}`; {}", choices(all.iter().map(|it| &*it.name)))
    }
}

/// What both know of a topology.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub name: String,
    pub id: String,
    pub status: String,
    pub workers_total: usize,
    /// Nimbus does not say.
    pub workers_unreachable: usize,
    pub uptime_seconds: u64,
}

/// An error on record.
#[derive(Serialize)]
pub struct Reported {
    /// In seconds since 1970.
    pub time: u64,
    /// The component, or through Nimbus the slot, whose message then names the component.
    pub source: String,
    pub message: String,
}

pub enum Remote {
    Ui(UiClient),
    Nimbus(StormSubmitter),
}

impl Remote {
    /// A flag overrides both variables. It never guesses between two, as the command may be a kill.
    pub fn choose(ui: Option<String>, nimbus: Option<String>) -> Result<Self> {
        let named = match (ui, nimbus) {
            (None, None) => (variable("STORM_UI")?, variable("STORM_NIMBUS_SEEDS")?),
            flags => flags,
        };
        match named {
            (Some(_), Some(_)) => {
                bail!("both a UI and a Nimbus are named; give one of `--ui` and `--nimbus`")
            }
            (None, Some(seeds)) => Ok(Self::Nimbus(nimbus::submitter(&seeds))),
            (url, None) => {
                let url = url.as_deref().unwrap_or(DEFAULT_UI);
                UiClient::new(url, variable("STORM_UI_TOKEN")?).map(Self::Ui)
            }
        }
    }

    pub fn steering(&self) -> &dyn Steering {
        match self {
            Self::Ui(ui) => ui,
            Self::Nimbus(nimbus) => nimbus,
        }
    }
}

pub fn choices<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() {
        "there are none".into()
    } else {
        format!("choose from {}", names.join(", "))
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Err(env::VarError::NotUnicode(_)) => bail!("{name} must be UTF-8 text"),
        value => Ok(value.ok().filter(|value| !value.is_empty())),
    }
}
