//! The second step of a survey: takes up the files that are new, in the order they were written.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, mem};

use super::copies::{Original, copied_from, original_of};
use super::file::Tail;
use super::survey::{Evidence, Evidences, Survey};
use crate::disk::{Fingerprint, Handle, Relative, Stamp, names, race, resolve};
use crate::position::{Known, Role};

/// A path that is written to, and what is known of it.
struct Log {
    path: PathBuf,
    input: usize,
    name: PathBuf,
    /// Those whose files have been found, oldest first.
    tails: Vec<u64>,
    /// When the last of those that have not was modified.
    missing_since: Option<u64>,
    /// The file that has the path, if it is not one of those.
    newcomer: Option<Stamp>,
}

struct NewFile {
    input: usize,
    known: Known,
    /// No later than that of the next file of its log.
    written: u64,
}

pub fn discover(survey: &mut Survey, missing: &[u64], evidences: &mut Evidences) {
    let (logs, mut new_files) = (logs(survey, missing), Vec::new());
    // A name may be a link that is pointed at each new file in turn.
    let targets = survey.files.tails.values().filter(|tail| tail.known.role != Role::Earlier);
    let targets: HashMap<_, _> =
        targets.map(|it| (it.known.name.clone(), it.known.clone())).collect();
    for log in logs.values() {
        let mut evidence = evidences.remove(&log.path).unwrap_or_default();
        let former = targets.get(&log.name).map(|known| &*known.log);
        match examine(survey, log, former, &mut evidence) {
            Ok(files) => new_files.extend(files),
            Err(error) => survey.outcome.note(&log.name, &error),
        }
        if evidence != Evidence::default() {
            evidences.insert(log.path.clone(), evidence);
        }
    }
    new_files.sort_by_cached_key(|file| (file.input, file.written));
    for NewFile { input, known, .. } in new_files {
        let path = known.path.clone();
        add(survey, input, known).unwrap_or_else(|error| survey.outcome.note(&path, &error));
    }
}

/// By path. A shorter one comes first, since it may be the log that a longer was rotated from.
fn logs(survey: &Survey, missing: &[u64]) -> BTreeMap<(usize, PathBuf), Log> {
    fn entry<'a>(
        logs: &'a mut BTreeMap<(usize, PathBuf), Log>,
        path: PathBuf,
        input: usize,
        name: &Path,
    ) -> &'a mut Log {
        logs.entry((names::of(&path).len(), path)).or_insert_with_key(|(_, path)| Log {
            path: path.clone(),
            input,
            name: name.into(),
            tails: vec![],
            missing_since: None,
            newcomer: None,
        })
    }
    let mut logs = BTreeMap::new();
    for (input, found) in survey.matches.values() {
        if !survey.claimed.contains(&found.stamp.id) {
            entry(&mut logs, resolve(&found.name), *input, &found.name).newcomer =
                Some(found.stamp);
        }
    }
    let inputs = &survey.files.inputs;
    for (input, path) in inputs.all.iter().map(|it| &it.selection).enumerate() {
        if !path.is_pattern() && inputs.is_own(input, &path.path) && !path.path.exists() {
            entry(&mut logs, resolve(&path.path), input, &path.path);
        }
    }
    // The live one gives the log its name, if there is one.
    for (serial, tail) in survey.files.tails.iter().rev() {
        let log = entry(&mut logs, tail.known.log.clone(), tail.input, &tail.known.name);
        match missing.binary_search(serial) {
            Ok(_) => log.missing_since = log.missing_since.max(Some(tail.known.stamp.modified)),
            Err(_) => log.tails.insert(0, *serial),
        }
    }
    logs
}

/// A log's new files, oldest first. If its name is a link, `former` is where that led before.
fn examine(
    survey: &mut Survey,
    log: &Log,
    former: Option<&Path>,
    evidence: &mut Evidence,
) -> io::Result<Vec<NewFile>> {
    // It may have been taken for a rotated file of another log.
    let mut newcomer = log.newcomer.filter(|stamp| survey.claimed.insert(stamp.id));
    let mut files = match former.filter(|former| newcomer.is_some() && *former != log.path) {
        Some(former) => skipped_targets(survey, log, former)?,
        None => Vec::new(),
    };
    let (mut start, mut is_checked) = (Fingerprint::of_nothing(), false);
    let relatives = survey.relatives(&log.path)?;
    let earlier = count_earlier(survey, log, &relatives);
    let tails = || log.tails.iter().map(|&serial| &survey.files[serial]);
    let mut live = tails().find(|it| it.known.role == Role::Live).map(|it| it.known.serial);
    let rotated = tails().filter(|it| it.known.role == Role::Rotated && it.known.path != log.path);
    let rotated = Vec::from_iter(rotated.map(|tail| names::of(&tail.known.path).into_owned()));
    let mut originals = Vec::from_iter(tails().map(Original::of));
    originals.extend(newcomer.map(|stamp| Original::new(&log.path, stamp)));

    for (at, Relative { path, stamp, kinship }) in relatives.into_iter().enumerate() {
        let is_matched = survey.matches.contains_key(&stamp.id);
        let is_earlier = at < earlier && !is_matched;
        let is_named_alike =
            |other: &String| names::shape(other) == names::shape(&names::of(&path));
        let is_rotated = kinship.is_certain || (!is_matched && rotated.iter().any(is_named_alike));
        if !(is_earlier || is_rotated) || !survey.claimed.insert(stamp.id) {
            continue;
        }
        // An empty one may be about to become a copy.
        let may_have_lines = is_rotated && stamp.size > 0;
        let may_be_copying = may_have_lines && survey.holds && !stamp.is_settled();
        if is_earlier && !may_be_copying {
            files.push(new_file(survey, log, &path, stamp, Role::Earlier));
            continue;
        } else if !may_have_lines {
            continue;
        }
        let handle = Handle::open(&path, stamp)?;
        if let Some(original) = original_of(&handle, &path, &originals)?.filter(|_| !is_earlier) {
            evidence.copied.extend(original.removed);
            continue;
        }
        // An older file that begins as the new one does has lines of its own, however alike.
        if let Some(original) = newcomer.filter(|_| may_be_copying)
            && let Some(copied) = copied_from(&handle, &log.path, original)?
        {
            start = copied;
            continue;
        } else if is_earlier {
            files.push(new_file(survey, log, &path, stamp, Role::Earlier));
            continue;
        }
        // It may be what one of those has become since it was found.
        if !mem::replace(&mut is_checked, true) {
            originals.iter().try_for_each(Original::check)?;
        }
        originals.push(Original::new(&path, stamp));
        // While the log keeps its file, it can only have been rotated by copying and truncating. That
        // goes unseen if the file had no more than the banner which the next one has too.
        if let Some(serial) = live {
            let tail = &mut survey.files[serial];
            match handle.content_after(tail.surveyed) {
                Ok(Some(_)) if tail.is_within(tail.surveyed.length) => {
                    (newcomer, live) = (Some(tail.known.stamp), None);
                    originals.retain(|original| original.path != log.path);
                    tail.move_to_copy(&path, &handle, true)?;
                    survey.retire(serial);
                    evidence.is_ambiguous = true;
                    continue;
                }
                Ok(Some(_)) => {}
                _ if is_matched => {}
                _ => continue,
            }
        }
        evidence.has_unseen_files = true;
        files.push(new_file(survey, log, &path, stamp, Role::Rotated));
    }
    if let Some(stamp) = newcomer {
        files.push_mut(new_file(survey, log, &log.path, stamp, Role::Live)).known.fingerprint =
            start;
    }
    // Copying and compressing may give a file a later time than the next one has.
    for at in (1..files.len()).rev() {
        let (next, file) = (files[at].written, &mut files[at - 1]);
        let name = names::of(&file.known.path);
        if names::without_suffix(&name) != name
            || !survey.matches.contains_key(&file.known.stamp.id)
        {
            file.written = file.written.min(next);
        }
    }
    Ok(files)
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

fn add(survey: &mut Survey, input: usize, known: Known) -> io::Result<()> {
    let (serial, role) = (survey.files.next_serial, known.role);
    let handle = Handle::open(&known.path, known.stamp);
    let known = Arc::new(Known { serial, ..known });
    let mut tail = Tail::new(known, input, survey.files.format, survey.now);
    let changed_at = tail.changed_at;
    match handle {
        Ok(handle) => {
            if !tail.refresh(&handle, changed_at)? {
                return Err(race());
            }
            tail.handle = Some(handle).filter(|_| survey.holds && role != Role::Earlier);
        }
        // Its inode is enough to know it by.
        Err(error) if role == Role::Earlier && error.kind() == io::ErrorKind::PermissionDenied => {}
        Err(error) => return Err(error),
    }
    survey.files.next_serial += 1;
    survey.files.tails.insert(serial, tail);
    survey.files.moved.insert(serial);
    survey.files.hold(serial, None);
    Ok(())
}
