//! Runs `word-count`, and says what it should have printed.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Output, Stdio};

/// The command, with all three streams piped.
pub fn word_count(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_word-count"));
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs it on files called `0.txt`, `1.txt` and so on, followed by `args`.
pub fn count_files(files: &[impl AsRef<[u8]>], args: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let mut command = word_count(&[]);
    for (number, bytes) in files.iter().enumerate() {
        let name = format!("{number}.txt");
        fs::write(folder.path().join(&name), bytes).unwrap();
        command.arg(name);
    }
    Run::of(command.args(args).current_dir(&folder).spawn().unwrap())
}

pub fn count(file: impl AsRef<[u8]>) -> Run {
    count_files(&[file], &[])
}

/// The output for `text`, worked out on one thread.
pub fn sequential_counts(text: &str) -> String {
    let mut counts = BTreeMap::<&str, u64>::new();
    text.split_whitespace().for_each(|word| *counts.entry(word).or_default() += 1);
    counts.iter().map(|(word, count)| format!("{word} : {count}\n")).collect()
}

pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

/// A finished run.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: status.code(), stdout, stderr }
    }

    /// The output of a run that must have succeeded.
    #[track_caller]
    pub fn counts(&self) -> &str {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        &self.stdout
    }

    /// The number before `label` in the summary.
    #[track_caller]
    pub fn figure(&self, label: &str) -> usize {
        let (before, _) = self.stderr.split_once(&format!(" {label}")).expect(&self.stderr);
        before.split_whitespace().next_back().unwrap().parse().unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert!(matches!(self.code, Some(1 | 2)), "exit code {:?}: {}", self.code, self.stderr);
        assert!(self.stderr.contains(cause), "{}", self.stderr);
        assert_eq!(self.stdout, "");
    }
}
