//! Adds to a file so that it holds whole records only.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

/// How a file ends.
pub enum Tail {
    Whole,
    /// With a line that lacks only its ending, or that no sink wrote.
    Unended,
    /// With a record that a crash has cut short, and that was never acked. It begins here.
    Torn(u64),
}

impl Tail {
    /// Makes the file end in a whole record, and returns its length.
    pub fn mend(&self, file: &mut File) -> io::Result<u64> {
        match *self {
            Self::Whole => Ok(file.metadata()?.len()),
            Self::Unended => append(file, file.metadata()?.len(), [b"\n"]),
            Self::Torn(start) => {
                file.set_len(start).and_then(|()| file.sync_data()).map(|()| start)
            }
        }
    }
}

/// Writes at `length` and syncs, and returns the new length. After an error the same bytes will be
/// written again, so any that reached the file are taken out.
pub fn append<const N: usize>(file: &mut File, length: u64, parts: [&[u8]; N]) -> io::Result<u64> {
    file.seek(SeekFrom::Start(length))?;
    let written = parts.iter().try_for_each(|part| file.write_all(part));
    written.and_then(|()| file.sync_data()).inspect_err(|_| _ = file.set_len(length))?;
    Ok(length + parts.iter().map(|part| part.len() as u64).sum::<u64>())
}

pub fn cannot_write(path: impl std::fmt::Display, error: &io::Error) -> String {
    let remedy = match error.kind() {
        io::ErrorKind::ResourceBusy => "end that process if it is frozen",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "make room on its disk",
        _ => "check its folder, permissions and disk",
    };
    format!("cannot write `{path}`: {error}; {remedy}")
}

pub fn unless_missing<R>(result: io::Result<R>) -> io::Result<Option<R>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
