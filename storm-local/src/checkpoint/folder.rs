//! A store in a folder.

use std::fmt::{self, Display};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use storm_core::Fault;
use storm_core::checkpoint::Store;

/// A file is written under a name like this, and locked meanwhile. It is then renamed.
const DRAFT_PREFIX: &str = ".storm-draft-";
const DRAFT_SUFFIX: &str = ".tmp";

pub struct Folder {
    path: PathBuf,
    /// One that has only read leaves even abandoned drafts alone.
    has_written: AtomicBool,
}

impl Folder {
    pub fn new(path: &Path) -> Self {
        // The process may change its directory later.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Self { path, has_written: false.into() }
    }

    fn write_new(&self, name: &str, chunks: &[&[u8]]) -> io::Result<bool> {
        self.has_written.store(true, Relaxed);
        make_durably(&self.path)?;
        let mut drafts = tempfile::Builder::new();
        drafts.prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX);
        let draft = drafts.make_in(&self.path, |path| File::create_new(path))?;
        // Without the lock, the worst case is the retry below.
        let _ = draft.as_file().try_lock();
        let mut writer = BufWriter::new(draft.as_file());
        chunks.iter().try_for_each(|chunk| writer.write_all(chunk))?;
        writer.into_inner()?.sync_all()?;

        let is_new = match draft.persist_noclobber(self.path.join(name)).map_err(|it| it.error) {
            Ok(_) => true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(io::Error::new(ErrorKind::Interrupted, "its draft was removed"));
            }
            Err(error) => return Err(error),
        };
        // Also if it exists: it may be from an attempt that failed just here.
        sync_folder(&self.path)?;
        Ok(is_new)
    }

    fn names(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let Ok(name) = entry?.file_name().into_string() else { continue };
            if !(name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX)) {
                names.push(name);
            } else if self.has_written.load(Relaxed) {
                // A draft that stays does no harm, and the next listing tries again.
                let _ = remove_if_abandoned(&self.path.join(name));
            }
        }
        Ok(names)
    }
}

impl Store for Folder {
    fn create(&self, name: &str, chunks: &[&[u8]]) -> Result<bool, Fault> {
        self.write_new(name, chunks).map_err(classify)
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        if_found(fs::read(self.path.join(name)))
    }

    fn list(&self) -> Result<Vec<String>, Fault> {
        if self.path.as_os_str().is_empty() {
            return Err(Fault::new("the folder's path is empty"));
        }
        if_found(self.names()).map(Option::unwrap_or_default)
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        if_found(fs::remove_file(self.path.join(name))).map(drop)
    }
}

impl Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// Makes a folder, and those above it, so that they survive a power cut.
fn make_durably(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.is_dir()) else { return Ok(()) };
    make_durably(parent)?;
    fs::create_dir_all(folder)?;
    sync_folder(parent)
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    // Elsewhere a folder cannot be opened.
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

fn remove_if_abandoned(draft: &Path) -> io::Result<()> {
    match File::options().write(true).open(draft)?.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(()),
        _ => fs::remove_file(draft),
    }
}

fn if_found<T>(result: io::Result<T>) -> Result<Option<T>, Fault> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(classify),
    }
}

fn classify(error: io::Error) -> Fault {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            Fault::transient(format_args!("{error}; make room on its disk"))
        }
        ErrorKind::Interrupted
        | ErrorKind::TimedOut
        | ErrorKind::ResourceBusy
        | ErrorKind::StaleNetworkFileHandle
        | ErrorKind::HostUnreachable
        | ErrorKind::NetworkUnreachable
        | ErrorKind::NetworkDown
        | ErrorKind::NotConnected => Fault::transient(error),
        _ => Fault::new(error),
    }
}
