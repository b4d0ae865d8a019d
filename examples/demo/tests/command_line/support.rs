use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::{fs, thread};

use proptest::test_runner::Config;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use test_support::{ChildGuard, FOREVER, seeded};

pub fn subject(arguments: &str) -> Command {
    command(env!("CARGO_BIN_EXE_cli-test-subject"), arguments)
}

pub fn demo(arguments: &str) -> Command {
    command(env!("CARGO_BIN_EXE_demo"), arguments)
}

fn command(program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).env_clear();
    command
}

/// A directory with a `storm.yaml`.
pub fn directory_with(yaml: impl AsRef<[u8]>) -> TempDir {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("storm.yaml"), yaml).unwrap();
    directory
}

#[track_caller]
pub fn with_file(yaml: impl AsRef<[u8]>, command: &mut Command) -> Ended {
    let directory = directory_with(yaml);
    run(command.args(["--config", "storm.yaml"]).current_dir(directory.path()))
}

#[track_caller]
pub fn run(command: &mut Command) -> Ended {
    Process::start(command).end()
}

/// Each case starts a process.
pub fn few_seeded_cases() -> Config {
    seeded(24)
}

/// Returns the status and the JSON. With a body, it posts.
pub fn http(url: &str, token: Option<&str>, body: Option<&str>) -> (u16, Value) {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    let agent = config.timeout_global(Some(FOREVER)).build().new_agent();
    let bearer = format!("Bearer {}", token.unwrap_or("none"));
    let answer = match body {
        None => agent.get(url).header("authorization", bearer).call(),
        Some(body) => agent.post(url).header("authorization", bearer).send(body),
    };
    let mut answer = answer.unwrap();
    let json = serde_json::from_reader(answer.body_mut().as_reader()).unwrap();
    (answer.status().as_u16(), json)
}

#[derive(Debug, Default, PartialEq)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// Checks the exit code, and that each phrase was printed.
    #[track_caller]
    pub fn expect(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        phrases.iter().for_each(|it| assert!(self.says(it), "no {it:?} in {self:#?}"));
        self
    }

    #[track_caller]
    pub fn without(self, phrase: &str) -> Self {
        assert!(!self.says(phrase), "{phrase:?} in {self:#?}");
        self
    }

    /// The sum of the numbers that follow `prefix` on lines of standard output.
    pub fn total(&self, prefix: &str) -> u64 {
        let lines = self.stdout.lines().filter(|line| line.starts_with(prefix));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }

    fn says(&self, phrase: &str) -> bool {
        self.stdout.contains(phrase) || self.stderr.contains(phrase)
    }
}

/// Ended when it is dropped.
pub struct Process {
    child: ChildGuard,
    /// Each with whether it came from standard error.
    lines: Receiver<(bool, String)>,
    seen: Ended,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, (sender, lines)) = (ChildGuard::spawn(command), mpsc::channel());
        forward(child.stdout.take().unwrap(), false, sender.clone());
        forward(child.stderr.take().unwrap(), true, sender);
        Self { child, lines, seen: Ended::default() }
    }

    /// Waits for a line that begins with `prefix`, and returns the rest of it.
    #[track_caller]
    pub fn line(&mut self, prefix: &str) -> String {
        loop {
            let mut seen = self.seen.stdout.lines().chain(self.seen.stderr.lines());
            if let Some(rest) = seen.find_map(|line| line.strip_prefix(prefix)) {
                return rest.to_owned();
            }
            assert!(self.read_line(), "it ended without {prefix:?}: {:#?}", self.seen);
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn end(mut self) -> Ended {
        while self.read_line() {}
        Ended { code: self.child.wait().unwrap().code(), ..std::mem::take(&mut self.seen) }
    }

    #[track_caller]
    fn read_line(&mut self) -> bool {
        match self.lines.recv_timeout(FOREVER) {
            Ok((true, line)) => self.seen.stderr += &line,
            Ok((false, line)) => self.seen.stdout += &line,
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("it hangs after {:#?}", self.seen),
        }
        true
    }
}

fn forward(pipe: impl Read + Send + 'static, is_stderr: bool, sender: Sender<(bool, String)>) {
    let mut lines = BufReader::new(pipe).lines();
    thread::spawn(move || {
        lines.try_for_each(|line| sender.send((is_stderr, line.unwrap() + "\n")))
    });
}
