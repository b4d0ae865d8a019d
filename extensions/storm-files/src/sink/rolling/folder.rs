//! One task's unfinished files. Each is open only while it is written, so there can be many.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use storm_core::meter::Counter;
use storm_core::{CompactString, Context, Fault};
use storm_local::WriteError;

use super::group::{Group, Record};
use super::owner::{self, Owner, finished_path, unless_missing};
use crate::durable::{folder_of, sync_name};
use crate::sink::append::{append, cannot_write};
use crate::sink::format::Format;

/// With more names than this, the oldest file is finished early. It bounds memory, and the time
/// that closing takes.
const MOST_UNFINISHED: usize = 1_024;

#[derive(Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    pub age: Duration,
}

pub struct Folder {
    path: PathBuf,
    limits: Limits,
    owner: Owner,
    unfinished: HashMap<CompactString, Unfinished>,
    next_number: u64,
    /// A name as an error may show it, since it may be made of a redacted field.
    shown: fn(&str) -> String,
    finished: Counter,
    ctx: Context,
}

struct Unfinished {
    path: PathBuf,
    length: u64,
    began: Instant,
}

impl Folder {
    pub fn open(
        path: PathBuf,
        format: Format,
        limits: Limits,
        shown: fn(&str) -> String,
        ctx: &Context,
    ) -> Result<Self, Fault> {
        let owner = create_folder(&path)
            .and_then(|()| Owner::recover(&path, format))
            .and_then(|()| Owner::new(&path, format))
            .map_err(|error| Fault::new(cannot_write(path.display(), &error)))?;
        let (unfinished, finished, ctx) = (HashMap::new(), ctx.counter("files"), ctx.clone());
        Ok(Self { path, limits, owner, unfinished, next_number: 0, shown, finished, ctx })
    }

    /// A name that cannot be written does not hold back the others.
    pub fn write(
        &mut self,
        header: &[u8],
        groups: &[Group],
        bytes: &[u8],
    ) -> Result<(), WriteError> {
        self.renew().map_err(WriteError::Outage)?;
        let mut faults = Vec::new();
        for Group { name, records } in groups {
            let mut rest = &records[..];
            while !rest.is_empty() {
                match self.write_some(name, header, rest, bytes) {
                    Ok(written) => rest = &rest[written..],
                    Err(error) => {
                        let fault = self.fault(name, &error);
                        faults.extend(rest.iter().map(|record| (record.position, fault.clone())));
                        break;
                    }
                }
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(WriteError::Partial(faults)) }
    }

    pub fn finish_old_files(&mut self) {
        let (now, age) = (self.ctx.now(), self.limits.age);
        if let Err(fault) = self.finish_all(|file| now - file.began >= age) {
            self.ctx.report_error(fault);
        }
    }

    pub fn close(&mut self) -> Result<(), Fault> {
        self.finish_all(|_| true).map_err(|fault| {
            Fault::new(format_args!("{fault}. The next start finishes the files that are left"))
        })?;
        self.owner.release().map_err(|error| Fault::new(cannot_write(self.path.display(), &error)))
    }

    fn renew(&mut self) -> Result<(), Fault> {
        let renewed = self.owner.renew(&self.path);
        renewed.map_err(|error| Fault::transient(cannot_write(self.path.display(), &error)))
    }

    /// Writes as many of the records as their file has room for, and returns how many.
    fn write_some(
        &mut self,
        name: &str,
        header: &[u8],
        records: &[Record],
        bytes: &[u8],
    ) -> io::Result<usize> {
        if !self.unfinished.contains_key(name) {
            self.begin(name)?;
        }
        let file = self.unfinished.get_mut(name).expect("begun");
        let header = if file.length == 0 { header } else { &[] };
        let room = self.limits.bytes.saturating_sub(file.length + header.len() as u64);
        let start = records[0].bytes.start;
        let fitting = records.partition_point(|record| (record.bytes.end - start) as u64 <= room);
        let count = fitting.max(usize::from(file.length == 0));
        let opened = unless_missing(File::options().write(true).open(&file.path))?;
        let Some(mut opened) = opened.filter(|_| count > 0) else {
            return self.finish(name).map(|()| 0);
        };
        let end = records[count - 1].bytes.end;
        file.length = append(&mut opened, file.length, [header, &bytes[start..end]])?;
        Ok(count)
    }

    fn begin(&mut self, name: &str) -> io::Result<()> {
        if self.unfinished.len() >= MOST_UNFINISHED
            && let Some((oldest, _)) = self.unfinished.iter().min_by_key(|(_, file)| file.began)
        {
            self.finish(&oldest.clone())?;
        }
        let start = self.path.join(name);
        create_folder(folder_of(&start))?;
        let path = loop {
            self.next_number += 1;
            let path = self.owner.path_for(&start, self.next_number);
            if !fs::exists(finished_path(&path))? {
                break path;
            }
        };
        File::create_new(&path)?;
        sync_name(&path).inspect_err(|_| _ = fs::remove_file(&path))?;
        self.unfinished.insert(name.into(), Unfinished { path, length: 0, began: self.ctx.now() });
        Ok(())
    }

    fn finish_all(&mut self, is_due: impl Fn(&Unfinished) -> bool) -> Result<(), Fault> {
        let due = self.unfinished.iter().filter(|(_, file)| is_due(file));
        let due: Vec<_> = due.map(|(name, _)| name.clone()).collect();
        let mut outcome = Ok(());
        for name in due {
            // With the folder away, its files would pass for removed.
            self.renew()?;
            outcome = outcome.and(self.finish(&name).map_err(|error| self.fault(&name, &error)));
        }
        outcome
    }

    fn finish(&mut self, name: &str) -> io::Result<()> {
        let Unfinished { path, length, .. } = &self.unfinished[name];
        match unless_missing(owner::finish(path, *length))? {
            Some(()) => self.finished.add(u64::from(*length > 0)),
            None => self.ctx.report_error(format_args!(
                "the unfinished file of `{}` was removed, with {length} bytes that had been acked; \
                 leave files that begin with a dot alone",
                self.describe(name)
            )),
        }
        self.unfinished.remove(name);
        Ok(())
    }

    fn fault(&self, name: &str, error: &io::Error) -> Fault {
        let cause = cannot_write(self.describe(name), error);
        match error.kind() {
            // The name is at fault, as when a file has that of a subfolder.
            ErrorKind::InvalidFilename | ErrorKind::NotADirectory => Fault::permanent(cause),
            _ => Fault::transient(cause),
        }
    }

    fn describe(&self, name: &str) -> String {
        self.path.join((self.shown)(name)).display().to_string()
    }
}

/// A sink that is dropped in mid-write is not closed. Its run has failed already.
impl Drop for Folder {
    fn drop(&mut self) {
        _ = self.close();
    }
}

/// Like `create_dir_all`, but each new folder survives a power cut.
fn create_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if folder_of(path) != path {
        create_folder(folder_of(path))?;
    }
    match fs::create_dir(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ if !path.is_dir() => Err(ErrorKind::NotADirectory.into()),
        _ => sync_name(path),
    }
}
