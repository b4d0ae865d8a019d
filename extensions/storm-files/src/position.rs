//! What is stored of each partition, in a position file or a checkpoint.
//!
//! A partition is one file for as long as it exists, under whatever names. Its position has all that
//! it takes to find the file again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use storm_core::Timestamp;

use crate::disk::{Fingerprint, Stamp};
use crate::text::Place;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// In a file that is followed or resumed.
    File {
        place: Place,
        is_at_end: bool,
        known: Arc<Known>,
        /// Its [event time](crate::event_time), which a restart cannot learn from a file that is quiet.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        time: Option<Timestamp>,
    },
    /// Its file has gone, and there is nothing to remember.
    Gone,
    /// The partition is an input. Rotated files that turn up beside it from now on are to be read.
    Watched,
    /// In an input that is read once through, and is known by its name.
    Stream(Bookmark),
}

/// How far an input has been emitted, and what it takes to tell that it has not changed since.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    pub place: Place,
    pub is_at_end: bool,
    /// How much had been read, once decompressed, which is at least as far as the place.
    pub length: u64,
    /// Of all of that.
    pub crc32: u32,
    /// On disk, when it was opened.
    pub size: u64,
    /// While the file still has this, its content need not be read again to be checked.
    pub revision: Option<u64>,
}

impl Bookmark {
    pub const START: Self = Self {
        place: Place::START,
        is_at_end: false,
        length: 0,
        crc32: 0,
        size: 0,
        revision: None,
    };
}

/// A file as it was last seen.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Known {
    /// Files are numbered in the order that they are to be read in.
    pub serial: u64,
    /// The input, or the file of a folder or pattern, that led to it.
    #[serde(serialize_with = "as_text")]
    pub name: PathBuf,
    /// Where it was written, with links followed. Rotated files are named after this.
    #[serde(serialize_with = "as_text")]
    pub log: PathBuf,
    /// Where it is.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    pub role: Role,
    /// Whether it was named outright or has been seen to grow, so that it is taken to have a writer.
    pub may_grow: bool,
    pub is_packed: bool,
    pub stamp: Stamp,
    /// Of its bytes as they are on disk. Unless it is packed, nothing is read beyond these.
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It has the log's name.
    Live,
    Rotated,
    /// It was rotated before its input was first watched, and is never read.
    Earlier,
}

impl Known {
    pub fn partition_name(&self) -> String {
        format!("{}#{}", self.name.display(), self.serial)
    }

    pub fn serial_of(partition: &str) -> Option<u64> {
        partition.rsplit_once('#')?.1.parse().ok()
    }
}

/// A file whose name is not Unicode is found again by its inode.
fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
