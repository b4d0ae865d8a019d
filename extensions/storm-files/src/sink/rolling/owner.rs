//! Says whose each unfinished file is, so that those of a task that has died get finished.
//!
//! A task draws an id, and holds a lock on `.ID.EXTENSION.lock` in the folder for as long as it has
//! unfinished files. They have that id in their names. A lock that nobody holds is a dead task's.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::name;
use crate::durable::sync_name;
use crate::sink::append::unless_missing;
use crate::sink::format::Format;

const UNFINISHED: &str = "unfinished";

pub struct Owner {
    id: String,
    format: Format,
    path: PathBuf,
    _lock: File,
}

impl Owner {
    pub fn new(folder: &Path, format: Format) -> io::Result<Self> {
        loop {
            let id = format!("{:08x}", RandomState::new().hash_one(0) as u32);
            if let Some(owner) = Self::claim(folder, &id, format)? {
                return Ok(owner);
            }
        }
    }

    fn claim(folder: &Path, id: &str, format: Format) -> io::Result<Option<Self>> {
        let path = folder.join(format!(".{id}.{}.lock", format.extension()));
        let lock = match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            created => created?,
        };
        lock.lock()?;
        sync_name(&path)?;
        // Until it was locked, another task could take it for a dead one's, and remove it.
        Ok(fs::exists(&path)?.then(|| Self { id: id.to_owned(), format, path, _lock: lock }))
    }

    /// Makes its lock again if that has been removed. It fails if the whole folder is away.
    pub fn renew(&mut self, folder: &Path) -> io::Result<()> {
        if !fs::exists(&self.path)? {
            *self = Self::claim(folder, &self.id, self.format)?.ok_or(ErrorKind::ResourceBusy)?;
        }
        Ok(())
    }

    /// Call it once all of its files are finished.
    pub fn release(&self) -> io::Result<()> {
        unless_missing(fs::remove_file(&self.path)).map(drop)
    }

    /// The hidden path of a new file. `start` is its folder and the start of its name.
    pub fn path_for(&self, start: &Path, number: u64) -> PathBuf {
        let name = name::of_file(start, &self.id, number, self.format);
        start.with_file_name(format!(".{name}.{UNFINISHED}"))
    }

    /// Mends and finishes the files that dead tasks have left.
    pub fn recover(folder: &Path, format: Format) -> io::Result<()> {
        let (mut dead, ending) = (Vec::new(), format!(".{}.lock", format.extension()));
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let id = name_of(&path).strip_prefix('.').and_then(|name| name.strip_suffix(&ending));
            let Some(id) = id.filter(|id| u32::from_str_radix(id, 16).is_ok()).map(str::to_owned)
            else {
                continue;
            };
            let Some(lock) = unless_missing(File::options().write(true).open(&path))? else {
                continue;
            };
            match lock.try_lock() {
                Ok(()) => dead.push(Self { id, format, path, _lock: lock }),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        if !dead.is_empty() {
            finish_files_of(&dead, folder)?;
        }
        dead.iter().try_for_each(Self::release)
    }

    fn owns(&self, path: &Path) -> bool {
        let ending = format!(".{}.{UNFINISHED}", self.format.extension());
        let name = name_of(path).strip_prefix('.').and_then(|name| name.strip_suffix(&ending));
        name.is_some_and(|name| name.rsplit('-').nth(1) == Some(&self.id))
    }
}

fn finish_files_of(dead: &[Owner], folder: &Path) -> io::Result<()> {
    let entries = match fs::read_dir(folder) {
        // Such as `lost+found`, where no sink of this user has written.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(()),
        entries => unless_missing(entries)?,
    };
    for entry in entries.into_iter().flatten() {
        let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)))?;
        if kind.is_dir() {
            finish_files_of(dead, &path)?;
        } else if let Some(owner) = dead.iter().find(|owner| owner.owns(&path)) {
            let mut file = File::options().read(true).write(true).open(&path)?;
            let length = owner.format.tail(&mut file, 0)?.mend(&mut file)?;
            finish(&path, &finished_path(&path), length)?;
        }
    }
    Ok(())
}

/// The path that a hidden file gets when it is finished.
pub fn finished_path(hidden: &Path) -> PathBuf {
    hidden.with_file_name(&name_of(hidden)[1..]).with_extension("")
}

/// Gives a file its last name, or removes it if it has nothing. Only its first `length` bytes count.
pub fn finish(hidden: &Path, finished: &Path, length: u64) -> io::Result<()> {
    if length == 0 {
        return unless_missing(fs::remove_file(hidden)).map(drop);
    }
    // An earlier try may have failed only in the sync.
    if !fs::exists(finished)? {
        let file = File::options().write(true).open(hidden)?;
        if file.metadata()?.len() > length {
            file.set_len(length)?;
        }
        // A dead task's last write may not have reached the disk.
        file.sync_data()?;
        fs::rename(hidden, finished)?;
    }
    sync_name(finished)
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
