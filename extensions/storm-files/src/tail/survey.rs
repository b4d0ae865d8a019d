//! What the steps of one survey share.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::files::Files;
use crate::disk::{FileId, Folders, Found, Handle, Relative, Stamp, is_race};
use crate::input::Input;
use crate::position::{Known, Role};

/// Banners are taken to be shorter than this, so a longer start tells a file from any other.
pub const DISTINCT_BYTES: u64 = 64 << 10;

pub struct Survey<'a> {
    pub files: &'a mut Files,
    pub folders: &'a mut Folders,
    pub now: Instant,
    /// Whether files are kept open before they are read, in case they are removed meanwhile.
    pub holds: bool,
    /// What the inputs name now, each with its input.
    pub matches: HashMap<FileId, (usize, Found)>,
    /// The files that are accounted for.
    pub claimed: HashSet<FileId>,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Outcome {
    /// Files that could not be looked at.
    pub errors: Vec<String>,
    /// Whether a file moved while it was being looked at, which leaves the survey incomplete.
    pub has_raced: bool,
    pub losses: Vec<String>,
}

/// What has been learnt of a log that bears on whether whole files of it have been missed.
#[derive(Clone, Default, PartialEq)]
pub struct Evidence {
    /// The tail of its file, if that has just been removed while it was open.
    pub removed: Option<u64>,
    /// The tails whose files have been removed, and that a rotated file is a copy of.
    pub copied: Vec<u64>,
    /// Rotated files have turned up that were never seen under its name.
    pub has_unseen_files: bool,
    /// So little was known of its file that any rotated one could be that file.
    pub is_ambiguous: bool,
}

pub type Evidences = HashMap<PathBuf, Evidence>;

impl Outcome {
    pub fn note(&mut self, path: &Path, error: &io::Error) {
        self.has_raced |= is_race(error);
        self.errors.push(Input::from(path).cannot_read(error));
    }
}

impl<'a> Survey<'a> {
    pub fn begin(
        files: &'a mut Files,
        folders: &'a mut Folders,
        now: Instant,
        holds: bool,
    ) -> Self {
        let mut outcome = Outcome::default();
        folders.expire();
        let found = files.inputs.list(|path, error| outcome.note(path, &error));
        // Of several names for a file, the first counts.
        let matches = found.into_iter().rev().map(|found| (found.1.stamp.id, found)).collect();
        Self { files, folders, now, holds, matches, claimed: HashSet::new(), outcome }
    }

    pub fn relatives(&mut self, log: &Path) -> io::Result<Vec<Relative>> {
        let mut relatives = self.folders.relatives(log)?;
        relatives.retain(|relative| !self.files.inputs.is_position_file(&relative.path));
        Ok(relatives)
    }

    /// Notes that a tail has moved, and does not have its log's name.
    pub fn retire(&mut self, serial: u64) {
        let tail = &mut self.files[serial];
        if tail.known.role == Role::Live {
            let known = tail.known_mut();
            (known.role, known.may_grow) = (Role::Rotated, false);
            if !tail.is_restored {
                tail.changed_at = self.now;
            }
        }
        self.files.moved.insert(serial);
    }
}

/// Whether a file has the name of its log now, and begins with all that it was known to have.
pub fn has_lookalike(known: &Known) -> bool {
    let Ok(Some(stamp)) = Stamp::at(&known.log) else { return false };
    let handle = Handle::open(&known.log, stamp);
    handle.and_then(|handle| handle.begins_with(known.fingerprint)).unwrap_or(false)
}
