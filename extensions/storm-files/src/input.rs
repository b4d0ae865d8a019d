//! What a spout can read.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// One input of a [`FileSpout`](crate::FileSpout). Paths and strings convert into files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// A file or a named pipe.
    File(PathBuf),
    /// Standard input.
    Stdin,
    /// Text that is part of the program.
    Text(&'static str),
}

impl Input {
    /// Its length in bytes, or `None` for a stream.
    ///
    /// # Errors
    /// If it is missing, is a folder, or may not be read.
    pub fn size(&self) -> io::Result<Option<u64>> {
        let path = match self {
            Self::File(path) => path,
            Self::Stdin => return Ok(None),
            Self::Text(text) => return Ok(Some(text.len() as u64)),
        };
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            return Err(io::Error::other("it is a folder; name the files in it"));
        }
        // A trial opening of a named pipe would hang up on its writer.
        metadata.is_file().then(|| File::open(path).map(|_| metadata.len())).transpose()
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::File(path) => Box::new(File::open(path)?),
            Self::Stdin => Box::new(io::stdin()),
            Self::Text(text) => Box::new(text.as_bytes()),
        })
    }

    /// How every error about this input is worded.
    pub(crate) fn cannot_read(&self, why: impl fmt::Display) -> String {
        format!("cannot read {self}: {why}")
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self::File(path.as_ref().into())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "`{}`", path.display()),
            Self::Stdin => f.write_str("standard input"),
            Self::Text(_) => f.write_str("the built-in text"),
        }
    }
}
