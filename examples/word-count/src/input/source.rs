//! What can be counted, and the checks that come before counting.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

const BUILT_IN: &str = "\
the cow jumped over the moon
an apple a day keeps the doctor away
four score and seven years ago
snow white and the seven dwarfs
i am at two with nature
";

#[derive(Clone)]
pub enum Input {
    File(PathBuf),
    Stdin,
    BuiltIn,
}

/// How much there is to read.
pub enum Extent {
    Bytes(u64),
    Unknown,
    /// Some of it comes from the keyboard.
    Typed,
}

/// Measures the inputs, and refuses a wrong name now, not after counting the files before it.
pub fn survey(inputs: &[Input]) -> Result<Extent> {
    inputs.iter().try_fold(Extent::Bytes(0), |so_far, input| {
        Ok(match (so_far, input.extent().with_context(|| input.cannot_read())?) {
            (Extent::Bytes(so_far), Extent::Bytes(more)) => Extent::Bytes(so_far + more),
            (Extent::Typed, _) | (_, Extent::Typed) => Extent::Typed,
            _ => Extent::Unknown,
        })
    })
}

impl Input {
    pub(super) fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Self::File(path) => Box::new(File::open(path)?),
            Self::Stdin => Box::new(io::stdin()),
            Self::BuiltIn => Box::new(BUILT_IN.as_bytes()),
        })
    }

    /// How every error about this input begins.
    pub(super) fn cannot_read(&self) -> String {
        format!("cannot read {self}")
    }

    fn extent(&self) -> Result<Extent> {
        let path = match self {
            Self::File(path) => path,
            Self::Stdin if io::stdin().is_terminal() => return Ok(Extent::Typed),
            Self::Stdin => return Ok(Extent::Unknown),
            Self::BuiltIn => return Ok(Extent::Bytes(BUILT_IN.len() as u64)),
        };
        let metadata = fs::metadata(path)?;
        ensure!(!metadata.is_dir(), "it is a folder; name the files in it");
        // A trial opening of a named pipe would hang up on its writer.
        if !metadata.is_file() {
            return Ok(Extent::Unknown);
        }
        File::open(path)?;
        Ok(Extent::Bytes(metadata.len()))
    }
}

impl From<OsString> for Input {
    fn from(argument: OsString) -> Self {
        if argument == "-" { Self::Stdin } else { Self::File(argument.into()) }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "`{}`", path.display()),
            Self::Stdin => f.write_str("standard input"),
            Self::BuiltIn => f.write_str("the built-in sentences"),
        }
    }
}
