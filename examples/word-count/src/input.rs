//! What can be counted, and the checks that come before counting.

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use storm_files::Input;

pub const BUILT_IN: Input = Input::Text(
    "\
the cow jumped over the moon
an apple a day keeps the doctor away
four score and seven years ago
snow white and the seven dwarfs
i am at two with nature
",
);

/// How much there is to read.
pub enum Extent {
    Bytes(u64),
    Unknown,
    /// Some of it comes from the keyboard.
    Typed,
}

pub fn parse(argument: OsString) -> Input {
    if argument == "-" { Input::Stdin } else { Input::File(argument.into()) }
}

/// Measures the inputs, and refuses a wrong name before anything starts.
pub fn survey(inputs: &[Input]) -> Result<Extent> {
    let mut total = Some(0);
    for input in inputs {
        let size = input.size().with_context(|| format!("cannot read {input}"))?;
        total = total.zip(size).map(|(total, size)| total + size);
    }
    let is_typed = inputs.contains(&Input::Stdin) && io::stdin().is_terminal();
    Ok(if is_typed { Extent::Typed } else { total.map_or(Extent::Unknown, Extent::Bytes) })
}

/// What a folder of state belongs to: the same files, in any order and however they are named. The
/// spout checks that they have not changed.
pub fn identify(inputs: &[Input]) -> Result<String> {
    let mut names = Vec::new();
    for input in inputs {
        names.push(match input {
            Input::File(path) if path.is_file() => {
                let path = path.canonicalize().with_context(|| format!("cannot read {input}"))?;
                Input::File(path).to_string()
            }
            Input::Text(_) => input.to_string(),
            _ => bail!("{input} cannot be read again, as `--state` needs; save it to a file first"),
        });
    }
    names.sort();
    Ok(names.join(", "))
}
