//! One file that any number of tasks and processes append to, each batch under a lock.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;

use storm_core::{Context, Fault};
use storm_local::{Shard, WriteError};

use super::append::{Tail, append, cannot_write};
use super::csv::Header;
use super::format::Format;
use super::ledger::{Ledger, failure, marker_has_changed};
use super::pending::{self, Entries, Place};
use crate::disk::Stamp;
use crate::durable::{folder_of, sync_name};

pub struct SharedFile {
    path: PathBuf,
    format: Format,
    /// Where its ledger is, if an exactly-once sink has ever written to it.
    markers: PathBuf,
    /// Its length after this task's last write.
    checked: u64,
    ctx: Context,
}

/// The file and its ledger, while their locks are held. The file has all that the ledger covers.
struct Held {
    file: File,
    ledger: Option<(Ledger, Entries)>,
}

impl SharedFile {
    /// Creates the file. Unless a publish is going to, it also mends it.
    pub fn open(
        path: PathBuf,
        format: Format,
        will_publish: bool,
        ctx: &Context,
    ) -> Result<Self, Fault> {
        let markers = pending::ledger_folder(&path);
        let mut shared = Self { path, format, markers, checked: 0, ctx: ctx.clone() };
        // A former process may be frozen with the lock, which is no reason not to start.
        if will_publish {
            shared.create().map_err(|error| shared.fault(&error))?;
            return Ok(shared);
        }
        let mut held = shared.hold(false).map_err(|error| shared.fault(&error))?;
        // A row is removed only once the header has shown that the file is this sink's.
        if let Format::JsonLines = format {
            shared.checked = shared.mend(&mut held.file).map_err(|error| shared.fault(&error))?;
        }
        Ok(shared)
    }

    pub fn write(&mut self, header: Option<&Header>, records: &[u8]) -> Result<(), WriteError> {
        let failure = |error| failure(&self.path, &error);
        let mut held = self.hold(false).map_err(failure)?;
        let length = self.make_ready(&mut held.file, header)?;
        let header = header.filter(|_| length == 0).map_or(&[][..], Header::bytes);
        self.checked = append(&mut held.file, length, [header, records]).map_err(failure)?;
        Ok(())
    }

    pub fn marker(&self, shard: &Shard) -> Result<Option<Vec<u8>>, WriteError> {
        let held = self.hold(true).map_err(|error| failure(&self.path, &error))?;
        let (ledger, mut entries) = held.ledger.expect("it was asked for");
        ledger.sync().map_err(|error| failure(&self.path, &error))?;
        Ok(entries.markers.remove(&shard.to_string()))
    }

    pub fn publish(
        &mut self,
        (shard, from, to): (&Shard, Option<Vec<u8>>, Vec<u8>),
        header: Option<&Header>,
        records: &[u8],
    ) -> Result<(), WriteError> {
        let failure = |error| failure(&self.path, &error);
        let Held { mut file, ledger } = self.hold(true).map_err(failure)?;
        let (ledger, mut entries) = ledger.expect("it was asked for");
        if entries.markers.insert(shard.to_string(), to) != from {
            return Err(failure(marker_has_changed()));
        } else if records.is_empty() {
            return ledger.write(&entries, &[]).map_err(failure);
        }
        let offset = self.make_ready(&mut file, header)?;
        let header = header.map_or(&[][..], Header::bytes);
        let published = file.metadata().and_then(|metadata| {
            entries.place = Place { file: Stamp::of(&metadata).id, offset, header: header.len() };
            ledger.write(&entries, &[header, records])?;
            pending::write_at(
                &mut file,
                offset,
                &[if offset == 0 { header } else { &[] }, records],
            )?;
            ledger.drop_rest(header.len() + records.len())?;
            file.stream_position()
        });
        self.checked = published.map_err(failure)?;
        Ok(())
    }

    /// Checks the header, and mends the end. Returns the length.
    fn make_ready(&self, file: &mut File, header: Option<&Header>) -> Result<u64, WriteError> {
        let failure = |error| failure(&self.path, &error);
        if let Some(header) = header
            && !header.fits(file).map_err(failure)?
        {
            return Err(WriteError::Fatal(Fault::new(format_args!(
                "`{}` does not begin with this sink's header, `{header}`; move the file away, or \
                 use another path",
                self.path.display()
            ))));
        }
        self.mend(file).map_err(failure)
    }

    /// Any sink completes a batch that was published, since it would otherwise take that for torn.
    fn hold(&self, needs_ledger: bool) -> io::Result<Held> {
        if !needs_ledger && !self.markers.is_dir() {
            return Ok(Held { file: self.lock()?, ledger: None });
        }
        let ledger = Ledger::lock(&self.markers, folder_of(&self.path))?;
        let mut file = self.lock()?;
        let (mut entries, batch): (Entries, _) = ledger.read()?;
        if !batch.is_empty() {
            if !pending::resume(&ledger, &entries.place, &batch, &self.path, &mut file)? {
                self.ctx.report_error(format_args!(
                    "`{}` was replaced after a crash in mid-write, so the last batch is written \
                     again, and its former file may have some of it; rotate it only by renaming",
                    self.path.display()
                ));
                entries.place.offset = self.mend(&mut file)?;
                entries.place.file = Stamp::of(&file.metadata()?).id;
                ledger.write(&entries, &[&batch])?;
                pending::resume(&ledger, &entries.place, &batch, &self.path, &mut file)?;
            }
            ledger.drop_rest(batch.len())?;
        }
        Ok(Held { file, ledger: Some((ledger, entries)) })
    }

    fn create(&self) -> io::Result<File> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file, so it cannot be synced"));
        }
        Ok(file)
    }

    fn lock(&self) -> io::Result<File> {
        let file = self.create()?;
        file.lock()?;
        if file.metadata()?.len() == 0 {
            sync_name(&self.path)?;
        }
        Ok(file)
    }

    fn mend(&self, file: &mut File) -> io::Result<u64> {
        let tail = self.format.tail(file, self.checked)?;
        if let Tail::Torn(start) = tail {
            let (bytes, path) = (file.metadata()?.len() - start, self.path.display());
            let kept = match self.format {
                Format::JsonLines => String::new(),
                Format::Csv(_) => {
                    format!("; they are in `{}`", self.set_aside(file, start)?.display())
                }
            };
            self.ctx.report_error(format_args!(
                "`{path}` ended in an unfinished record, whose {bytes} bytes were removed{kept}"
            ));
        }
        tail.mend(file)
    }

    /// A torn row looks just like a last row that an editor saved with no line ending.
    fn set_aside(&self, file: &mut File, start: u64) -> io::Result<PathBuf> {
        let name = self.path.file_name().unwrap_or_default().display();
        let path = self.path.with_file_name(format!(".{name}.torn"));
        let mut aside = File::options().append(true).create(true).open(&path)?;
        file.seek(SeekFrom::Start(start))?;
        io::copy(file, &mut aside)?;
        aside.write_all(b"\n").and_then(|()| aside.sync_data())?;
        sync_name(&path).map(|()| path)
    }

    fn fault(&self, error: &io::Error) -> Fault {
        Fault::new(cannot_write(self.path.display(), error))
    }
}
