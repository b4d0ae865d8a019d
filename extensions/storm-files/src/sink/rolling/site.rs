//! What a task's files have in common, whether it writes them at least once or exactly once.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use storm_core::meter::Counter;
use storm_core::{Context, Fault};

use super::group::Record;
use super::owner;
use crate::sink::append::{cannot_write, unless_missing};
use crate::sink::format::Format;

/// With more names than this, the oldest file is finished early. It bounds memory, and the time
/// that closing takes.
pub const MOST_UNFINISHED: usize = 1_024;

#[derive(Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    pub age: Duration,
}

impl Limits {
    /// How many of the records go in a file of this length. An empty one takes at least one.
    pub fn fitting(&self, length: u64, header: &[u8], records: &[Record]) -> usize {
        let room = self.bytes.saturating_sub(length + header.len() as u64);
        let start = records[0].bytes.start;
        let fitting = records.partition_point(|record| (record.bytes.end - start) as u64 <= room);
        fitting.max(usize::from(length == 0))
    }
}

pub struct Site {
    pub path: PathBuf,
    pub format: Format,
    pub limits: Limits,
    /// A name as an error may show it, since it may be made of a redacted field.
    pub shown: fn(&str) -> String,
    pub finished: Counter,
    pub ctx: Context,
}

impl Site {
    /// Shows the hidden file that has the records of `name`.
    pub fn finish(
        &self,
        name: &str,
        hidden: &Path,
        finished: &Path,
        length: u64,
    ) -> io::Result<()> {
        match unless_missing(owner::finish(hidden, finished, length))? {
            Some(()) => self.finished.add(u64::from(length > 0)),
            None => self.ctx.report_error(format_args!(
                "the unfinished file of `{}` was removed, with {length} bytes that had been acked; \
                 leave files that begin with a dot alone",
                self.describe(name)
            )),
        }
        Ok(())
    }

    pub fn fault(&self, name: &str, error: &io::Error) -> Fault {
        let cause = cannot_write(self.describe(name), error);
        match error.kind() {
            // The name is at fault, as when a file has that of a subfolder.
            ErrorKind::InvalidFilename | ErrorKind::NotADirectory => Fault::permanent(cause),
            _ => Fault::transient(cause),
        }
    }

    /// For an error of the whole folder.
    pub fn away(&self, error: &io::Error) -> Fault {
        Fault::new(cannot_write(self.path.display(), error))
    }

    fn describe(&self, name: &str) -> String {
        self.path.join((self.shown)(name)).display().to_string()
    }
}
