//! The file spout and its options.

mod line;
mod reader;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use line::Line;
use line::{parse_json, parse_with};
use reader::{FileReader, Settings};
use storm_core::Tuple;
use storm_local::forward_to_spout;
use storm_local::reader::ReaderSpout;

use crate::csv::{self, Wanted};
use crate::input::Input;
use crate::sequential::Sequential;
use crate::source::Plan;
use crate::tail::Tails;
use crate::text::{Format, Parse};

/// One read may have tens of thousands of short lines, so it is the bytes that bound the read-ahead.
const LINES_AHEAD: usize = 1 << 20;
const BYTES_AHEAD: usize = 2 << 20;

/// Emits a tuple for each line of some files, and replays those that fail.
///
/// An input is a file, a folder, a pattern such as `logs/*.log`, or a stream, and may be compressed
/// with gzip or zstd. Text is UTF-8, or UTF-16 with a byte order mark, and lines end in LF or CRLF.
/// A line that cannot be read, or whose tries are used up, goes to the stream `dead_letters` as a
/// [`DeadLetter`](storm_local::DeadLetter) of a [`Line`]. If that is not wired, it ends the run.
/// Several tasks divide the files among themselves.
///
/// With the option `disorder` it keeps a watermark for each file, and reads them in order of time.
/// In a stateful topology it goes back to the checkpoint's positions, unless an input is a stream.
///
/// ```
/// # use storm_files::FileSpout;
/// let logs = FileSpout::lines(["logs/*.log"]).follow().resume_from("logs.position");
/// ```
#[derive(Clone)]
#[must_use]
pub struct FileSpout<T: Tuple> {
    spout: ReaderSpout<FileReader<T>>,
}

/// A [`FileSpout`] that emits each line [once](FileSpout::once).
#[derive(Clone)]
#[must_use]
pub struct FileSpoutOnce<T: Tuple> {
    spout: ReaderSpout<FileReader<T>>,
}

forward_to_spout!(FileSpout<T>, Line);
forward_to_spout!(FileSpoutOnce<T>, Line);

impl FileSpout<String> {
    /// Emits each line, empty ones too, without its ending.
    pub fn lines(inputs: impl IntoIterator<Item: Into<Input>>) -> Self {
        let mut this = Self::parsing(inputs, Arc::new(|line, _| Ok(Some(line.into()))));
        this.spout.settings_mut().is_costly = false;
        this
    }

    /// Cuts a long line into several tuples, each at the first whitespace after `bytes`. Queues
    /// are bounded in tuples, so this bounds them in bytes. Lines may then have any length.
    pub fn wrap(self, bytes: usize) -> Self {
        self.with(|plan| {
            plan.format.wrap = Some(bytes.max(1)).filter(|_| plan.format.csv.is_none())
        })
    }
}

impl<T: Tuple> FileSpout<T> {
    /// Emits what `parse` makes of each line that is not blank. `None` skips the line, and an error or
    /// a panic makes it a dead letter. A line may be parsed more than once, and on another thread.
    ///
    /// If `T` redacts a field, whatever the error quotes of the line is taken out of it.
    pub fn new<E: Display>(
        inputs: impl IntoIterator<Item: Into<Input>>,
        parse: impl Fn(&str) -> Result<Option<T>, E> + Send + Sync + 'static,
    ) -> Self {
        Self::parsing(inputs, Arc::new(move |line, _| parse_with(&parse, line)))
    }

    /// Reads each line as the JSON of a `T`, passing over blank lines.
    pub fn json_lines(inputs: impl IntoIterator<Item: Into<Input>>) -> Self {
        Self::parsing(inputs, Arc::new(parse_json))
    }

    /// Reads each row of CSV as a `T`, whose fields are named by the file's header. The header also
    /// tells whether the delimiter is a comma, a semicolon, a tab or a bar.
    pub fn csv(inputs: impl IntoIterator<Item: Into<Input>>) -> Self {
        Self::parsing(inputs, Arc::new(csv::parse))
            .with(|plan| plan.format.csv = Some(Wanted::of::<T>()))
    }

    /// Reads the floats of CSV as much of Europe writes them: `1234,5`.
    pub fn decimal_comma(self) -> Self {
        self.with(|plan| plan.format.csv.iter_mut().for_each(|csv| csv.has_decimal_comma = true))
    }

    /// Puts U+FFFD in place of bytes that do not decode, where their line would be a bad one.
    pub fn lossy(self) -> Self {
        self.with(|plan| plan.format.is_lossy = true)
    }

    /// Waits for more lines and for new files, and keeps up with rotation.
    pub fn follow(self) -> Self {
        self.with(|plan| (plan.follows, plan.open) = (true, Tails::open))
    }

    /// Lets files grow and be rotated between the runs of a stateful topology. Each run reads what is
    /// new since the checkpoint, and ends.
    pub fn rotating(self) -> Self {
        self.with(|plan| plan.open = Tails::open)
    }

    /// Keeps each file's position in the file at `path`, and starts from there if it exists.
    pub fn resume_from(self, path: impl Into<PathBuf>) -> Self {
        self.with(|plan| (plan.position_file, plan.open) = (Some(path.into()), Tails::open))
    }

    /// Reads a file again from its start if it has changed since the checkpoint, where that would be
    /// an error. It suits a file that fills a table. It cannot go with `follow`, `rotating` or
    /// `resume_from`.
    pub fn reread_if_changed(self) -> Self {
        self.with(|plan| plan.rereads = true)
    }

    /// Also looks for rotated files in `folder`, which is logrotate's `olddir`. A relative path
    /// starts at the log's own folder. That folder and those directly in it are always searched.
    pub fn rotated_into(self, folder: impl Into<PathBuf>) -> Self {
        self.with(|plan| plan.archive = Some(folder.into()))
    }

    /// How many times a line is tried before it is a dead letter (10).
    pub fn max_tries(self, tries: u32) -> Self {
        Self { spout: self.spout.max_tries(tries) }
    }

    /// The pause after a line's first failure (10 ms), which doubles up to `longest` (10 s).
    pub fn back_off(self, first: Duration, longest: Duration) -> Self {
        Self { spout: self.spout.back_off(first, longest) }
    }

    /// Emits each line only once, for work that must not be repeated, such as counting. The first
    /// bad line or failed tuple then ends the run. It keeps no position, and a stateful topology
    /// refuses it.
    pub fn once(mut self) -> FileSpoutOnce<T> {
        self.spout.settings_mut().replays = false;
        FileSpoutOnce { spout: self.spout.once() }
    }

    fn parsing(inputs: impl IntoIterator<Item: Into<Input>>, parse: Parse<T>) -> Self {
        let plan = Plan {
            inputs: inputs.into_iter().map(Into::into).collect(),
            format: Format::default(),
            follows: false,
            position_file: None,
            archive: None,
            rereads: false,
            open: Sequential::open,
        };
        let spout = ReaderSpout::new(Settings { plan, parse, is_costly: true, replays: true });
        Self { spout: spout.read_ahead(LINES_AHEAD, BYTES_AHEAD) }
    }

    fn with(mut self, change: impl FnOnce(&mut Plan)) -> Self {
        change(&mut self.spout.settings_mut().plan);
        self
    }
}
