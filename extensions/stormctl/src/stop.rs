//! `stop` and `savepoint`.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use crate::remote::{Remote, Summary};

const NIMBUS_POLL: Duration = Duration::from_millis(500);
const NEEDS_UI: &str = "Nimbus cannot ask for a savepoint; submit the topology with `--ui`, and give \
                        this command that address with `--ui`";

#[derive(Args)]
pub struct Stop {
    /// The topology
    pub name: String,
    /// How long tuples may drain [default: the message timeout, or 30 through Nimbus]
    #[arg(short, long, value_name = "SECS")]
    wait: Option<u32>,
    /// Keep the last checkpoint under this name. It needs a UI
    #[arg(long, value_name = "NAME")]
    savepoint: Option<String>,
}

/// Returns what has become of the topology, once it has ended.
pub fn stop(remote: &Remote, topology: &Summary, options: &Stop) -> Result<String> {
    let wait = options.wait.map(|secs| Duration::from_secs(secs.into()));
    match (remote, options.savepoint.as_deref()) {
        (Remote::Ui(ui), savepoint) => {
            let secs = ui.drain_secs(topology, wait)?.to_string();
            let path = [&*topology.id, "stop", &secs].into_iter().chain(savepoint);
            ui.post(&path.collect::<Vec<_>>(), &json!({}))?;
            Ok(savepoint
                .map_or("has stopped".into(), |it| format!("has stopped at the savepoint `{it}`")))
        }
        (Remote::Nimbus(_), Some(_)) => bail!(NEEDS_UI),
        (Remote::Nimbus(_), None) => {
            let nimbus = remote.steering();
            nimbus.kill(topology, wait)?;
            while nimbus.list()?.iter().any(|listed| listed.id == topology.id) {
                sleep(NIMBUS_POLL);
            }
            Ok("is gone from Storm, and its workers' logs say how it ended".into())
        }
    }
}

pub fn savepoint(remote: &Remote, topology: &Summary, name: &str) -> Result<String> {
    let Remote::Ui(ui) = remote else { bail!(NEEDS_UI) };
    ui.post(&[&topology.id, "savepoint", name], &json!({}))?;
    Ok(format!("has the savepoint `{name}`"))
}
