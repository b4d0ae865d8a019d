//! Appends batches of JSON lines, each under a lock and with one sync.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::de::IgnoredAny;
use storm_core::{Blocking, Bolt, Context, Execute, Fault, Source, Tuple};
use storm_local::Batched;

use crate::durable::sync_name;

type Writer<T> = Box<dyn FnMut(&[T]) -> Result<(), Fault> + Send>;

/// Appends each tuple to a file as a line of JSON, and acks it once that has been synced to disk.
///
/// Any number of tasks and processes may share the file. It is opened for each batch, so it can be
/// rotated by renaming it. While it cannot be written, tuples fail as [transient](Fault::transient).
///
/// ```
/// # use storm_files::JsonLinesSink;
/// let sink = JsonLinesSink::<u64>::new("numbers.jsonl");
/// ```
#[must_use]
pub struct JsonLinesSink<T> {
    path: Arc<Path>,
    max_size: usize,
    max_age: Duration,
    batches: Batched<T, Writer<T>>,
}

impl<T: Tuple> JsonLinesSink<T> {
    /// Appends to the file at `path`, which is created if it is missing.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::with(path.into().into(), 8_192, Duration::from_millis(50))
    }

    /// Syncs after this many tuples (8,192), or before the first of them is this old (50 ms).
    pub fn batch(self, max_size: usize, max_age: Duration) -> Self {
        Self::with(self.path, max_size, max_age)
    }

    fn with(path: Arc<Path>, max_size: usize, max_age: Duration) -> Self {
        let (target, mut lines) = (path.clone(), Vec::new());
        let write = Box::new(move |tuples: &[T]| {
            lines.clear();
            for tuple in tuples {
                serde_json::to_writer(&mut lines, tuple).map_err(|error| {
                    Fault::permanent(format_args!("a tuple cannot be written as JSON: {error}"))
                })?;
                lines.push(b'\n');
            }
            append(&target, &lines).map_err(|error| Fault::transient(cannot_write(&target, error)))
        });
        Self { path, max_size, max_age, batches: Batched::new(max_size, max_age, write) }
    }
}

impl<T: Tuple> Clone for JsonLinesSink<T> {
    fn clone(&self) -> Self {
        Self::with(self.path.clone(), self.max_size, self.max_age)
    }
}

impl<T: Tuple> Bolt for JsonLinesSink<T> {
    type Outputs = ();
    type Mode = Blocking;

    fn prepare(&mut self, _: &Context) -> Result<(), Fault> {
        append(&self.path, &[]).map_err(|error| Fault::new(cannot_write(&self.path, error)))
    }

    fn tick_period(&self) -> Option<Duration> {
        self.batches.tick_period()
    }

    fn tick(&mut self, out: &mut (), ctx: &Context) -> Result<(), Fault> {
        self.batches.tick(out, ctx)
    }

    fn flush(&mut self, out: &mut (), ctx: &Context) -> Result<(), Fault> {
        self.batches.flush(out, ctx)
    }
}

impl<T: Tuple> Execute<T> for JsonLinesSink<T> {
    fn execute(
        &mut self,
        input: storm_core::Input<'_, T>,
        out: &mut (),
        source: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.batches.execute(input, out, source, ctx)
    }
}

fn cannot_write(path: &Path, error: io::Error) -> String {
    format!("cannot write `{}`: {error}; check its folder, permissions and disk", path.display())
}

fn append(path: &Path, lines: &[u8]) -> io::Result<()> {
    let mut file =
        File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file, so it cannot be synced"));
    }
    file.lock()?;
    let length = end_last_line(&mut file)?;
    if length == 0 {
        sync_name(path)?;
    }
    file.seek(SeekFrom::Start(length))?;
    // After a failed sync the data may or may not be there, and it is going to be replayed.
    file.write_all(lines).and_then(|()| file.sync_data()).inspect_err(|_| _ = file.set_len(length))
}

/// Removes a line that a crash has torn, which was never acked. Any other last line is kept, and
/// gets its ending. Returns the file's length.
fn end_last_line(file: &mut File) -> io::Result<u64> {
    let length = file.metadata()?.len();
    let start = start_of_last_line(file, length)?;
    if start == length {
        return Ok(length);
    }
    file.seek(SeekFrom::Start(start))?;
    match serde_json::from_reader::<_, IgnoredAny>(BufReader::new(&*file)) {
        Err(error) if error.is_eof() => file.set_len(start).map(|()| start),
        _ => file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(b"\n")).map(|()| length + 1),
    }
}

fn start_of_last_line(file: &mut File, mut end: u64) -> io::Result<u64> {
    let mut buffer = [0; 4_096];
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let chunk = &mut buffer[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(chunk)?;
        if let Some(newline) = memchr::memrchr(b'\n', chunk) {
            return Ok(start + newline as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
