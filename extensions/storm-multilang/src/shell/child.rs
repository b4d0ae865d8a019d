//! One child process. Each of its pipes has a thread, so that a task never blocks on a pipe.

use std::io::{self, BufReader, Write};
use std::process::{self, ChildStdout, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use storm_core::{Context, Fault};
use tempfile::TempDir;

use super::Shell;
use super::handshake::handshake;
use super::logger::Logger;
use super::message::{Message, Verb};
use super::secrecy::Secrecy;
use crate::wire;

/// With this many messages unheard, the child's own writes block.
const UNHEARD: usize = 256;
/// How long a child gets to exit by itself. It must fit in the second that `cleanup` may get.
const GRACE: Duration = Duration::from_millis(400);

pub struct Child {
    process: process::Child,
    program: String,
    input: Option<Sender<Vec<u8>>>,
    output: Receiver<Result<Message, wire::Error>>,
    /// The last line of its standard error, once that has ended.
    last_words: Receiver<String>,
    pub secrecy: Secrecy,
    wakes_task: Arc<AtomicBool>,
    status: Option<ExitStatus>,
    /// The requests that it has yet to answer with its pid or a `sync`.
    owed: usize,
    timeout: Duration,
    pulse: Duration,
    age: Duration,
    aged_at: Instant,
    silent_since: Duration,
    _pid_folder: TempDir,
}

impl Child {
    /// Starts the program and sends the handshake.
    pub fn spawn(shell: &Shell, ctx: &Context) -> Result<Self, Fault> {
        Self::try_spawn(shell, ctx).map_err(|error| {
            Fault::new(format_args!(
                "cannot start `{}`: {error}; check the program, its working directory and the `PATH`",
                shell.program.display()
            ))
        })
    }

    fn try_spawn(shell: &Shell, ctx: &Context) -> io::Result<Self> {
        let (pid_folder, mut command) = (TempDir::with_prefix("storm-pids-")?, shell.command());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, it outlives Ctrl-C while the topology drains.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut process = command.spawn()?;
        let mut stdin = process.stdin.take().expect("piped");
        let (stdout, stderr) = process.stdout.take().zip(process.stderr.take()).expect("piped");

        let greeting = handshake(shell, ctx, pid_folder.path());
        let (input, unwritten) = mpsc::channel::<Vec<u8>>();
        let ((heard, output), (ended, last_words)) = (mpsc::sync_channel(UNHEARD), mpsc::channel());
        let mut child = Self {
            process,
            program: shell.program.display().to_string(),
            input: Some(input),
            output,
            last_words,
            secrecy: Secrecy::default(),
            wakes_task: Arc::new(true.into()),
            status: None,
            owed: 0,
            timeout: shell.timeout,
            pulse: shell.pulse(),
            age: Duration::ZERO,
            aged_at: Instant::now(),
            silent_since: Duration::ZERO,
            _pid_folder: pid_folder,
        };
        let logger = Logger { secrecy: child.secrecy.clone(), ctx: ctx.clone() };
        let (listener, wakes) = (logger.clone(), child.wakes_task.clone());
        let named = |name: &str| thread::Builder::new().name(name.into());
        // A write fails only if the child has gone, which its output shows too.
        named("shell-stdin")
            .spawn(move || unwritten.iter().try_for_each(|it| stdin.write_all(&it)))?;
        named("shell-stdout").spawn(move || listen(stdout, heard, &wakes, &listener))?;
        named("shell-stderr").spawn(move || ended.send(logger.log_lines(stderr)))?;
        child.ask(&greeting);
        Ok(child)
    }

    /// Whether the task is woken when the child speaks, as it is at first.
    pub fn set_wakes(&self, wakes_task: bool) {
        self.wakes_task.store(wakes_task, SeqCst);
    }

    pub fn tell(&self, message: &impl Serialize) {
        let bytes = wire::encode(message).expect("it is made of JSON values");
        if let Some(input) = &self.input {
            _ = input.send(bytes);
        }
    }

    /// Sends a message that the child must answer in time.
    pub fn ask(&mut self, message: &impl Serialize) {
        if self.owed == 0 {
            self.silent_since = self.age();
        }
        self.owed += 1;
        self.tell(message);
    }

    pub fn owes_answer(&self) -> bool {
        self.owed > 0
    }

    /// How long it has been watched. Time during which this process was suspended, or its task
    /// was held up, hardly counts.
    pub fn age(&mut self) -> Duration {
        let now = Instant::now();
        self.age += (now - std::mem::replace(&mut self.aged_at, now)).min(2 * self.pulse);
        self.age
    }

    /// Its next message, waiting for at most `patience` and at most a pulse.
    ///
    /// # Errors
    /// If it has ended, hung or broken the protocol. It is then dead.
    pub fn hear(&mut self, patience: Duration) -> Result<Option<Message>, Fault> {
        let what = match self.output.recv_timeout(patience.min(self.pulse)) {
            Ok(Ok(message)) => {
                let is_answer = message.command == Verb::Sync || message.pid.is_some();
                self.owed = self.owed.saturating_sub(is_answer.into());
                self.silent_since = self.age();
                return Ok(Some(message));
            }
            Err(RecvTimeoutError::Timeout) => {
                if self.age() - self.silent_since <= self.timeout || !self.owes_answer() {
                    return Ok(None);
                }
                let timeout = self.timeout;
                Some(format!("hung for {timeout:?}; if it is only slow, raise `Shell::timeout`"))
            }
            Ok(Err(error @ wire::Error::Malformed(_))) => Some(format!(
                "broke the protocol: {error}; it must print to standard error, not standard output"
            )),
            Ok(Err(error @ wire::Error::TooLong)) => Some(format!("broke the protocol: {error}")),
            Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => None,
        };
        let last_words = self.stop(if what.is_some() { Duration::ZERO } else { GRACE });
        let status = self.status.map_or("no status".into(), |status| status.to_string());
        let what = what.unwrap_or_else(|| format!("ended with {status}"));
        Err(Fault::new(match last_words.filter(|line| !line.is_empty()) {
            Some(line) => format!("`{}` {what}. Its last error output: {line}", self.program),
            None => format!("`{}` {what}", self.program),
        }))
    }

    /// Whether it has ended of its own accord, with status 0.
    pub fn has_succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// Closes its input, waits for it to end, and then kills it and whatever it started.
    fn stop(&mut self, grace: Duration) -> Option<String> {
        self.input.take()?;
        let last_words = self.last_words.recv_timeout(grace).ok();
        // Before the wait, after which the group's id could be another's.
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        _ = self.process.kill();
        self.status = self.process.wait().ok();
        last_words.or_else(|| self.last_words.recv_timeout(GRACE).ok())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop(GRACE);
    }
}

fn listen(
    stdout: ChildStdout,
    heard: SyncSender<Result<Message, wire::Error>>,
    wakes_task: &AtomicBool,
    logger: &Logger,
) {
    let (mut reader, waker) = (wire::Reader::new(BufReader::new(stdout)), logger.ctx.waker());
    while let Some(text) = reader.read_text().transpose() {
        let mut message = text.and_then(|text| parse(text, logger));
        let is_last = message.is_err();
        message.iter_mut().for_each(|message| logger.log(message));
        if heard.send(message).is_err() || is_last {
            break;
        }
        if wakes_task.load(SeqCst) {
            waker.wake_by_ref();
        }
    }
    drop(heard);
    waker.wake();
}

/// Lines that the child has printed before a message are logged. Storm would die of them.
fn parse(text: &[u8], logger: &Logger) -> Result<Message, wire::Error> {
    serde_json::from_slice(text).or_else(|error| {
        let last_line = text.trim_ascii_end().iter().rposition(|&byte| byte == b'\n');
        let (printed, message) = text.split_at(last_line.ok_or(error)?);
        logger.log_lines(printed);
        Ok(serde_json::from_slice(message)?)
    })
}
