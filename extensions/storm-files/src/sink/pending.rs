//! Exactly once for a file that others may be reading, so that nothing in it can be taken back.
//!
//! A batch goes first into the file's ledger, with its marker and its place. Then it is appended, and
//! dropped from the ledger. Whoever next takes the lock appends whatever a crash has left of it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use crate::disk::{FileId, Stamp};
use crate::durable::folder_of;

#[derive(Default, Serialize, Deserialize)]
pub struct Entries {
    /// By shard.
    pub markers: BTreeMap<String, Vec<u8>>,
    /// Where the latest batch belongs.
    pub place: Place,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Place {
    pub file: FileId,
    pub offset: u64,
    /// The length of the header that precedes the batch in the ledger. Only an empty file gets it.
    pub header: usize,
}

pub fn ledger_folder(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.markers", path.file_name().unwrap_or_default().display()))
}

/// Appends what is missing of the batch that the ledger holds. `file` is the one now at `path`.
///
/// Returns `false` if the batch's own file is gone or rewritten. Then nothing is done.
pub fn resume(
    ledger: &Ledger,
    place: &Place,
    batch: &[u8],
    path: &Path,
    file: &mut File,
) -> io::Result<bool> {
    ledger.sync()?;
    let is_same = place.file.may_be(Stamp::of(&file.metadata()?).id);
    let mut rotated = if is_same { None } else { find_rotated(place.file, path)? };
    // A copy of the file will do too, if it shows that it is one.
    let is_known = is_same || rotated.is_some();
    let file = rotated.as_mut().unwrap_or(file);
    let wanted = &batch[if place.offset == 0 { 0 } else { place.header }..];
    let mut found = Vec::new();
    file.seek(SeekFrom::Start(place.offset))?;
    (&*file).take(wanted.len() as u64).read_to_end(&mut found)?;
    // After a power cut, a file may have zeros where its data was to be.
    let is_ours = found.iter().zip(wanted).all(|(found, wanted)| found == wanted || *found == 0);
    if !is_ours || file.metadata()?.len() < place.offset || (!is_known && found.is_empty()) {
        return Ok(false);
    }
    let done = found.iter().zip(wanted).take_while(|(found, wanted)| found == wanted).count();
    write_at(file, place.offset + done as u64, &[&wanted[done..]]).map(|()| true)
}

/// Unlike `append`, it leaves what it has written when it fails.
pub fn write_at(file: &mut File, offset: u64, parts: &[&[u8]]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.sync_data()
}

fn find_rotated(id: FileId, path: &Path) -> io::Result<Option<File>> {
    for entry in fs::read_dir(folder_of(path))? {
        let path = entry?.path();
        if Stamp::at(&path).ok().flatten().is_some_and(|stamp| id.may_be(stamp.id)) {
            return File::options().read(true).write(true).open(path).map(Some);
        }
    }
    Ok(None)
}
