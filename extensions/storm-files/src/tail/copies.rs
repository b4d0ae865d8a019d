//! Tells a copy that is being made, or a snapshot, from a file that has lines of its own.

use std::io;
use std::path::{Path, PathBuf};

use super::file::Tail;
use super::survey::{DISTINCT_BYTES, Survey};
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

/// A relative that may be a copy.
pub struct Candidate {
    pub handle: Handle,
    /// Of all its content, or of the start if it is packed.
    pub content: Fingerprint,
    stamp: Stamp,
    is_packed: bool,
    /// Its path before any compression.
    unpacked: PathBuf,
}

impl Candidate {
    pub fn open(path: &Path, stamp: Stamp) -> io::Result<Self> {
        let handle = Handle::open(path, stamp)?;
        let is_packed = handle.is_packed()?;
        let length = if is_packed { DISTINCT_BYTES } else { u64::MAX };
        let (content, _) = handle.content_fingerprint(length)?;
        let unpacked = path.with_file_name(names::without_suffix(&names::of(path)));
        Ok(Self { handle, content, stamp, is_packed, unpacked })
    }

    /// A copy is left alone while its original is there. It may be unfinished, or a snapshot.
    pub fn original<'a>(
        &self,
        survey: &mut Survey,
        originals: &'a [Original],
    ) -> io::Result<Option<&'a Original>> {
        let has_its_name = |it: &Original| it.path.as_os_str() == self.unpacked.as_os_str();
        for original in originals.iter().filter(|it| it.start.is_some() || has_its_name(it)) {
            let handle = original.handle.clone();
            let handle = handle.map_or_else(|| Handle::open(&original.path, original.stamp), Ok)?;
            if handle.begins_with(self.content)? && handle.begins_with(self.whole(survey)?)? {
                return Ok(Some(original));
            } else if !original.start.map_or(Ok(true), |start| handle.begins_with(start))? {
                return Err(race());
            }
        }
        Ok(None)
    }

    /// A packed file is unpacked to its end only once, when it is no longer being written.
    fn whole(&self, survey: &mut Survey) -> io::Result<Fingerprint> {
        let is_growing = survey.holds && !self.stamp.is_settled();
        if !self.is_packed || self.content.length < DISTINCT_BYTES || is_growing {
            return Ok(self.content);
        }
        if let Some((stamp, whole)) = survey.files.contents.get(&self.stamp.id)
            && *stamp == self.stamp
        {
            return Ok(*whole);
        }
        let (whole, _) = self.handle.content_fingerprint(u64::MAX)?;
        survey.files.contents.insert(self.stamp.id, (self.stamp, whole));
        Ok(whole)
    }
}
