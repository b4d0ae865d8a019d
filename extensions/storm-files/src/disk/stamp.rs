//! What a file's metadata says of which file it is, and of whether it has changed.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The coarsest clock of a file system, which is FAT's.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// Inodes are reused at once, so the time of creation is part of it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
    /// In nanoseconds since 1970, or 0 if it is not known.
    pub created: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub id: FileId,
    pub size: u64,
    /// In nanoseconds since 1970.
    pub modified: u64,
}

impl FileId {
    /// Devices may be numbered anew at each boot, so this is all that a stored id can tell.
    pub fn may_be(self, found: Self) -> bool {
        self.inode == found.inode && (self.created == 0 || self.created == found.created)
    }
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let created = nanoseconds(metadata.created());
        #[cfg(unix)]
        let (device, inode) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.dev(), metadata.ino())
        };
        #[cfg(not(unix))]
        let (device, inode) = (0, created);
        let id = FileId { device, inode, created };
        Self { id, size: metadata.len(), modified: nanoseconds(metadata.modified()) }
    }

    /// `None` unless there is a regular file.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        match fs::metadata(path) {
            Ok(metadata) => Ok(metadata.is_file().then(|| Self::of(&metadata))),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// How long ago it was modified.
    pub fn age(&self) -> Duration {
        Duration::from_nanos(nanoseconds(Ok(SystemTime::now())).saturating_sub(self.modified))
    }

    /// Whether any change from now on would give it another stamp.
    pub fn is_settled(&self) -> bool {
        self.age() > CLOCK_STEP
    }
}

/// A number that any later change to the file would alter, if its metadata can promise that.
pub fn revision(metadata: &Metadata) -> Option<u64> {
    let stamp = Stamp::of(metadata);
    // A program can set the time of modification back, but not the time of change.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        u64::try_from(metadata.ctime()).ok()? * 1_000_000_000 + metadata.ctime_nsec() as u64
    };
    #[cfg(not(unix))]
    let changed = stamp.modified;
    let parts = [stamp.id.inode, stamp.size, stamp.modified, changed].map(u64::to_le_bytes);
    Stamp { modified: changed, ..stamp }.is_settled().then(|| xxh3_64(parts.as_flattened()))
}

fn nanoseconds(time: io::Result<SystemTime>) -> u64 {
    let since_1970 = time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    since_1970.map_or(0, |time| time.as_nanos() as u64)
}

/// A file was renamed or truncated between two looks at it. The remedy is to look again.
pub fn race() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "it is moved or truncated whenever it is looked at")
}

pub fn is_race(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}
