//! Files that roll, written exactly once.
//!
//! Each shard has a folder in `.markers`, with its ledger and its unfinished files. The ledger has
//! the marker, and how many bytes of each file it covers. A file is cut to that length when it is
//! finished, so a reader sees nothing of a batch that was not published.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use storm_core::{Fault, Timestamp};
use storm_local::{Shard, WriteError};
use xxhash_rust::xxh3::xxh3_64;

use super::group::{Group, Record};
use super::name;
use super::site::{MOST_UNFINISHED, Site};
use crate::durable::{create_folder, folder_of};
use crate::sink::append::{append, unless_missing};
use crate::sink::ledger::{Ledger, failure, marker_has_changed};

const MARKERS: &str = ".markers";
const UNFINISHED: &str = "unfinished";

pub struct PublishedFolder {
    site: Site,
    /// The folder of the task's own shard, while it has unfinished files there.
    own: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct Entries {
    marker: Option<Vec<u8>>,
    last_number: u64,
    /// Oldest first.
    files: Vec<Unfinished>,
}

#[derive(Serialize, Deserialize)]
struct Unfinished {
    number: u64,
    /// That of its tuples.
    name: String,
    /// The one that it gets when it is finished, without its subfolders.
    file_name: String,
    length: u64,
    began: Timestamp,
    is_full: bool,
}

/// One shard's folder, while its lock is held.
struct Held<'a> {
    site: &'a Site,
    folder: &'a Path,
    ledger: Ledger,
    entries: Entries,
}

impl PublishedFolder {
    pub fn new(site: Site) -> Self {
        Self { site, own: None }
    }

    /// Finishes the files of every shard, whatever sink or run has left them. One that is still
    /// running only rolls early.
    pub fn recover(site: &Site) -> io::Result<()> {
        for entry in unless_missing(fs::read_dir(site.path.join(MARKERS)))?.into_iter().flatten() {
            let folder = entry?.path();
            if folder.is_dir()
                && let Some(ledger) = Ledger::try_lock(&folder)?
            {
                Held::new(site, &folder, ledger)?.finish_all()?;
            }
        }
        Ok(())
    }

    pub fn marker(&mut self, shard: &Shard) -> Result<Option<Vec<u8>>, WriteError> {
        self.with(shard, |held| held.ledger.sync().map(|()| held.entries.marker.clone()))
    }

    pub fn publish(
        &mut self,
        (shard, from, to): (&Shard, Option<Vec<u8>>, Vec<u8>),
        header: &[u8],
        groups: &[Group],
        bytes: &[u8],
    ) -> Result<(), WriteError> {
        self.with(shard, |held| {
            if held.entries.marker != from {
                return Err(marker_has_changed());
            }
            let faults = held.add(header, groups, bytes);
            if !faults.is_empty() {
                held.entries = held.ledger.read()?.0;
                return Ok(Err(WriteError::Partial(faults)));
            }
            held.entries.marker = Some(to);
            // The new files' names first.
            held.ledger.sync()?;
            held.ledger.write(&held.entries, &[]).map(Ok)
        })?
    }

    pub fn finish_old_files(&mut self) {
        if let Err(fault) = self.with_own(|held| held.finish_due()) {
            self.site.ctx.report_error(fault);
        }
    }

    pub fn close(&mut self) -> Result<(), Fault> {
        self.with_own(|held| held.finish_all()).map_err(|fault| {
            Fault::new(format_args!("{fault}. The next start finishes the files that are left"))
        })
    }

    /// Afterwards, it finishes the files that are due. No task comes back to a former task's.
    fn with<R>(
        &mut self,
        shard: &Shard,
        work: impl FnOnce(&mut Held<'_>) -> io::Result<R>,
    ) -> Result<R, WriteError> {
        let name = name::join([shard]).map_err(|_| {
            WriteError::Fatal(Fault::new("its name is too long for a folder; shorten it"))
        })?;
        let folder = self.site.path.join(MARKERS).join(name.as_str());
        let is_own = shard.index() == self.site.ctx.task_index();
        if is_own {
            self.own = Some(folder.clone());
        }
        let done = Ledger::lock(&folder, &self.site.path).and_then(|ledger| {
            let mut held = Held::new(&self.site, &folder, ledger)?;
            let result = work(&mut held)?;
            if is_own { held.finish_due() } else { held.finish_all() }.map(|()| result)
        });
        done.map_err(|error| failure(&self.site.path, &error))
    }

    fn with_own(&mut self, work: fn(&mut Held<'_>) -> io::Result<()>) -> Result<(), Fault> {
        let Some(folder) = &self.own else { return Ok(()) };
        let has_files = Ledger::lock(folder, &self.site.path).and_then(|ledger| {
            let mut held = Held::new(&self.site, folder, ledger)?;
            work(&mut held).map(|()| !held.entries.files.is_empty())
        });
        if !has_files.map_err(|error| self.site.away(&error))? {
            self.own = None;
        }
        Ok(())
    }
}

/// A sink that is dropped while it publishes is not closed.
impl Drop for PublishedFolder {
    fn drop(&mut self) {
        _ = self.close();
    }
}

impl<'a> Held<'a> {
    fn new(site: &'a Site, folder: &'a Path, ledger: Ledger) -> io::Result<Self> {
        Ok(Self { site, folder, entries: ledger.read()?.0, ledger })
    }

    /// Returns the records that could not be written.
    fn add(&mut self, header: &[u8], groups: &[Group], bytes: &[u8]) -> Vec<(usize, Fault)> {
        let open = self.entries.files.iter().enumerate().filter(|(_, file)| !file.is_full);
        let open: HashMap<_, _> = open.map(|(at, file)| (file.name.clone(), at)).collect();
        let mut faults = Vec::new();
        for Group { name, records } in groups {
            let at = open.get(name.as_str()).copied();
            if let Err(error) = self.add_group(name, at, header, records, bytes) {
                let fault = self.site.fault(name, &error);
                faults.extend(records.iter().map(|record| (record.position, fault.clone())));
            }
        }
        faults
    }

    fn add_group(
        &mut self,
        name: &str,
        mut open: Option<usize>,
        header: &[u8],
        mut records: &[Record],
        bytes: &[u8],
    ) -> io::Result<()> {
        while !records.is_empty() {
            let at = open.take().map_or_else(|| self.begin(name), Ok)?;
            let file = &mut self.entries.files[at];
            let header = if file.length == 0 { header } else { &[] };
            let path = hidden_path(self.folder, file.number);
            let opened =
                File::options().write(true).create(file.length == 0).truncate(false).open(path);
            let mut count = 0;
            // It is missing if whoever finished it died before the ledger said so.
            if let Some(mut opened) = unless_missing(opened)? {
                count = self.site.limits.fitting(file.length, header, records);
                if let Some(last) = records[..count].last() {
                    let part = &bytes[records[0].bytes.start..last.bytes.end];
                    file.length = append(&mut opened, file.length, [header, part])?;
                }
            } else if file.length == 0 {
                return Err(io::ErrorKind::NotFound.into());
            }
            records = &records[count..];
            file.is_full = !records.is_empty();
        }
        Ok(())
    }

    fn begin(&mut self, name: &str) -> io::Result<usize> {
        let start = self.site.path.join(name);
        create_folder(folder_of(&start))?;
        let shard = self.folder.file_name().unwrap_or_default().as_encoded_bytes();
        let id = format!("{:08x}", xxh3_64(shard) as u32);
        let file_name = loop {
            self.entries.last_number += 1;
            let file_name = name::of_file(&start, &id, self.entries.last_number, self.site.format);
            if !fs::exists(start.with_file_name(&file_name))? {
                break file_name;
            }
        };
        let (number, name, began) =
            (self.entries.last_number, name.to_owned(), self.site.ctx.timestamp());
        let file = Unfinished { number, name, file_name, length: 0, began, is_full: false };
        self.entries.files.push(file);
        Ok(self.entries.files.len() - 1)
    }

    fn finish_due(&mut self) -> io::Result<()> {
        let (now, age) = (self.site.ctx.timestamp(), self.site.limits.age);
        let excess = self.entries.files.len().saturating_sub(MOST_UNFINISHED);
        self.finish(|at, file| file.is_full || at < excess || now.since(file.began) >= age)
    }

    /// Also removes the files that a publish began, and did not get into the ledger.
    fn finish_all(&mut self) -> io::Result<()> {
        self.finish(|_, _| true)?;
        for entry in fs::read_dir(self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == UNFINISHED) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, is_due: impl Fn(usize, &Unfinished) -> bool) -> io::Result<()> {
        let files = std::mem::take(&mut self.entries.files).into_iter().enumerate();
        let (due, kept): (Vec<_>, Vec<_>) = files.partition(|(at, file)| is_due(*at, file));
        self.entries.files = kept.into_iter().map(|(_, file)| file).collect();
        if due.is_empty() {
            return Ok(());
        }
        self.ledger.sync()?;
        for (_, Unfinished { number, name, file_name, length, .. }) in due {
            let finished = self.site.path.join(&name).with_file_name(file_name);
            create_folder(folder_of(&finished))?;
            self.site.finish(&name, &hidden_path(self.folder, number), &finished, length)?;
        }
        self.ledger.write(&self.entries, &[])
    }
}

fn hidden_path(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number}.{UNFINISHED}"))
}
