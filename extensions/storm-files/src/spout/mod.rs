//! The file spout and its options.

mod cursor;
mod line;
mod once;
mod position_file;
mod progress;
mod replaying;

use std::path::PathBuf;
use std::time::Duration;

pub use line::Line;
use line::{Parse, parse_json};
pub use once::FileSpoutOnce;
use replaying::{Kept, Streams, Task};
use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, Spout, Tuple};
use storm_local::{RetryPolicy, Ticket};

use crate::Input;
use crate::read::{Plan, Sequential, Tails};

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
        let plan = Plan { inputs, follows: false, wrap: None, open: Sequential::open };
        Self { plan, parse, position_file: None, policy: RetryPolicy::default(), task: None }
    }
}

impl<T> Clone for FileSpout<T> {
    fn clone(&self) -> Self {
        let (plan, position_file) = (self.plan.clone(), self.position_file.clone());
        Self { plan, position_file, task: None, ..*self }
    }
}

impl<T> FileSpout<T> {
    fn task(&mut self) -> &mut Task {
        self.task.as_mut().expect("opened")
    }
}

impl<T: Tuple> Spout<Ticket<Kept>> for FileSpout<T> {
    type Outputs = Streams<T>;
    type Mode = Blocking;
    const LIMITS_RETRIES: bool = true;

    fn is_retrying(&self) -> bool {
        self.task.as_ref().is_some_and(Task::is_retrying)
    }

    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.task = Some(Task::open(&self.plan, self.position_file.as_deref(), self.policy, ctx)?);
        Ok(())
    }

    fn activate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.task().is_active = true;
        // It may have gone to sleep while only retrying.
        ctx.waker().wake();
        Ok(())
    }

    fn deactivate(&mut self, _: &Context) -> Result<(), Fault> {
        self.task().is_active = false;
        Ok(())
    }

    fn ack(
        &mut self,
        ticket: Ticket<Kept>,
        _: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.task().ack(ticket, ctx);
        Ok(())
    }

    fn fail(
        &mut self,
        ticket: Ticket<Kept>,
        why: Failure,
        _: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.task().fail(ticket, why, ctx)
    }

    fn close(&mut self, _: &Context) -> Result<(), Fault> {
        self.task().close()
    }
}

impl<T: Tuple> NextTuple<Ticket<Kept>> for FileSpout<T> {
    fn next_tuple(&mut self, out: &mut Streams<T>, ctx: &Context) -> Result<Next, Fault> {
        let parse = self.parse;
        self.task().next_tuple(parse, out, ctx)
    }
}
