//! `state`: what a checkpoint store has, read from the store alone.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use serde_json::{Value, json};
use storm_local::{CheckpointSummary, Checkpoints, Inspector};

use crate::output::{Table, print, print_json, to_json, visible};

#[derive(Args)]
pub struct State {
    /// The store: a folder, or s3://BUCKET/PREFIX
    store: PathBuf,
    /// Print this state, as a line of JSON for each key
    #[arg(value_name = "COMPONENT.STATE")]
    state: Option<String>,
    /// Print only this key, such as 7 or '"text"'
    #[arg(long, value_name = "JSON", requires = "state", allow_hyphen_values = true, value_parser = key)]
    key: Option<Value>,
    /// Look at this savepoint, in place of the latest checkpoint
    #[arg(long, value_name = "NAME")]
    savepoint: Option<String>,
    /// Remove this savepoint
    #[arg(long, value_name = "NAME", conflicts_with_all = ["state", "savepoint"])]
    remove_savepoint: Option<String>,
}

fn key(text: &str) -> Result<Value, &'static str> {
    serde_json::from_str(text).map_err(|_| "write it as JSON, in which text has quotes: '\"m17\"'")
}

pub fn execute(options: &State, as_json: bool) -> Result<()> {
    let State { store, state, key, savepoint, remove_savepoint } = options;
    let inspector = Inspector::new(savepoint.iter().fold(open(store)?, Checkpoints::start_from))?;
    if let Some(name) = remove_savepoint {
        inspector.remove_savepoint(name)?;
        let line = format!("The savepoint `{name}` is removed.");
        return Ok(if as_json { print_json(&json!({ "removed": name })) } else { print(&[line]) }?);
    }
    match state {
        Some(state) => dump(&inspector, state, key.as_ref()),
        None => list(&inspector.list()?, savepoint.as_deref(), as_json),
    }
}

fn open(store: &Path) -> Result<Checkpoints> {
    match store.to_str().filter(|text| text.contains("://") || text.starts_with("s3:")) {
        None => Ok(Checkpoints::folder(store)),
        #[cfg(feature = "s3")]
        Some(url) => Ok(Checkpoints::store(storm_s3::S3Store::from_env(url)?)),
        #[cfg(not(feature = "s3"))]
        Some(_) => {
            bail!("this stormctl reads only folders; for S3, install it with `--features s3`")
        }
    }
}

fn dump(inspector: &Inspector, state: &str, key: Option<&Value>) -> Result<()> {
    let (mut out, mut written, mut rows) = (BufWriter::new(io::stdout()), Ok(()), 0);
    inspector.dump(state, key, |row| {
        rows += 1;
        if written.is_ok() {
            written = writeln!(out, "{}", to_json(&row));
        }
    })?;
    written.and_then(|()| out.flush())?;
    if key.is_some() && rows == 0 {
        bail!("`{state}` has nothing for that key");
    }
    Ok(())
}

fn list(all: &[CheckpointSummary], savepoint: Option<&str>, as_json: bool) -> Result<()> {
    let Some(chosen) = all.iter().find(|it| it.savepoint.as_deref() == savepoint) else {
        bail!("there is no such savepoint; leave `--savepoint` out to list them");
    };
    if as_json {
        return Ok(if savepoint.is_some() { print_json(chosen) } else { print_json(&all) }?);
    }
    let name = |it: &CheckpointSummary| it.savepoint.clone().unwrap_or_else(|| "(latest)".into());
    let mut checkpoints = Table::new(&["CHECKPOINT", ">NUMBER", "WRITTEN"]);
    for it in all {
        let written = it.written.map_or("-".into(), |time| time.to_string());
        checkpoints.push([name(it), it.number.to_string(), written]);
    }
    let mut states =
        Table::new(&[&visible(&format!("STATE OF {}", name(chosen))), ">TASKS", "TYPE"]);
    for state in &chosen.states {
        states.push([state.name.clone(), state.tasks.to_string(), state.outline.clone()]);
    }
    Ok(print(&[checkpoints.lines(), vec![String::new()], states.lines()].concat())?)
}
