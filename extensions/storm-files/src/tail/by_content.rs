//! Finds the copy of a file whose inode has gone, or has other content now.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::survey::{DISTINCT_BYTES, Evidences, Survey, has_lookalike};
use crate::disk::{HEAD_BYTES, Handle, Relative, Stamp, is_race, names, resolve};
use crate::position::Role;

/// By log.
pub type Relatives = BTreeMap<PathBuf, Vec<Relative>>;

/// If there is a copy, the tail goes on in it.
pub fn was_copied(
    survey: &mut Survey,
    serial: u64,
    relatives: &Relatives,
    evidences: &mut Evidences,
) -> io::Result<bool> {
    let known = survey.files[serial].known.clone();
    let own_name = Some(resolve(&known.name)).filter(|name| *name != known.log);
    let all =
        [Some(&known.log), own_name.as_ref()].map(|name| name.and_then(|it| relatives.get(it)));
    let mut candidates = Vec::from_iter(all.into_iter().flatten().flatten());
    candidates.retain(|it| {
        !survey.claimed.contains(&it.stamp.id)
            && (it.kinship.is_certain || known.fingerprint.length > 0)
    });
    // When many are compressed at once, trying each one against each would be quadratic.
    let name = names::of(&known.path);
    let same_name =
        candidates.iter().find(|it| names::without_suffix(&names::of(&it.path)) == name);
    for Relative { path, stamp, .. } in same_name.into_iter().chain(&candidates) {
        if try_copy(survey, serial, path, *stamp, false)? {
            let is_ambiguous = known.role == Role::Live && has_lookalike(&known);
            evidences.entry(known.log.clone()).or_default().is_ambiguous |= is_ambiguous;
            survey.retire(serial);
            return Ok(true);
        }
    }
    // It may have been restored from a backup, or written anew by a tool such as rsync.
    if let Some(stamp) = Stamp::at(&known.path)?.filter(|it| !survey.claimed.contains(&it.id))
        && known.fingerprint.length > 0
        && !survey.files[serial].is_removed
        && try_copy(survey, serial, &known.path, stamp, true)?
    {
        return Ok(true);
    }
    was_copied_early(survey, serial, &candidates)
}

/// Lines may be written, and even read, after a file is copied and before it is truncated or removed.
fn was_copied_early(
    survey: &mut Survey,
    serial: u64,
    candidates: &[&Relative],
) -> io::Result<bool> {
    let (tail, known) = (&survey.files[serial], survey.files[serial].known.clone());
    if tail.is_restored || known.is_packed || !(known.role == Role::Live || tail.is_removed) {
        return Ok(false);
    }
    let is_earlier =
        |it: &&&Relative| it.kinship.is_certain && it.stamp.modified < known.stamp.modified;
    let Some(Relative { path, stamp, .. }) = candidates.iter().rev().find(is_earlier) else {
        return Ok(false);
    };
    let copy = Handle::open(path, *stamp)?;
    let (start, _) = copy.content_fingerprint(known.fingerprint.length)?;
    let has_same_head = start.length < HEAD_BYTES || start.head_xxh3 == known.fingerprint.head_xxh3;
    if start.length == known.fingerprint.length || !has_same_head {
        return Ok(false);
    }
    if tail.is_due {
        survey.outcome.losses.push(format!(
            "{} lost the {} bytes that were written between its being copied and truncated; have \
             it rotated by renaming",
            survey.files.shown(tail),
            known.fingerprint.length - start.length
        ));
    }
    survey.files[serial].move_to_copy(path, &copy, false)?;
    survey.claimed.insert(stamp.id);
    survey.retire(serial);
    Ok(true)
}

fn try_copy(
    survey: &mut Survey,
    serial: u64,
    path: &Path,
    stamp: Stamp,
    has_its_name: bool,
) -> io::Result<bool> {
    let (tail, known) = (&survey.files[serial], &survey.files[serial].known);
    let compared = Handle::open(path, stamp).and_then(|copy| {
        let is_all = if known.is_packed {
            let is_same = copy.begins_with(known.fingerprint)?
                && (has_its_name || stamp.modified == known.stamp.modified);
            is_same.then_some(stamp.size == known.fingerprint.length)
        } else {
            copy.content_after(known.fingerprint)?
        };
        Ok(is_all.map(|is_all| (copy, is_all)))
    });
    // An old file that had only a banner must not be taken for a later one.
    let may_have_grown = known.role == Role::Live
        || (known.role == Role::Rotated
            && (tail.is_due || known.fingerprint.length > DISTINCT_BYTES));
    match compared {
        Ok(Some((copy, is_all))) if is_all || may_have_grown => {
            survey.files[serial].move_to_copy(path, &copy, !is_all)?;
            survey.files.moved.insert(serial);
            survey.claimed.insert(stamp.id);
            Ok(true)
        }
        Err(error) if is_race(&error) => Err(error),
        _ => Ok(false),
    }
}
