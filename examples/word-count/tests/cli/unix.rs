//! Signals, pipes and limits.

use std::io::Write;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::{fs, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use crate::support::{Run, word_count};

const LINE: &str = "over the moon\n";
/// Several times what the pipe and the reader can hold.
const LINES: usize = 150_000;

/// Returns once most of `LINES` must have entered the topology.
fn start_counting() -> (Child, ChildStdin) {
    let mut child = word_count(&["-", "--parallelism=2"]).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(LINE.repeat(LINES).as_bytes()).unwrap();
    (child, stdin)
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

fn counts_of(lines: usize) -> String {
    format!("moon : {lines}\nover : {lines}\nthe : {lines}\n")
}

/// Every line that was taken is counted in full, and the output does not pass for complete.
#[track_caller]
fn assert_drained_and_partial(run: &Run) {
    assert_eq!(run.code, Some(130), "{}", run.stderr);
    assert!(run.stderr.contains("partial"), "{}", run.stderr);
    assert_eq!(run.stdout, counts_of(run.figure("lines")));
    assert_eq!((run.figure("acked"), run.figure("failed")), (run.figure("lines"), 0));
}

#[test]
fn ctrl_c_works_while_standard_input_is_silent() {
    let (child, _still_open) = start_counting();
    signal(&child, Signal::INT);
    assert_drained_and_partial(&Run::of(child));
}

#[test]
fn ctrl_c_drains_an_endless_input() {
    let (child, mut stdin) = start_counting();
    let writer = thread::spawn(move || while stdin.write_all(LINE.as_bytes()).is_ok() {});
    signal(&child, Signal::INT);
    assert_drained_and_partial(&Run::of(child));
    writer.join().unwrap();
}

#[test]
fn ctrl_c_that_also_ends_the_input_still_gives_partial_counts() {
    let (child, stdin) = start_counting();
    signal(&child, Signal::INT);
    drop(stdin);
    assert_drained_and_partial(&Run::of(child));
}

#[test]
fn being_stopped_and_continued_changes_no_count() {
    let (child, mut stdin) = start_counting();
    signal(&child, Signal::STOP);
    let (_, status) =
        waitpid(Some(Pid::from_child(&child)), WaitOptions::UNTRACED).unwrap().unwrap();
    signal(&child, Signal::CONT);
    assert!(status.stopped());
    stdin.write_all(LINE.as_bytes()).unwrap();
    drop(stdin);
    assert_eq!(Run::of(child).counts(), counts_of(LINES + 1));
}

#[test]
fn closed_output_pipes_are_no_error() {
    let mut child = word_count(&["-"]).spawn().unwrap();
    drop((child.stdout.take(), child.stderr.take()));
    let words: String = (0..20_000).map(|number| format!("{number}\n")).collect();
    child.stdin.take().unwrap().write_all(words.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let child = word_count(&[]).stdout(fs::File::create("/dev/full").unwrap()).spawn().unwrap();
    Run::of(child).assert_refused("cannot write the counts");
}

#[test]
fn a_named_pipe_is_opened_once() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let child = word_count(&[]).arg(&pipe).spawn().unwrap();
    fs::write(&pipe, LINE).unwrap();
    assert_eq!(Run::of(child).counts(), counts_of(1));
}

#[test]
fn there_may_be_more_files_than_can_be_open_at_once() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, LINE).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -n 64 && exec "$0" "$@""#]).arg(word_count(&[]).get_program());
    shell.args([file.path(); 500]).stdout(Stdio::piped()).stderr(Stdio::piped());
    assert_eq!(Run::of(shell.spawn().unwrap()).counts(), counts_of(500));
}
