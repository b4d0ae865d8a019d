//! One file that any number of tasks and processes append to, each batch under a lock.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;

use storm_core::{Context, Fault};
use storm_local::WriteError;

use super::append::{Tail, append, cannot_write};
use super::csv::Header;
use super::format::Format;
use crate::durable::sync_name;

pub struct SharedFile {
    path: PathBuf,
    format: Format,
    /// Its length after this task's last write.
    checked: u64,
    ctx: Context,
}

impl SharedFile {
    /// Creates the file, or mends it.
    pub fn open(path: PathBuf, format: Format, ctx: &Context) -> Result<Self, Fault> {
        let mut shared = Self { path, format, checked: 0, ctx: ctx.clone() };
        let mut file = shared.lock().map_err(|error| shared.fault(&error))?;
        // A row is removed only once the header has shown that the file is this sink's.
        if let Format::JsonLines = format {
            shared.checked = shared.mend(&mut file).map_err(|error| shared.fault(&error))?;
        }
        Ok(shared)
    }

    pub fn write(&mut self, header: Option<&Header>, records: &[u8]) -> Result<(), WriteError> {
        let outage = |error| WriteError::Outage(self.fault(&error));
        let mut file = self.lock().map_err(outage)?;
        if let Some(header) = header
            && !header.fits(&mut file).map_err(outage)?
        {
            return Err(WriteError::Fatal(Fault::new(format_args!(
                "`{}` does not begin with this sink's header, `{header}`; move the file away, or \
                 use another path",
                self.path.display()
            ))));
        }
        let length = self.mend(&mut file).map_err(outage)?;
        let header = header.filter(|_| length == 0).map_or(&[][..], Header::bytes);
        self.checked = append(&mut file, length, [header, records]).map_err(outage)?;
        Ok(())
    }

    fn lock(&self) -> io::Result<File> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file, so it cannot be synced"));
        }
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
