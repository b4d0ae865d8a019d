//! Decides which of the files round one log are new, and have lines of their own.

use std::path::{Path, PathBuf};
use std::{io, mem};

use super::copies::{Candidate, Original};
use super::survey::{Evidence, Survey};
use crate::disk::{Fingerprint, Handle, Relative, Stamp, is_race, names, race};
use crate::position::{Known, Role};

/// A path that is written to, and what is known of it.
pub struct Log {
    pub path: PathBuf,
    pub input: usize,
    pub name: PathBuf,
    /// Those whose files have been found, oldest first.
    pub tails: Vec<u64>,
    /// When the last of those that have not was modified.
    pub missing_since: Option<u64>,
    /// The file that has the path, if it is not one of those.
    pub newcomer: Option<Stamp>,
}

pub struct NewFile {
    pub input: usize,
    pub known: Known,
    /// No later than that of the next file of its log.
    pub written: u64,
}

struct Examination<'a, 's> {
    survey: &'a mut Survey<'s>,
    log: &'a Log,
    evidence: &'a mut Evidence,
    /// The tail that has the log's name, or else the new file that has it.
    live: Option<u64>,
    newcomer: Option<Stamp>,
    /// What the newcomer must still begin with, since a copy of that has been left alone.
    start: Fingerprint,
    originals: Vec<Original>,
    /// Whether those have been seen to be where they were, since the folder was listed.
    is_checked: bool,
}

/// A log's new files, oldest first. If its name is a link, `former` is where that led before.
pub fn examine(
    survey: &mut Survey,
    log: &Log,
    former: Option<&Path>,
    evidence: &mut Evidence,
) -> io::Result<Vec<NewFile>> {
    // It may have been taken for a rotated file of another log.
    let newcomer = log.newcomer.filter(|stamp| survey.claimed.insert(stamp.id));
    let mut files = match former.filter(|former| newcomer.is_some() && *former != log.path) {
        Some(former) => skipped_targets(survey, log, former)?,
        None => Vec::new(),
    };
    let relatives = survey.relatives(&log.path)?;
    let earlier = count_earlier(survey, log, &relatives);
    let tails = || log.tails.iter().map(|&serial| &survey.files[serial]);
    let live = tails().find(|it| it.known.role == Role::Live).map(|it| it.known.serial);
    let rotated = tails().filter(|it| it.known.role == Role::Rotated && it.known.path != log.path);
    let rotated = Vec::from_iter(rotated.map(|tail| names::of(&tail.known.path).into_owned()));
    let mut originals = Vec::from_iter(tails().map(Original::of));
    originals.extend(newcomer.map(|stamp| Original::new(&log.path, stamp)));
    let start = Fingerprint::of_nothing();
    let mut this =
        Examination { survey, log, evidence, live, newcomer, start, originals, is_checked: false };

    for (at, Relative { path, stamp, kinship }) in relatives.into_iter().enumerate() {
        let is_matched = this.survey.matches.contains_key(&stamp.id);
        let is_earlier = at < earlier && !is_matched;
        let is_alike = |other: &String| names::shape(other) == names::shape(&names::of(&path));
        let is_rotated = kinship.is_certain || (!is_matched && rotated.iter().any(is_alike));
        if !(is_earlier || is_rotated) || !this.survey.claimed.insert(stamp.id) {
            continue;
        }
        // An empty one may be about to become a copy.
        let role = match (is_earlier, is_rotated && stamp.size > 0) {
            (true, true) if this.is_copy_of_newcomer(&path, stamp).unwrap_or(false) => Ok(None),
            (true, _) => Ok(Some(Role::Earlier)),
            (false, true) => this.is_new(&path, stamp).map(|it| it.then_some(Role::Rotated)),
            (false, false) => Ok(None),
        };
        match role {
            Ok(role) => files.extend(role.map(|it| new_file(this.survey, log, &path, stamp, it))),
            Err(error) if is_race(&error) => return Err(error),
            Err(error) => this.survey.outcome.note(&path, &error),
        }
    }
    if let Some(stamp) = this.newcomer {
        let live = files.push_mut(new_file(this.survey, log, &log.path, stamp, Role::Live));
        live.known.fingerprint = this.start;
    }
    keep_in_order(this.survey, &mut files);
    Ok(files)
}

impl Examination<'_, '_> {
    /// Whether a rotated file that no tail has claimed is to be read from its start.
    fn is_new(&mut self, path: &Path, stamp: Stamp) -> io::Result<bool> {
        let candidate = Candidate::open(path, stamp)?;
        if let Some(original) = candidate.original(self.survey, &self.originals)? {
            self.evidence.copied.extend(original.removed);
            return Ok(false);
        } else if self.is_copy_of_newcomer(path, stamp)? {
            return Ok(false);
        }
        // It may be what one of them has become since it was found.
        if !mem::replace(&mut self.is_checked, true) {
            self.originals.iter().try_for_each(Original::check)?;
        }
        self.originals.push(Original::new(path, stamp));
        // While the log keeps its file, it can only have been rotated by copying and truncating.
        // That goes unseen if the file had no more than the banner which the next one has too.
        if let Some(serial) = self.live {
            let tail = &self.survey.files[serial];
            let is_its_copy = matches!(candidate.handle.content_after(tail.surveyed), Ok(Some(_)));
            if is_its_copy && tail.is_within(tail.surveyed.length) {
                return self.move_live(serial, path, &candidate.handle).map(|()| false);
            } else if !is_its_copy && !self.survey.matches.contains_key(&stamp.id) {
                return Ok(false);
            }
        }
        self.evidence.has_unseen_files = true;
        Ok(true)
    }

    /// Only one that is being made counts. An older file has lines of its own, however alike.
    fn is_copy_of_newcomer(&mut self, path: &Path, stamp: Stamp) -> io::Result<bool> {
        let may_be_copying = self.survey.holds && !stamp.is_settled();
        let Some(newcomer) = self.newcomer.filter(|_| may_be_copying) else { return Ok(false) };
        let content = Candidate::open(path, stamp)?.content;
        let is_copy = Handle::open(&self.log.path, newcomer)?.begins_with(content)?;
        if is_copy {
            self.start = content;
        }
        Ok(is_copy)
    }

    /// The live tail goes on in a copy, and its file is a newcomer.
    fn move_live(&mut self, serial: u64, path: &Path, copy: &Handle) -> io::Result<()> {
        let tail = &mut self.survey.files[serial];
        let stamp = tail.known.stamp;
        tail.move_to_copy(path, copy, true)?;
        self.survey.retire(serial);
        self.originals.retain(|original| original.path != self.log.path);
        (self.newcomer, self.live, self.evidence.is_ambiguous) = (Some(stamp), None, true);
        Ok(())
    }
}

/// Copying and compressing may give a file a later time than the next one has.
fn keep_in_order(survey: &Survey, files: &mut [NewFile]) {
    for at in (1..files.len()).rev() {
        let (next, file) = (files[at].written, &mut files[at - 1]);
        let name = names::of(&file.known.path);
        let is_matched = survey.matches.contains_key(&file.known.stamp.id);
        if names::without_suffix(&name) != name || !is_matched {
            file.written = file.written.min(next);
        }
    }
}

/// The files that a link has led to since it led to `former`, and no longer does.
fn skipped_targets(survey: &mut Survey, log: &Log, former: &Path) -> io::Result<Vec<NewFile>> {
    let mut files = Vec::new();
    for path in survey.folders.between(former, &log.path)? {
        let stamp = Stamp::at(&path)?.ok_or_else(race)?;
        if survey.claimed.insert(stamp.id) {
            let mut file = new_file(survey, log, &path, stamp, Role::Rotated);
            file.known.log = path.with_file_name(names::without_suffix(&names::of(&path)));
            files.push(file);
        }
    }
    Ok(files)
}

/// How many of a log's relatives were rotated before its input was first watched.
fn count_earlier(survey: &Survey, log: &Log, relatives: &[Relative]) -> usize {
    if !survey.files.inputs.all[log.input].is_new {
        return 0;
    }
    // It has been read before as another input, or with version 1 of the position file.
    let mut known = log.tails.iter().map(|&serial| &survey.files[serial].known);
    let since = match known.find(|known| known.role != Role::Earlier) {
        Some(known) if known.role == Role::Live => None,
        Some(known) => match relatives.iter().position(|it| it.stamp.id == known.stamp.id) {
            Some(at) => return at,
            None => Some(known.stamp.modified),
        },
        None => log.missing_since,
    };
    let later = |since| relatives.iter().position(|it| it.stamp.modified > since);
    since.and_then(later).unwrap_or(relatives.len())
}

fn new_file(survey: &Survey, log: &Log, path: &Path, stamp: Stamp, role: Role) -> NewFile {
    let matched = survey.matches.get(&stamp.id).map(|(input, found)| (*input, &found.name));
    let (input, name) = matched.unwrap_or((log.input, &log.name));
    let known = Known {
        serial: 0,
        name: name.clone(),
        log: log.path.clone(),
        path: path.into(),
        role,
        may_grow: role == Role::Live && survey.files.inputs.all[input].selection.path == *name,
        is_packed: false,
        stamp,
        fingerprint: Fingerprint::of_nothing(),
    };
    NewFile { input, known, written: stamp.modified }
}
