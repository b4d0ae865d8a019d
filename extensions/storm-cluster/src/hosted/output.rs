//! Passes what the program prints, logs and fails at on to Storm.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{process, thread};

use storm_core::TaskId;
use storm_local::Running;
use tracing::{Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

use super::channel::Channel;

/// A longer line is logged in pieces.
const LONGEST_LINE: u64 = 16 << 10;
/// Storm records five errors in ten seconds. This leaves room for the one that ends the run.
const ERROR_PAUSE: Duration = Duration::from_secs(3);

/// Logs what has been printed into the file `early`, and then all that is printed from now on.
pub fn capture(channel: &'static Channel, early: &Path) -> io::Result<()> {
    let (pipe, entrance) = io::pipe()?;
    rustix::stdio::dup2_stdout(&entrance)?;
    rustix::stdio::dup2_stderr(&entrance)?;
    let mut printed = BufReader::new(File::open(early)?.chain(pipe));
    thread::Builder::new().name("storm-output".into()).spawn(move || {
        let mut line = Vec::new();
        while printed
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .is_ok_and(|read| read > 0)
        {
            channel.log(Level::INFO, String::from_utf8_lossy(&line).trim_end());
            line.clear();
        }
    })?;
    fs::remove_file(early)
}

/// Sends `tracing` to Storm's log, unless the program has a subscriber of its own.
pub fn adopt_tracing(channel: &'static Channel) {
    drop(
        tracing_subscriber::fmt()
            .without_time()
            .with_level(false)
            .with_writer(Log(channel, Level::INFO))
            .try_init(),
    );
}

/// Gives the last lines a moment to reach Storm's log.
pub fn exit(status: i32) -> ! {
    thread::sleep(Duration::from_millis(100));
    process::exit(status)
}

#[derive(Clone, Copy)]
struct Log(&'static Channel, Level);

impl MakeWriter<'_> for Log {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        *self
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Self {
        Self(self.0, *event.level())
    }
}

impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0.log(self.1, String::from_utf8_lossy(event).trim());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Records this worker's tasks' errors with Storm, as fast as it takes them.
pub struct ErrorRelay {
    worker: usize,
    /// The time of each task's last error that was passed on.
    relayed: HashMap<TaskId, Duration>,
    last: Option<Instant>,
}

impl ErrorRelay {
    pub fn new(worker: usize) -> Self {
        Self { worker, relayed: HashMap::new(), last: None }
    }

    pub fn relay(&mut self, running: &Running, channel: &Channel) {
        if self.last.is_some_and(|last| last.elapsed() < ERROR_PAUSE) {
            return;
        }
        let metrics = running.metrics();
        let fresh = metrics.components.iter().flat_map(|component| {
            let ours = component.tasks.iter().filter(|task| task.worker == self.worker);
            let latest = ours
                .filter_map(|task| component.errors.iter().rfind(|error| error.task == task.id));
            latest.map(move |error| (component, error))
        });
        // The task that has waited longest goes first, so that a noisy one hides no other.
        let fresh = fresh.filter(|(_, error)| self.relayed.get(&error.task) < Some(&error.at));
        if let Some((component, error)) =
            fresh.min_by_key(|(_, error)| self.relayed.get(&error.task))
        {
            channel.error(&format!(
                "{} `{}` (task {}): {}",
                component.kind, component.name, error.task, error.message
            ));
            self.relayed.insert(error.task, error.at);
            self.last = Some(Instant::now());
        }
    }
}
