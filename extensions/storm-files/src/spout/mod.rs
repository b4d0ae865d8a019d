//! The file spout's options, and what it makes of a line.

mod cursor;
mod once;
mod position_file;
mod progress;
mod replaying;

use std::any::type_name;
use std::path::PathBuf;
use std::time::Duration;

pub use once::FileSpoutOnce;
use replaying::Task;
use storm_core::Tuple;
use storm_local::RetryPolicy;
use storm_macros::tuple;

use crate::Input;
use crate::read::{Plan, Streams, Tails};

/// Makes a tuple of a line, or passes over it. An error goes on from "line 7".
type Parse<T> = fn(&str) -> Result<Option<T>, String>;

/// A line, as a dead letter holds it.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Line {
    /// The path that it was read from, or `-` for an input that has none.
    pub file: String,
    /// Counted from 1.
    pub number: u64,
    /// Without its ending. What does not decode is `?`, and a huge bad line is cut short.
    #[redact]
    pub text: String,
}

/// Emits a tuple for each line of some files, and replays those that fail.
///
/// Files are UTF-8, or UTF-16 with a byte order mark, and lines end in LF or CRLF. A line that
/// cannot be read, or whose tries are used up, goes to the stream `dead_letters` as a
/// [`DeadLetter`](storm_local::DeadLetter) of a [`Line`]. If that is not wired, it ends the run.
/// Several tasks divide the inputs among themselves.
///
/// ```
/// # use storm_files::FileSpout;
/// let log = FileSpout::lines(["app.log"]).follow().resume_from("app.position");
/// ```
#[must_use]
pub struct FileSpout<T> {
    plan: Plan,
    parse: Parse<T>,
    position_file: Option<PathBuf>,
    policy: RetryPolicy,
    task: Option<Task>,
}

impl FileSpout<String> {
    /// Emits each line, empty ones too, without its ending.
    pub fn lines(inputs: impl IntoIterator<Item: Into<Input>>) -> Self {
        Self::new(inputs, |line| Ok(Some(line.into())))
    }

    /// Cuts a long line into several tuples, each at the first whitespace after `bytes`. Queues
    /// are bounded in tuples, so this bounds them in bytes. Lines may then have any length.
    pub fn wrap(mut self, bytes: usize) -> Self {
        self.plan.wrap = Some(bytes.max(1));
        self
    }
}

impl<T: Tuple> FileSpout<T> {
    /// Reads each line as the JSON of a `T`, passing over blank lines.
    pub fn json_lines(inputs: impl IntoIterator<Item: Into<Input>>) -> Self {
        Self::new(inputs, parse_json)
    }

    /// Waits for more lines at the end of each file, and keeps to the path when the file is rotated.
    pub fn follow(mut self) -> Self {
        (self.plan.follows, self.plan.open) = (true, Tails::open);
        self
    }

    /// Keeps each file's position in the file at `path`, and starts from there if it exists.
    pub fn resume_from(mut self, path: impl Into<PathBuf>) -> Self {
        (self.position_file, self.plan.open) = (Some(path.into()), Tails::open);
        self
    }

    /// How many times a line is tried before it is a dead letter (10).
    pub fn max_tries(self, tries: u32) -> Self {
        Self { policy: self.policy.max_tries(tries), ..self }
    }

    /// The pause after a line's first failure (10 ms), which doubles up to `longest` (10 s).
    pub fn back_off(self, first: Duration, longest: Duration) -> Self {
        Self { policy: self.policy.back_off(first, longest), ..self }
    }

    /// Emits each line only once, for work that must not be repeated, such as counting. The first
    /// bad line or failed tuple then ends the run. It keeps no position.
    pub fn once(self) -> FileSpoutOnce<T> {
        FileSpoutOnce::new(self.plan, self.parse, self.position_file.is_some())
    }

    fn new(inputs: impl IntoIterator<Item: Into<Input>>, parse: Parse<T>) -> Self {
        let inputs = inputs.into_iter().map(Into::into).collect();
        let plan = Plan { inputs, follows: false, wrap: None, open: Streams::open };
        Self { plan, parse, position_file: None, policy: RetryPolicy::default(), task: None }
    }
}

impl<T> Clone for FileSpout<T> {
    fn clone(&self) -> Self {
        let (plan, position_file) = (self.plan.clone(), self.position_file.clone());
        Self { plan, position_file, task: None, ..*self }
    }
}

fn parse_json<T: Tuple>(line: &str) -> Result<Option<T>, String> {
    if line.trim().is_empty() {
        return Ok(None);
    }
    serde_json::from_str(line).map(Some).map_err(|error| explain::<T>(line, &error))
}

fn explain<T: Tuple>(line: &str, error: &serde_json::Error) -> String {
    let (column, cause) = (error.column(), error.to_string());
    // Its own "line 1" would only mislead.
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    let remedy = if line.starts_with('[') {
        "; if the file is one JSON array, convert it with `jq -c '.[]'`"
    } else if error.is_data() {
        ""
    } else {
        "; each line must hold one whole value, and end in LF or CRLF"
    };
    if !error.is_data() {
        format!("is not JSON: {cause} at column {column}{remedy}")
    } else if T::FIELDS.iter().any(|field| field.redacted) {
        format!("is not a valid `{}` at column {column}{remedy}", type_name::<T>())
    } else {
        format!("is not a valid `{}`: {cause} at column {column}{remedy}", type_name::<T>())
    }
}
