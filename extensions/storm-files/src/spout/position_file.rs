//! The position file: JSON that says, for each path, where to go on reading.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::durable::sync_name;
use crate::read::Mark;

const VERSION: u64 = 1;

pub type Marks = BTreeMap<String, Mark>;

#[derive(Serialize, Deserialize)]
struct Stored<M> {
    version: u64,
    files: M,
}

#[derive(Deserialize)]
struct AnyVersion {
    version: u64,
}

pub struct PositionFile {
    path: PathBuf,
    /// A file of its own, since the position file is replaced at each save.
    _lock: File,
}

impl PositionFile {
    /// Locks it, and reads it if it exists.
    pub fn open(path: &Path) -> Result<(Self, Marks), String> {
        let open = || {
            let lock = File::create(beside(path, ".lock"))?;
            lock.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => {
                    io::Error::other("another spout is using it; give each its own")
                }
                TryLockError::Error(error) => error,
            })?;
            let marks = match fs::read(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Marks::new(),
                bytes => parse(&bytes?).map_err(io::Error::other)?,
            };
            Ok((Self { path: path.into(), _lock: lock }, marks))
        };
        open().map_err(|error: io::Error| {
            format!("cannot use the position file `{}`: {error}", path.display())
        })
    }

    /// After a crash at any point, the file holds either the old marks or these.
    pub fn save(&self, marks: &Marks) -> Result<(), String> {
        let save = || {
            let mut text = serde_json::to_vec_pretty(&Stored { version: VERSION, files: marks })?;
            text.push(b'\n');
            let draft_path = beside(&self.path, ".new");
            let mut draft = File::create(&draft_path)?;
            draft.write_all(&text)?;
            draft.sync_all()?;
            fs::rename(draft_path, &self.path)?;
            sync_name(&self.path)
        };
        save().map_err(|error| {
            format!(
                "cannot save the position file `{}`: {error}; until that is fixed, a restart will \
                 repeat lines",
                self.path.display()
            )
        })
    }
}

fn parse(bytes: &[u8]) -> Result<Marks, String> {
    let damaged = |error| {
        format!(
            "it is damaged, or another kind of file ({error}); remove it to read from the start"
        )
    };
    match serde_json::from_slice(bytes).map_err(damaged)? {
        AnyVersion { version: VERSION } => {
            serde_json::from_slice(bytes).map(|stored: Stored<_>| stored.files).map_err(damaged)
        }
        AnyVersion { version } => Err(format!(
            "it has version {version}, and this release reads version {VERSION}; use the release \
             that wrote it"
        )),
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
