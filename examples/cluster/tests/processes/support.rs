use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use test_support::{ChildGuard, poll_until};

pub const SUBJECT: &str = env!("CARGO_BIN_EXE_cluster-test-subject");

/// Says what it was waiting for if it gives up.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    poll_until(|| (what, holds()), |&(_, held)| held);
}

/// Runs a command line to its end, and returns what it printed.
#[track_caller]
pub fn shell(line: &str) -> String {
    let output = Command::new("sh").args(["-c", line]).output().unwrap();
    assert!(
        output.status.success(),
        "`{line}` failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Ended when it is dropped.
pub struct Process(ChildGuard);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(ChildGuard::spawn(command.stdout(Stdio::piped())))
    }

    pub fn signal(&self, name: &str) {
        self.0.signal(name);
    }

    pub fn output(&mut self) -> String {
        wait_until("the process ends", || self.0.try_wait().unwrap().is_some());
        let mut output = String::new();
        self.0.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        output
    }

    pub fn last_line(&mut self) -> String {
        self.output().lines().last().unwrap_or_default().to_owned()
    }
}

/// What the subject leaves in its directory.
pub struct Evidence(TempDir);

impl Evidence {
    pub fn new() -> Self {
        // The name travels as an argument, through the launcher's shell.
        Self(TempDir::with_prefix("it's a $(test) ").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn lines(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.path(name)).unwrap_or_default().lines().map(String::from).collect()
    }

    #[track_caller]
    pub fn await_flow(&self) {
        let size = || fs::metadata(self.path("stored")).map_or(0, |file| file.len());
        let before = size();
        wait_until("tuples flow", || size() > before + 20_000);
    }

    pub fn stop(&self) {
        fs::write(self.path("stop"), "").unwrap();
    }

    fn emitted(&self) -> Vec<u64> {
        let of = |task| {
            (0..self.lines(&format!("emitted-{task}"))[0].parse().unwrap())
                .map(move |at: u64| at * 2 + task)
        };
        of(0).chain(of(1)).collect()
    }

    #[track_caller]
    pub fn assert_every_number_was_stored(&self) {
        let stored: BTreeSet<u64> =
            self.lines("stored").iter().map(|line| line.parse().unwrap()).collect();
        assert!(self.emitted().len() > 1_000);
        assert_eq!(self.emitted().into_iter().find(|number| !stored.contains(number)), None);
    }

    #[track_caller]
    pub fn assert_exact_counts(&self) {
        let (mut exact, mut counts) = (BTreeMap::<char, u64>::new(), self.lines("counts"));
        for number in self.emitted() {
            number.to_string().chars().for_each(|digit| *exact.entry(digit).or_default() += 1);
        }
        counts.sort();
        assert_eq!(
            counts,
            exact.iter().map(|(digit, count)| format!("{digit} {count}")).collect::<Vec<_>>()
        );
        assert_eq!(counts.len(), 10);
    }
}
