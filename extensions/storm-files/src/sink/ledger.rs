//! A hidden folder in which an exactly-once sink says how far it has come.
//!
//! Its file `ledger` is replaced whole, and that is the moment at which a batch is published. It has
//! one line of JSON, which any bytes may follow. Nothing is remembered between two holders of the
//! file `lock`, so a process that froze and wakes acts on what is there now.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use storm_core::Fault;
use storm_local::WriteError;

use super::append::{cannot_write, unless_missing};
use crate::durable::{create_folder, sync_name};

const VERSION: u32 = 1;
/// A holder takes milliseconds. After this long it is taken to be frozen, which is an outage.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Ledger {
    path: PathBuf,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    entries: T,
}

impl Ledger {
    /// Makes the folder if there is none, unless the sink's own, which is `within`, is away.
    pub fn lock(folder: &Path, within: &Path) -> io::Result<Self> {
        fs::metadata(within)?;
        create_folder(folder)?;
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            match Self::try_lock(folder)? {
                Some(ledger) => return Ok(ledger),
                None => thread::sleep(Duration::from_millis(1)),
            }
        }
        let words = format!("another process holds the lock in `{}`", folder.display());
        Err(io::Error::new(ErrorKind::ResourceBusy, words))
    }

    pub fn try_lock(folder: &Path) -> io::Result<Option<Self>> {
        let lock = File::options().append(true).create(true).open(folder.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { path: folder.join("ledger"), _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The entries, and the bytes that follow them.
    pub fn read<T: DeserializeOwned + Default>(&self) -> io::Result<(T, Vec<u8>)> {
        let Some(file) = unless_missing(File::open(&self.path))? else {
            return Ok(Default::default());
        };
        let (mut file, mut line, mut rest) = (BufReader::new(file), Vec::new(), Vec::new());
        file.read_until(b'\n', &mut line)?;
        file.read_to_end(&mut rest)?;
        match serde_json::from_slice(&line) {
            Ok(Versioned { version: VERSION, entries }) => Ok((entries, rest)),
            _ => Err(io::Error::new(
                ErrorKind::InvalidData,
                format!("`{}` is damaged, or newer than version {VERSION}", self.path.display()),
            )),
        }
    }

    pub fn write(&self, entries: &impl Serialize, rest: &[&[u8]]) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Versioned { version: VERSION, entries })?;
        line.push(b'\n');
        let draft = self.path.with_extension("draft");
        let mut file = File::create(&draft)?;
        let written = [&line[..]].iter().chain(rest).try_for_each(|part| file.write_all(part));
        written.and_then(|()| file.sync_data()).inspect_err(|_| _ = fs::remove_file(&draft))?;
        fs::rename(draft, &self.path)?;
        self.sync()
    }

    /// Whoever wrote it may have died before it was durable.
    pub fn sync(&self) -> io::Result<()> {
        sync_name(&self.path)
    }

    /// Removes the bytes that follow the line, which are this many.
    pub fn drop_rest(&self, length: usize) -> io::Result<()> {
        let file = File::options().write(true).open(&self.path)?;
        file.set_len(file.metadata()?.len() - length as u64)?;
        file.sync_data()
    }
}

/// What a publish returns when the marker is not the one that it was to replace.
pub fn marker_has_changed() -> io::Error {
    io::Error::other("its marker has changed, so it is read again")
}

pub fn failure(path: &Path, error: &io::Error) -> WriteError {
    match error.kind() {
        ErrorKind::InvalidData => WriteError::Fatal(Fault::new(format_args!(
            "{error}; run the program that wrote it, or restore it"
        ))),
        _ => WriteError::Outage(Fault::new(cannot_write(path.display(), error))),
    }
}
