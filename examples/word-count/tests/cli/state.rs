//! `--state`: the counts survive any stop, and belong to their files.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::process::Child;

use tempfile::TempDir;
use test_support::eventually;

use crate::support::{Run, sequential_counts, word_count};

struct Job(TempDir);

impl Job {
    fn new(files: &[(&str, &str)]) -> Self {
        let job = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| job.write(name, text));
        job
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn start(&self, args: &[&str]) -> Child {
        word_count(&["--state=state"]).args(args).current_dir(&self.0).spawn().unwrap()
    }

    fn run(&self, args: &[&str]) -> Run {
        Run::of(self.start(args))
    }

    /// Waits until so many files have turned up in the store, or the run has ended.
    fn await_files(&self, child: &mut Child, count: usize) {
        let list = || -> Vec<OsString> {
            let entries = fs::read_dir(self.0.path().join("state")).into_iter().flatten();
            entries.flatten().map(|entry| entry.file_name()).collect()
        };
        let mut seen = BTreeSet::from_iter(list());
        let wanted = seen.len() + count;
        eventually(|| {
            seen.extend(list());
            seen.len() >= wanted || child.try_wait().unwrap().is_some()
        });
    }
}

/// Lines of many lengths, some long enough to be cut, whose words change as it goes on.
fn long_text(words: usize) -> String {
    let gap = |at: usize| if at.is_multiple_of(7) && at % 5_000 > 1_000 { '\n' } else { ' ' };
    (0..words).map(|at| format!("wörd{}{}", at * at % 1_009 + at / 500, gap(at))).collect()
}

#[test]
fn any_number_of_kills_and_changes_of_parallelism_leave_the_counts_exact() {
    let texts = [long_text(200_000), long_text(1_000_000)];
    let job = Job::new(&[("a", &texts[0]), ("b", &texts[1])]);
    let (text, mut kills) = (texts.join("\n"), 0);
    for (round, tasks) in ["3", "1", "8", "2", "5", "2"].into_iter().enumerate() {
        let mut child = job.start(&["a", "b", "-p", tasks, "--checkpoint-every=5"]);
        job.await_files(&mut child, [5, 1, 6, 2, 7, 4][round]);
        // This is SIGKILL.
        child.kill().unwrap();
        let run = Run::of(child);
        kills += usize::from(run.code.is_none());
        assert!(run.code.is_none() || run.counts() == sequential_counts(&text));
    }
    assert!(kills > 0);
    for tasks in ["4", "7"] {
        let run = job.run(&["a", "b", "-p", tasks]);
        assert_eq!(run.counts(), sequential_counts(&text));
        assert_eq!(run.figure("lines"), texts.iter().map(|it| it.lines().count()).sum::<usize>());
        assert!(run.figure("bytes") > 0, "it did not resume");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_the_counts_so_far() {
    use rustix::process::{Pid, Signal, kill_process};

    let text = long_text(1_000_000);
    let job = Job::new(&[("a", &text)]);
    let mut child = job.start(&["a", "--checkpoint-every=5"]);
    job.await_files(&mut child, 3);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let run = Run::of(child);
    assert_eq!(run.code, Some(130), "{}", run.stderr);
    assert_eq!(job.run(&["a"]).counts(), sequential_counts(&text));
}

#[test]
fn the_same_files_may_be_named_in_any_way() {
    let job = Job::new(&[("a", "x y"), ("b", "y z\n")]);
    let expected = "x : 2\ny : 3\nz : 1\n";
    assert_eq!(job.run(&["a", "b", "a"]).counts(), expected);

    fs::create_dir(job.0.path().join("below")).unwrap();
    job.write("a", "x y");
    let mut command = word_count(&["--state=../state", "../b", "./../a"]);
    command.arg(job.0.path().join("a")).current_dir(job.0.path().join("below"));
    assert_eq!(Run::of(command.spawn().unwrap()).counts(), expected);
}

#[test]
fn other_inputs_are_refused_and_harm_nothing() {
    let job = Job::new(&[("a", "x y"), ("b", "x y")]);
    job.run(&["a"]).counts();
    for inputs in [&["b"][..], &["a", "b"], &["a", "a"], &[]] {
        job.run(inputs).assert_refused("belongs to");
    }
    job.run(&["-"]).assert_refused("standard input cannot be read again");
    for changed in ["x z", "x yy", "x", ""] {
        job.write("a", changed);
        job.run(&["a"]).assert_refused("`a`: it has changed since the checkpoint");
    }
    job.write("a", "x y");
    assert_eq!(job.run(&["a"]).counts(), "x : 1\ny : 1\n");
}
