//! Finds the files that a path has named in turn: `app.log.2`, `app.log.1`, then `app.log`.

use std::cmp::Reverse;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::block::{Identity, Mark};
use crate::durable::folder_of;

/// How much of its start a file is recognised by.
pub const HEAD_BYTES: usize = 1_024;

pub struct Generation {
    pub path: PathBuf,
    pub file: File,
}

#[cfg(unix)]
pub fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// Where inodes cannot be had, the time of creation stands in.
#[cfg(not(unix))]
pub fn inode(metadata: &Metadata) -> u64 {
    let age = metadata.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
    age.map_or(0, |age| age.as_nanos() as u64)
}

pub fn identity(inode: u64, head: &[u8]) -> Identity {
    Identity { inode, head_bytes: head.len(), head_xxh3: xxh3_64(head) }
}

/// Reads up to `length` of a file's first bytes, which moves its cursor.
pub fn head(mut file: &File, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    file.rewind()?;
    file.take(length.min(HEAD_BYTES) as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// The file that `mark` is in: the same file under any name in the folder, or else a copy of it.
pub fn locate(live: &Path, mark: &Mark) -> io::Result<Option<Generation>> {
    let Mark { place, identity: wanted } = *mark;
    let try_path = |path: &Path, must_be_same: bool| -> io::Result<_> {
        let Some(file) = unless_missing(File::open(path))? else { return Ok(None) };
        let metadata = file.metadata()?;
        let fits = (!must_be_same || inode(&metadata) == wanted.inode)
            && metadata.len() >= place.offset
            && identity(wanted.inode, &head(&file, wanted.head_bytes)?) == wanted;
        Ok(fits.then(|| Generation { path: path.into(), file }))
    };
    if let Some(found) = try_path(live, true)? {
        return Ok(Some(found));
    }
    let (neighbours, rotated) = (neighbours(live, |_| true)?, rotated(live)?);
    let renamed = neighbours.iter().filter(|(_, metadata)| inode(metadata) == wanted.inode);
    let copies = rotated.iter().rev().map(|(path, _)| &**path);
    let mut candidates = renamed.map(|(path, _)| &**path).chain([live]).chain(copies);
    candidates.find_map(|path| try_path(path, false).transpose()).transpose()
}

/// The file that comes after `current`, once its writer has moved on from that.
pub fn successor(live: &Path, current: &File) -> io::Result<Option<Generation>> {
    let (current, newest) = (current.metadata()?, unless_missing(fs::metadata(live))?);
    let is_current = |metadata: &Metadata| inode(metadata) == inode(&current);
    if newest.as_ref().is_some_and(is_current) {
        return Ok(None);
    }
    let mut later = rotated(live)?;
    match later.iter().position(|(_, metadata)| is_current(metadata)) {
        Some(at) => drop(later.drain(..=at)),
        None => later.retain(|(_, metadata)| metadata.modified().ok() > current.modified().ok()),
    }
    later.extend(newest.map(|metadata| (live.into(), metadata)));
    // While the later files are empty, the writer may still have the current one open.
    let Some((path, listed)) = later.into_iter().find(|(_, metadata)| metadata.len() > 0) else {
        return Ok(None);
    };
    let Some(file) = unless_missing(File::open(&path))? else { return Ok(None) };
    // If it has just been renamed, the next look will find it.
    Ok((inode(&file.metadata()?) == inode(&listed)).then_some(Generation { path, file }))
}

/// The files whose names are the live one's plus a number or date, oldest first.
fn rotated(live: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let stem = live.file_name().unwrap_or_default().as_encoded_bytes();
    let mut files = neighbours(live, |name| match name.strip_prefix(stem) {
        Some([b'.' | b'-' | b'_', rest @ ..]) if rest.first().is_some_and(u8::is_ascii_digit) => {
            rest.iter().all(|byte| byte.is_ascii_digit() || b".-_:T".contains(byte))
        }
        _ => false,
    })?;
    // File times are coarse. Among equals a higher count is older, and a later date newer.
    files.sort_by_cached_key(|(path, metadata)| {
        let count = path.extension().and_then(|count| count.to_str()?.parse::<u16>().ok());
        (metadata.modified().ok(), Reverse(count), path.clone())
    });
    Ok(files)
}

fn neighbours(
    live: &Path,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder_of(live))? {
        let entry = entry?;
        if is_wanted(entry.file_name().as_encoded_bytes()) {
            let metadata = unless_missing(entry.metadata())?.filter(Metadata::is_file);
            files.extend(metadata.map(|it| (live.with_file_name(entry.file_name()), it)));
        }
    }
    Ok(files)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
