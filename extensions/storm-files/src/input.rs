//! What a spout can read.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::compression::{self, Stream};

/// One input of a [`FileSpout`](crate::FileSpout). Paths and strings convert into files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// A file, a named pipe, a folder, or a pattern such as `logs/*.log`.
    File(PathBuf),
    /// Standard input.
    Stdin,
    /// Text that is part of the program.
    Text(&'static str),
}

impl Input {
    /// Its length in bytes, or `None` for a stream or a compressed file.
    ///
    /// # Errors
    /// If it is not one file, or may not be read.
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
        let is_plain = metadata.is_file() && !compression::is_packed(File::open(path)?)?;
        Ok(is_plain.then_some(metadata.len()))
    }

    pub(crate) fn open(&self) -> io::Result<Stream> {
        match self {
            Self::File(path) => compression::unpack(File::open(path)?),
            Self::Stdin => compression::unpack(io::stdin()),
            Self::Text(text) => Ok(Box::new(text.as_bytes())),
        }
    }

    /// Whether it is a regular file.
    pub(crate) fn is_file(&self) -> bool {
        matches!(self, Self::File(path) if path.is_file())
    }

    /// As a dead letter has it.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Stdin | Self::Text(_) => "-".into(),
        }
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
