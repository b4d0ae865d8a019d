//! The second step of a survey: takes up the files that are new, in the order they were written.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::examine::{Log, NewFile, examine};
use super::file::Tail;
use super::survey::{Evidence, Evidences, Survey};
use crate::disk::{Handle, names, race, resolve};
use crate::position::{Known, Role};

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
    survey.files.contents.retain(|id, _| survey.claimed.contains(id));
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
