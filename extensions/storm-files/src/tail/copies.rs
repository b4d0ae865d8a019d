//! Tells a copy that is being made, or a snapshot, from a file that has lines of its own.

use std::io;
use std::path::{Path, PathBuf};

use super::file::Tail;
use super::survey::DISTINCT_BYTES;
use crate::disk::names::{self, Kinship};
use crate::disk::{Fingerprint, Handle, Stamp, race};
use crate::position::Role;

/// A file that a relative may be a copy of.
pub struct Original {
    pub path: PathBuf,
    stamp: Stamp,
    handle: Option<Handle>,
    /// What it must still begin with, if a copy may have any name. Otherwise a copy has its name, and
    /// the suffix of a compression.
    start: Option<Fingerprint>,
    /// Its tail, if only that one's handle leads to it.
    pub removed: Option<u64>,
}

impl Original {
    pub fn new(path: &Path, stamp: Stamp) -> Self {
        Self { path: path.into(), stamp, handle: None, start: None, removed: None }
    }

    /// That it is still where it was.
    pub fn check(&self) -> io::Result<()> {
        let is_there = Stamp::at(&self.path)?.is_some_and(|stamp| stamp.id == self.stamp.id);
        if is_there || self.removed.is_some() { Ok(()) } else { Err(race()) }
    }

    pub fn of(tail: &Tail) -> Self {
        let (known, is_removed) = (&tail.known, tail.is_removed);
        let kinship = Kinship::of(&names::of(&known.log), &names::of(&known.path));
        let is_unfiled = known.role != Role::Earlier && !kinship.is_some_and(|it| it.is_certain);
        let start = (is_removed || is_unfiled).then_some(known.fingerprint);
        Self {
            handle: tail.handle.clone(),
            start,
            removed: is_removed.then_some(known.serial),
            ..Self::new(&known.path, known.stamp)
        }
    }
}

/// A copy is left alone while its original is there. It may be unfinished, or a snapshot.
pub fn original_of<'a>(
    copy: &Handle,
    path: &Path,
    originals: &'a [Original],
) -> io::Result<Option<&'a Original>> {
    let (content, name) = (content_of(copy)?, names::of(path));
    let unpacked = path.with_file_name(names::without_suffix(&name));
    for original in originals.iter().filter(|it| it.start.is_some() || it.path == unpacked) {
        let handle = original.handle.clone();
        let handle = handle.map_or_else(|| Handle::open(&original.path, original.stamp), Ok)?;
        if handle.begins_with(content)? {
            return Ok(Some(original));
        } else if !original.start.map_or(Ok(true), |start| handle.begins_with(start))? {
            return Err(race());
        }
    }
    Ok(None)
}

/// If it is a copy of the file at `path`, what that begins with.
pub fn copied_from(copy: &Handle, path: &Path, seen: Stamp) -> io::Result<Option<Fingerprint>> {
    let content = content_of(copy)?;
    Ok(Handle::open(path, seen)?.begins_with(content)?.then_some(content))
}

/// Enough of it to tell, since it is compared at each survey.
fn content_of(copy: &Handle) -> io::Result<Fingerprint> {
    let length = if copy.is_packed()? { DISTINCT_BYTES } else { u64::MAX };
    Ok(copy.content_fingerprint(length)?.0)
}
