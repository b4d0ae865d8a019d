//! `lookup`: what a running topology's state has for one key.

use anyhow::{Result, bail};
use clap::Args;

use crate::output::{print, print_json, to_json};
use crate::remote::{Remote, Steering};

#[derive(Args)]
pub struct Lookup {
    /// The topology
    name: String,
    /// The bolt, and its state's parameter
    #[arg(value_name = "BOLT.STATE", value_parser = state)]
    state: (String, String),
    /// The key in JSON, such as 7 or '"text"'
    #[arg(allow_negative_numbers = true)]
    key: String,
}

fn state(text: &str) -> Result<(String, String), &'static str> {
    let (bolt, state) =
        text.rsplit_once('.').ok_or("write it as BOLT.STATE, such as totals.total")?;
    Ok((bolt.to_owned(), state.to_owned()))
}

pub fn execute(remote: &Remote, options: &Lookup, as_json: bool) -> Result<()> {
    let Remote::Ui(ui) = remote else {
        bail!(
            "Nimbus cannot look up a key; submit the topology with `--ui`, and give this command that address with `--ui`"
        );
    };
    let Lookup { name, state: (bolt, state), key } = options;
    let answer = ui.look_up(&[&ui.find(name)?.id, "state", bolt, state], key)?;
    if as_json {
        return Ok(print_json(&answer)?);
    } else if !answer.found {
        bail!("`{bolt}.{state}` has nothing for that key");
    }
    let cover =
        if answer.checkpointed { "A checkpoint has" } else { "No checkpoint is known to have" };
    print(&[to_json(&answer.value)])?;
    eprintln!("{cover} this value.");
    Ok(())
}
