//! Encodes on the task's thread, and writes and syncs on another meanwhile.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::{CompactString, Context, Fault, Tuple};
use storm_local::{Advance, Batch, Publisher, Shard, WriteError, Writer};

use super::csv::{Header, RowEncoder};
use super::format::Format;
use super::json_lines;
use super::rolling::{Folder, Group, PublishedFolder, Rolling};
use super::shared_file::SharedFile;

#[derive(Clone)]
pub enum Destination<T> {
    File(PathBuf),
    Folder(Rolling<T>),
}

#[derive(Clone)]
pub struct FileWriter<T> {
    destination: Destination<T>,
    pub format: Format,
    will_publish: bool,
    /// From `open` on.
    task: Option<Task>,
}

#[derive(Clone)]
struct Task {
    files: Arc<Mutex<Files>>,
    /// A CSV file's header is that of the first tuple.
    header: Arc<OnceLock<Header>>,
    /// The memory of the last write.
    spare: Vec<u8>,
    is_simulated: bool,
}

enum Files {
    Shared(SharedFile),
    Rolling(Folder),
    Published(PublishedFolder),
    Closed,
}

impl<T> FileWriter<T> {
    pub fn new(destination: Destination<T>, format: Format) -> Self {
        Self { destination, format, will_publish: false, task: None }
    }

    /// Has `store` write the batch on another thread. It gets the header, the groups and their bytes.
    async fn store(
        &mut self,
        batch: Batch<'_, CompactString>,
        store: impl FnOnce(&mut Files, Option<&Header>, &[Group], &[u8]) -> Result<(), WriteError>
        + Send
        + 'static,
    ) -> Result<(), WriteError> {
        let task = self.task.as_mut().expect("opened");
        let (mut bytes, mut groups) = (std::mem::take(&mut task.spare), Vec::new());
        bytes.clear();
        let whole = match self.destination {
            Destination::File(_) => Some(batch.shared_bytes()),
            Destination::Folder(_) => {
                groups = Group::all_in(batch, &mut bytes);
                None
            }
        };
        let (files, header) = (task.files.clone(), task.header.clone());
        let written = off_thread(task.is_simulated, move || {
            let records = whole.as_deref().unwrap_or(&bytes);
            (store(&mut files.lock(), header.get(), &groups, records), bytes)
        });
        let (outcome, bytes) = written.await.map_err(WriteError::Fatal)?;
        task.spare = bytes;
        outcome
    }
}

impl<T: Tuple> Writer for FileWriter<T> {
    type Input = T;
    /// The name of a rolling file.
    type Record = CompactString;

    async fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        if let Format::Csv(dialect) = self.format {
            dialect.check()?;
        }
        let files = Arc::new(Mutex::new(match &self.destination {
            Destination::File(path) => {
                Files::Shared(SharedFile::open(path.clone(), self.format, self.will_publish, ctx)?)
            }
            Destination::Folder(rolling) if self.will_publish => {
                Files::Published(PublishedFolder::new(rolling.open(self.format, ctx)?))
            }
            Destination::Folder(rolling) => {
                Files::Rolling(Folder::open(rolling.open(self.format, ctx)?)?)
            }
        }));
        let is_simulated = ctx.is_simulated();
        if let Destination::Folder(rolling) = &self.destination {
            tokio::spawn(roll_in_time(
                Arc::downgrade(&files),
                rolling.check_period(),
                is_simulated,
            ));
        }
        self.task = Some(Task { files, header: Arc::default(), spare: Vec::new(), is_simulated });
        Ok(())
    }

    fn encoder(
        &self,
    ) -> impl FnMut(T, &mut Vec<u8>) -> Result<CompactString, Fault> + Send + 'static {
        let header = self.task.as_ref().expect("opened").header.clone();
        let rows = match self.format {
            Format::Csv(dialect) => Some(RowEncoder::new(dialect, header)),
            Format::JsonLines => None,
        };
        let destination = self.destination.clone();
        move |tuple, out| {
            let name = match &destination {
                Destination::File(_) => CompactString::default(),
                Destination::Folder(rolling) => rolling.name_of(&tuple)?,
            };
            match &rows {
                Some(rows) => rows.encode(&tuple, out)?,
                None => json_lines::encode(&tuple, out)?,
            }
            Ok(name)
        }
    }

    async fn write(&mut self, batch: Batch<'_, CompactString>) -> Result<(), WriteError> {
        let stored = self.store(batch, |files, header, groups, bytes| match files {
            Files::Shared(file) => file.write(header, bytes),
            Files::Rolling(folder) => {
                folder.write(header.map_or(&[], Header::bytes), groups, bytes)
            }
            Files::Published(_) | Files::Closed => Err(closed()),
        });
        stored.await
    }

    fn close(&mut self) -> Result<(), Fault> {
        let Some(task) = self.task.take() else { return Ok(()) };
        match std::mem::replace(&mut *task.files.lock(), Files::Closed) {
            Files::Rolling(mut folder) => folder.close(),
            Files::Published(mut folder) => folder.close(),
            Files::Shared(_) | Files::Closed => Ok(()),
        }
    }
}

impl<T: Tuple> Publisher for FileWriter<T> {
    /// A file system answers every call.
    const WRITES_ONCE: bool = true;

    fn will_publish(&mut self) {
        self.will_publish = true;
    }

    async fn marker(&mut self, shard: &Shard) -> Result<Option<Vec<u8>>, WriteError> {
        let task = self.task.as_ref().expect("opened");
        let (files, shard) = (task.files.clone(), shard.clone());
        let read = off_thread(task.is_simulated, move || match &mut *files.lock() {
            Files::Shared(file) => file.marker(&shard),
            Files::Published(folder) => folder.marker(&shard),
            Files::Rolling(_) | Files::Closed => Err(closed()),
        });
        read.await.map_err(WriteError::Fatal)?
    }

    async fn publish(
        &mut self,
        batch: Batch<'_, CompactString>,
        advance: Advance<'_>,
    ) -> Result<(), WriteError> {
        let (shard, from, to) =
            (advance.shard.clone(), advance.from.map(Vec::from), advance.to.to_vec());
        let stored = self.store(batch, move |files, header, groups, bytes| match files {
            Files::Shared(file) => file.publish((&shard, from, to), header, bytes),
            Files::Published(folder) => {
                folder.publish((&shard, from, to), header.map_or(&[], Header::bytes), groups, bytes)
            }
            Files::Rolling(_) | Files::Closed => Err(closed()),
        });
        stored.await
    }
}

fn closed() -> WriteError {
    WriteError::Fatal(Fault::new("the sink has closed"))
}

/// A file is finished on time although no tuple comes.
async fn roll_in_time(files: Weak<Mutex<Files>>, period: Duration, is_simulated: bool) {
    loop {
        tokio::time::sleep(period).await;
        let Some(files) = files.upgrade() else { return };
        let rolled = off_thread(is_simulated, move || match &mut *files.lock() {
            Files::Rolling(folder) => folder.finish_old_files(),
            Files::Published(folder) => folder.finish_old_files(),
            Files::Shared(_) | Files::Closed => {}
        });
        _ = rolled.await;
    }
}

async fn off_thread<R: Send + 'static>(
    is_simulated: bool,
    work: impl FnOnce() -> R + Send + 'static,
) -> Result<R, Fault> {
    if is_simulated { Ok(work()) } else { Ok(tokio::task::spawn_blocking(work).await?) }
}
