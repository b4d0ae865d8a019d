//! The first step of a survey: finds each known file again.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use super::by_content::{Relatives, was_copied};
use super::survey::{Evidences, Survey, has_lookalike};
use crate::disk::names::{self, Kinship};
use crate::disk::{FileId, Handle, Relative, Stamp, is_race, race, resolve};
use crate::position::Role;

/// Returns the tails whose files are nowhere, or `None` if it cannot tell now.
pub fn relocate(survey: &mut Survey, evidences: &mut Evidences) -> Option<Vec<u64>> {
    let mut displaced = Vec::new();
    for serial in Vec::from_iter(survey.files.tails.keys().copied()) {
        match is_in_place(survey, serial) {
            Ok(true) => {}
            Err(error) if !is_race(&error) => {
                let known = &survey.files[serial].known;
                survey.outcome.note(&known.path, &error);
                survey.claimed.insert(known.stamp.id);
            }
            Ok(false) | Err(_) => displaced.push(serial),
        }
    }
    let mut log = PathBuf::new();
    let missing = search(survey, displaced, evidences, &mut log);
    missing.inspect_err(|error| survey.outcome.note(&log, error)).ok()
}

fn is_in_place(survey: &mut Survey, serial: u64) -> io::Result<bool> {
    let tail = &survey.files[serial];
    if let Some(handle) = tail.handle.clone().filter(|_| tail.is_removed) {
        return refresh(survey, serial, &handle);
    }
    let path = tail.known.path.clone();
    match Stamp::at(&path)? {
        Some(stamp) if tail.known.stamp.id.may_be(stamp.id) => {
            take_up(survey, serial, &path, stamp)
        }
        _ => Ok(false),
    }
}

/// `log` is left as the one that an error is about.
fn search(
    survey: &mut Survey,
    displaced: Vec<u64>,
    evidences: &mut Evidences,
    log: &mut PathBuf,
) -> io::Result<Vec<u64>> {
    if displaced.is_empty() {
        return Ok(displaced);
    }
    let by_inode: HashMap<_, _> = survey.matches.keys().map(|id| (id.inode, *id)).collect();
    let (mut relatives, mut unnamed, mut missing) = (Relatives::new(), Vec::new(), Vec::new());
    for serial in displaced {
        let known = survey.files[serial].known.clone();
        log.clone_from(&known.log);
        for name in [&known.log, &resolve(&known.name)] {
            if !relatives.contains_key(name) {
                relatives.insert(name.clone(), survey.relatives(name)?);
            }
        }
        if !was_renamed(survey, serial, by_inode.get(&known.stamp.id.inode))?
            && !is_still_open(survey, serial, evidences)?
        {
            unnamed.push(serial);
        }
    }
    // A short start fits more files, so it chooses from what the longer ones leave.
    unnamed.sort_by_key(|&serial| Reverse(survey.files[serial].known.fingerprint.length));
    for serial in unnamed {
        log.clone_from(&survey.files[serial].known.log);
        if !was_copied(survey, serial, &relatives, evidences)? {
            missing.push(serial);
        }
    }
    // Rotation renames files one by one, and a listing that is made meanwhile may lack one.
    survey.folders.expire();
    for (name, before) in &relatives {
        log.clone_from(name);
        let place = |it: &Relative| (it.path.clone(), it.stamp.id);
        if !survey.relatives(name)?.iter().map(place).eq(before.iter().map(place)) {
            return Err(race());
        }
    }
    missing.sort_unstable();
    Ok(missing)
}

fn was_renamed(survey: &mut Survey, serial: u64, matched: Option<&FileId>) -> io::Result<bool> {
    let known = survey.files[serial].known.clone();
    let found = match matched.filter(|id| known.stamp.id.may_be(**id)) {
        Some(id) => Some((resolve(&survey.matches[id].1.name), survey.matches[id].1.stamp)),
        None => survey.folders.find(&known.log, known.stamp.id)?,
    };
    let is_free = |(path, stamp): &(PathBuf, Stamp)| {
        !survey.claimed.contains(&stamp.id) && !survey.files.inputs.is_position_file(path)
    };
    let Some((path, stamp)) = found.filter(is_free) else { return Ok(false) };
    survey.files[serial].is_settled = false;
    take_up(survey, serial, &path, stamp)
}

/// Its copy is looked for only once it has been closed, since a writer may add to it until then.
fn is_still_open(survey: &mut Survey, serial: u64, evidences: &mut Evidences) -> io::Result<bool> {
    let Some(handle) = survey.files[serial].handle.clone() else { return Ok(false) };
    if !refresh(survey, serial, &handle)? {
        survey.files[serial].close();
        return Ok(false);
    }
    let known = &survey.files[serial].known;
    if known.role == Role::Live {
        let evidence = evidences.entry(known.log.clone()).or_default();
        (evidence.removed, evidence.is_ambiguous) = (Some(serial), has_lookalike(known));
    }
    survey.files[serial].is_removed = true;
    survey.retire(serial);
    Ok(true)
}

/// Has a tail go on in the file at `path`, which has its inode, if that has its content too.
fn take_up(survey: &mut Survey, serial: u64, path: &Path, stamp: Stamp) -> io::Result<bool> {
    let tail = &survey.files[serial];
    if !(tail.is_settled && tail.known.stamp == stamp) {
        let handle = tail.open(path, stamp)?;
        if !refresh(survey, serial, &handle)? {
            return Ok(false);
        } else if survey.holds && survey.files[serial].known.role == Role::Live {
            survey.files[serial].handle = Some(handle);
            survey.files.hold(serial, None);
        }
    }
    let (before, matched) = (survey.files[serial].known.clone(), survey.matches.get(&stamp.id));
    if before.role == Role::Earlier && matched.is_some() {
        // It is wanted after all, and will be discovered.
        survey.files.forget(serial);
        return Ok(true);
    }
    survey.claimed.insert(stamp.id);
    let is_relative = || Kinship::of(&names::of(&before.log), &names::of(path)).is_some();
    match matched {
        Some(_) if path == before.log && before.role == Role::Live => return Ok(true),
        // It has its name back, or a name of its own, as a download does once it is complete.
        Some((input, found)) if path == before.log || !is_relative() => {
            let is_named = survey.files.inputs.named(&found.name).is_some();
            let tail = &mut survey.files[serial];
            (tail.input, tail.is_removed) = (*input, false);
            let known = tail.known_mut();
            known.may_grow |= is_named;
            (known.name, known.role) = (found.name.clone(), Role::Live);
            (known.log, known.path) = (path.into(), path.into());
            survey.files.moved.insert(serial);
        }
        _ if path == before.path && before.role != Role::Live => {}
        _ => {
            let tail = &mut survey.files[serial];
            (tail.known_mut().path, tail.is_removed) = (path.into(), false);
            survey.retire(serial);
        }
    }
    Ok(true)
}

fn refresh(survey: &mut Survey, serial: u64, handle: &Handle) -> io::Result<bool> {
    let (now, tail) = (survey.now, &mut survey.files[serial]);
    let before = tail.known.stamp;
    let is_intact = tail.refresh(handle, now)?;
    if tail.known.stamp != before {
        survey.files.moved.insert(serial);
    }
    Ok(is_intact)
}
