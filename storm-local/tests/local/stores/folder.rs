//! The store in a folder.

use std::fs::{self, File};
use std::process::Command;

use tempfile::TempDir;

use super::*;

#[test]
fn a_folder_is_made_and_then_resumed_from_on_real_threads() {
    let root = TempDir::new().unwrap();
    for (end, fresh) in [(2_000, 2_000), (3_000, 1_000)] {
        let (sums, topology) = Sums::below(end);
        let checkpoints = Checkpoints::folder(root.path().join("a b/é")).every(ms(20));
        submit(Config::default().checkpoints(checkpoints), topology).wait().unwrap();
        sums.assert_exact();
        assert_eq!(sums.seen.len(), fresh);
    }
}

#[test]
fn what_a_crash_left_is_removed_and_nothing_else() {
    let folder = TempDir::new().unwrap();
    let (path, checkpoints) = (|name: &str| folder.path().join(name), Checkpoints::folder(&folder));
    let foreign = [
        "notes.tmp",
        "storm.yaml",
        "storm-1.manifest",
        "storm-0-0-0-0.parts",
        ".storm-draft-live.tmp",
    ];
    foreign.iter().for_each(|name| fs::write(path(name), "mine").unwrap());
    let being_written = File::open(path(".storm-draft-live.tmp")).unwrap();
    being_written.lock().unwrap();
    finish(checkpoints.clone(), 1_000);

    let left = [".storm-draft-dead.tmp", "storm-000001-000000009999-0-0.parts"];
    left.iter().for_each(|name| fs::write(path(name), "half").unwrap());
    assert_eq!(finish(checkpoints, 2_000), 1_000);
    assert!(foreign.iter().all(|name| fs::read(path(name)).unwrap() == b"mine"));
    assert!(!left.iter().any(|name| path(name).exists()));
}

#[test]
fn a_path_that_cannot_be_a_folder_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let name = file.path().to_str().unwrap();
    assert_mentions(refusal(Checkpoints::folder(name)), &[name, "directory"]);
    assert_mentions(refusal(Checkpoints::folder("")), &["path is empty"]);
}

#[test]
#[ignore = "mounts a small disk: run .ci/files"]
fn a_full_disk_is_waited_out() {
    let disk = TempDir::new().unwrap();
    let mount = |program, arguments: &[&str]| {
        assert!(Command::new(program).args(arguments).arg(disk.path()).status().unwrap().success());
    };
    mount("mount", &["-t", "tmpfs", "-o", "size=512k", "tmpfs"]);
    let (checkpoints, ballast) =
        (Checkpoints::folder(&disk).every(ms(250)), disk.path().join("ballast"));
    let (sums, run) = start(checkpoints.clone(), 10_000);
    run.advance(secs(1));
    fs::write(&ballast, vec![0; 1 << 20]).unwrap_err();
    run.advance(secs(600));
    fs::remove_file(ballast).unwrap();
    assert!(run.wait().unwrap().elapsed > secs(600));
    sums.assert_exact();
    assert_eq!(finish(checkpoints, 10_000), 0);
    mount("umount", &[]);
}
