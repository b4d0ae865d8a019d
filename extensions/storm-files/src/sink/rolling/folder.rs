//! One task's unfinished files. Each is open only while it is written, so there can be many.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::Instant;

use storm_core::{CompactString, Fault};
use storm_local::WriteError;

use super::group::{Group, Record};
use super::owner::{Owner, finished_path};
use super::site::{MOST_UNFINISHED, Site};
use crate::durable::{create_folder, folder_of, sync_name};
use crate::sink::append::{append, unless_missing};

pub struct Folder {
    site: Site,
    owner: Owner,
    unfinished: HashMap<CompactString, Unfinished>,
    next_number: u64,
}

struct Unfinished {
    path: PathBuf,
    length: u64,
    began: Instant,
}

impl Folder {
    pub fn open(site: Site) -> Result<Self, Fault> {
        let owner = Owner::new(&site.path, site.format).map_err(|error| site.away(&error))?;
        Ok(Self { site, owner, unfinished: HashMap::new(), next_number: 0 })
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
                        let fault = self.site.fault(name, &error);
                        faults.extend(rest.iter().map(|record| (record.position, fault.clone())));
                        break;
                    }
                }
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(WriteError::Partial(faults)) }
    }

    pub fn finish_old_files(&mut self) {
        let (now, age) = (self.site.ctx.now(), self.site.limits.age);
        if let Err(fault) = self.finish_all(|file| now - file.began >= age) {
            self.site.ctx.report_error(fault);
        }
    }

    pub fn close(&mut self) -> Result<(), Fault> {
        self.finish_all(|_| true).map_err(|fault| {
            Fault::new(format_args!("{fault}. The next start finishes the files that are left"))
        })?;
        self.owner.release().map_err(|error| self.site.away(&error))
    }

    fn renew(&mut self) -> Result<(), Fault> {
        self.owner.renew(&self.site.path).map_err(|error| Fault::transient(self.site.away(&error)))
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
        let count = self.site.limits.fitting(file.length, header, records);
        let opened = unless_missing(File::options().write(true).open(&file.path))?;
        let Some(mut opened) = opened.filter(|_| count > 0) else {
            return self.finish(name).map(|()| 0);
        };
        let (start, end) = (records[0].bytes.start, records[count - 1].bytes.end);
        file.length = append(&mut opened, file.length, [header, &bytes[start..end]])?;
        Ok(count)
    }

    fn begin(&mut self, name: &str) -> io::Result<()> {
        if self.unfinished.len() >= MOST_UNFINISHED
            && let Some((oldest, _)) = self.unfinished.iter().min_by_key(|(_, file)| file.began)
        {
            self.finish(&oldest.clone())?;
        }
        let start = self.site.path.join(name);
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
        self.unfinished
            .insert(name.into(), Unfinished { path, length: 0, began: self.site.ctx.now() });
        Ok(())
    }

    fn finish_all(&mut self, is_due: impl Fn(&Unfinished) -> bool) -> Result<(), Fault> {
        let due = self.unfinished.iter().filter(|(_, file)| is_due(file));
        let due: Vec<_> = due.map(|(name, _)| name.clone()).collect();
        let mut outcome = Ok(());
        for name in due {
            // With the folder away, its files would pass for removed.
            self.renew()?;
            outcome =
                outcome.and(self.finish(&name).map_err(|error| self.site.fault(&name, &error)));
        }
        outcome
    }

    fn finish(&mut self, name: &str) -> io::Result<()> {
        let Unfinished { path, length, .. } = &self.unfinished[name];
        self.site.finish(name, path, &finished_path(path), *length)?;
        self.unfinished.remove(name);
        Ok(())
    }
}

/// A sink that is dropped in mid-write is not closed. Its run has failed already.
impl Drop for Folder {
    fn drop(&mut self) {
        _ = self.close();
    }
}
