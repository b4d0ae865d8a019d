//! The position file: JSON that has the position of each partition.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::disk::{FileId, Fingerprint, Stamp, resolve};
use crate::durable::sync_name;
use crate::position::{Known, Position, Role};
use crate::text::Place;

const VERSION: u64 = 2;
const LOCK: &str = ".lock";
const DRAFT: &str = ".new";

type Positions = BTreeMap<String, Position>;

#[derive(Serialize, Deserialize)]
struct Stored<P> {
    version: u64,
    partitions: P,
}

#[derive(Deserialize)]
struct AnyVersion {
    version: u64,
}

#[derive(Deserialize)]
struct Version1 {
    files: BTreeMap<PathBuf, Mark>,
}

/// What version 1 has of each path.
#[derive(Deserialize)]
struct Mark {
    offset: u64,
    line: u64,
    inode: u64,
    head_bytes: u64,
    head_xxh3: u64,
}

pub struct PositionFile {
    path: PathBuf,
    positions: Positions,
    /// A file of its own, since the position file is replaced at each save.
    lock: File,
}

impl PositionFile {
    /// Locks it, reads it if it exists, and makes sure that it can be saved.
    pub fn open(path: &Path) -> Result<Self, String> {
        let open = || {
            let lock = File::create(beside(path, LOCK))?;
            lock.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => {
                    io::Error::other("another spout is using it; give each its own")
                }
                TryLockError::Error(error) => error,
            })?;
            let positions = match Stamp::at(path)? {
                None if !path.exists() => Positions::new(),
                stamp => parse(&fs::read(path)?, stamp.unwrap_or_default().modified)?,
            };
            File::create(beside(path, DRAFT))?;
            fs::remove_file(beside(path, DRAFT))?;
            Ok(Self { path: path.into(), positions, lock })
        };
        open().map_err(|error: io::Error| {
            format!("cannot use the position file `{}`: {error}", path.display())
        })
    }

    /// The files that it takes up, which are never inputs.
    pub fn paths(path: &Path) -> [PathBuf; 3] {
        ["", LOCK, DRAFT].map(|suffix| resolve(&beside(path, suffix)))
    }

    pub fn positions(&self) -> Vec<(String, Position)> {
        self.positions.clone().into_iter().collect()
    }

    /// The next save has these in place of what was read.
    pub fn replace(&mut self, positions: Vec<(String, Position)>) {
        self.positions = positions.into_iter().collect();
    }

    /// After a crash at any point, the file has either all of these or none.
    pub fn save<'a>(
        &mut self,
        moved: impl Iterator<Item = (&'a str, &'a Position)>,
    ) -> Result<(), String> {
        for (name, position) in moved {
            match position {
                Position::Gone => self.positions.remove(name),
                position => self.positions.insert(name.into(), position.clone()),
            };
        }
        let save = || {
            let stored = Stored { version: VERSION, partitions: &self.positions };
            let mut text = serde_json::to_vec_pretty(&stored)?;
            text.push(b'\n');
            let draft_path = beside(&self.path, DRAFT);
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

/// Closing is not enough: a child process that is being started has a copy of the descriptor.
impl Drop for PositionFile {
    fn drop(&mut self) {
        _ = self.lock.unlock();
    }
}

fn parse(bytes: &[u8], saved_at: u64) -> io::Result<Positions> {
    let positions =
        serde_json::from_slice(bytes).and_then(|AnyVersion { version }| match version {
            1 => serde_json::from_slice(bytes).map(|stored| Ok(upgrade(stored, saved_at))),
            VERSION => serde_json::from_slice(bytes).map(|stored: Stored<_>| Ok(stored.partitions)),
            _ => Ok(Err(io::Error::other(format!(
                "it has version {version}, and this release reads up to version {VERSION}; use the \
             release that wrote it"
            )))),
        });
    positions.map_err(|error| {
        io::Error::other(format!(
            "it is damaged, or another kind of file ({error}); remove it to read from the start"
        ))
    })?
}

fn upgrade(stored: Version1, saved_at: u64) -> Positions {
    let positions = stored.files.into_iter().zip(0..).map(|((name, mark), serial)| {
        let Mark { offset, line, inode, head_bytes, head_xxh3 } = mark;
        let (log, length) = (resolve(&name), offset.max(head_bytes));
        let id = FileId { inode, ..FileId::default() };
        let known = Arc::new(Known {
            serial,
            name,
            path: log.clone(),
            log,
            role: Role::Live,
            may_grow: true,
            is_packed: false,
            stamp: Stamp { id, size: length, modified: saved_at },
            fingerprint: Fingerprint { length, head_xxh3, tail_xxh3: None },
        });
        let place = Place { offset, line, ..Place::START };
        (known.partition_name(), Position::File { place, is_at_end: false, known, time: None })
    });
    positions.collect()
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
