//! Sinks that write JSON Lines or CSV, to one file or to a folder of files that roll.

mod append;
mod csv;
mod format;
mod json_lines;
mod ledger;
mod pending;
mod rolling;
mod shared_file;
mod writer;

use std::path::PathBuf;
use std::time::Duration;

pub use rolling::Rolling;
use storm_core::Tuple;
use storm_local::{Sink, forward_to_sink};

use self::csv::Dialect;
use self::format::Format;
use self::writer::{Destination, FileWriter};

/// Writes each tuple as a line of JSON, and acks it once that has been synced to disk.
///
/// While the disk is full or away, it holds its tuples and keeps trying. In a stateful topology it
/// writes each tuple exactly once, when the checkpoint after it is complete.
///
/// ```
/// # use storm_files::JsonLinesSink;
/// let sink = JsonLinesSink::<u64>::new("numbers.jsonl");
/// ```
#[must_use]
#[derive(Clone)]
pub struct JsonLinesSink<T: Tuple> {
    sink: Sink<FileWriter<T>>,
}

impl<T: Tuple> JsonLinesSink<T> {
    /// Appends to the file at `path`, which is created if it is missing.
    ///
    /// Any number of tasks and processes may share the file. It is opened for each batch, so it can
    /// be rotated by renaming it.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { sink: sink(Destination::File(path.into()), Format::JsonLines) }
    }

    /// Writes `.jsonl` files that roll.
    pub fn rolling(files: Rolling<T>) -> Self {
        Self { sink: sink(Destination::Folder(files), Format::JsonLines) }
    }

    /// In a stateful topology, writes without waiting for a checkpoint. After a crash, it writes
    /// again what it had written since the last.
    pub fn at_least_once(self) -> Self {
        Self { sink: self.sink.at_least_once() }
    }

    /// Syncs after this many tuples (65,536), or before the first of them is this old (50 ms).
    pub fn batch(self, max_size: usize, max_age: Duration) -> Self {
        Self { sink: self.sink.batch(max_size, max_age) }
    }
}

forward_to_sink!(JsonLinesSink<T>);

/// Writes each tuple as a row of CSV, and acks it once that has been synced to disk.
///
/// The columns are the tuple's fields, as serde names them, and each file has one header. Text that
/// a spreadsheet would run as a formula gets a `'` before it.
///
/// ```
/// # use storm_files::CsvSink;
/// #[storm_macros::tuple]
/// struct Order { id: u64, item: String }
///
/// let sink = CsvSink::<Order>::new("orders.csv").delimiter(b';');
/// ```
#[must_use]
#[derive(Clone)]
pub struct CsvSink<T: Tuple> {
    sink: Sink<FileWriter<T>>,
}

impl<T: Tuple> CsvSink<T> {
    /// Appends to the file at `path`, as [`JsonLinesSink::new`] does. If the file has other columns,
    /// the run ends.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { sink: sink(Destination::File(path.into()), Format::Csv(Dialect::default())) }
    }

    /// Writes `.csv` files that roll.
    pub fn rolling(files: Rolling<T>) -> Self {
        Self { sink: sink(Destination::Folder(files), Format::Csv(Dialect::default())) }
    }

    /// As for [`JsonLinesSink::at_least_once`].
    pub fn at_least_once(self) -> Self {
        Self { sink: self.sink.at_least_once() }
    }

    /// As for [`JsonLinesSink::batch`].
    pub fn batch(self, max_size: usize, max_age: Duration) -> Self {
        Self { sink: self.sink.batch(max_size, max_age) }
    }

    /// Separates cells with this in place of a comma: `b';'`, `b'\t'` or `b'|'`, say.
    pub fn delimiter(self, delimiter: u8) -> Self {
        self.with(|dialect| dialect.delimiter = delimiter)
    }

    /// Begins each file with a byte order mark, without which Excel does not take it for UTF-8.
    pub fn byte_order_mark(self) -> Self {
        self.with(|dialect| dialect.has_mark = true)
    }

    /// Puts no `'` before text that looks like a formula. Use it for files that only programs read.
    pub fn verbatim(self) -> Self {
        self.with(|dialect| dialect.is_verbatim = true)
    }

    fn with(mut self, change: impl FnOnce(&mut Dialect)) -> Self {
        if let Format::Csv(dialect) = &mut self.sink.writer_mut().format {
            change(dialect);
        }
        self
    }
}

forward_to_sink!(CsvSink<T>);

/// A sync takes milliseconds however little it writes, so batches are large.
fn sink<T: Tuple>(destination: Destination<T>, format: Format) -> Sink<FileWriter<T>> {
    Sink::publishing(FileWriter::new(destination, format)).batch(65_536, Duration::from_millis(50))
}
