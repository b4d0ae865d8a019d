//! A restart goes on from the first line that was not acked.

use std::fs;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use storm_files::FileSpout;
use storm_macros::topology;

use crate::support::*;

/// Puts a stored position file in the folder. It was written for `one` and `two` in `/var/log/log`.
fn store(folder: &Folder, sample: &str) {
    let real = fs::canonicalize(folder.path("")).unwrap();
    folder.write("position", sample.replace("/var/log", real.to_str().unwrap()));
}

const SAMPLES: [&str; 2] =
    [include_str!("samples/position-v1.json"), include_str!("samples/position-v2.json")];

#[cfg(unix)]
#[test]
fn every_version_of_the_position_file_opens() {
    for sample in SAMPLES {
        let folder = Folder::new();
        folder.write("log.1", "earlier\n");
        folder.write("log", b"one\ntwo\nthree\n\xff\n");
        store(&folder, sample);
        let (lines, letters) = read_with_letters(folder.resumable());
        assert_eq!((lines, letters[0].tuple.number), (vec!["three".into()], 4));
        assert!(read(folder.resumable()).unwrap().is_empty());
    }
}

#[cfg(unix)]
#[test]
fn every_version_of_the_position_file_leads_to_a_rotated_file() {
    for sample in SAMPLES {
        let folder = Folder::new();
        folder.write("log.3", "earlier\n");
        folder.write("log.2.gz", gzip("one\ntwo\nthree\n"));
        folder.write("log.1", "four\n");
        folder.write("log", "five\n");
        store(&folder, sample);
        assert_eq!(read(folder.resumable()).unwrap(), ["three", "four", "five"]);
    }
}

#[cfg(unix)]
#[test]
fn the_position_file_keeps_its_format() {
    let (folder, stored) = (Folder::new(), Folder::new());
    folder.write("log.1", "earlier\n");
    folder.write("log", "one\ntwo\n");
    read(folder.resumable()).unwrap();
    stored.write("position", folder.read("position"));
    store(&folder, SAMPLES[1]);
    let varies =
        |line: &&str| ["device", "inode", "created", "modified"].iter().any(|it| line.contains(it));
    let fixed =
        |text: String| Vec::from_iter(text.lines().filter(|it| !varies(it)).map(str::to_owned));
    assert_eq!(fixed(stored.read("position")), fixed(folder.read("position")));
}

#[test]
fn the_position_is_saved_during_the_run_and_never_passes_an_unacked_line() {
    let folder = Folder::new();
    folder.write("log", "a\nb\nc\n");
    let mut spout = harness(folder.resumable().follow());
    let [a, _held, c] = take(&mut spout).try_into().unwrap();
    spout.ack(c);
    spout.ack(a);
    spout.advance(Duration::from_secs(2));
    spout.next_tuple();

    // What a crash would leave.
    let copy = folder.write("copy", folder.read("position"));
    assert_eq!(read(FileSpout::lines([folder.path("log")]).resume_from(copy)).unwrap(), ["b", "c"]);
}

#[test]
fn blank_lines_and_dead_letters_are_not_read_again() {
    let folder = Folder::new();
    let spout = FileSpout::<u8>::json_lines([folder.write("log", b"1\n\n\xe2\x82\nbad\n")]);
    let spout = spout.resume_from(folder.path("position"));
    assert_eq!(read_with_letters(spout.clone()).1.len(), 2);
    folder.append("log", "25\n");
    assert_eq!(read_with_letters(spout), (vec![25], vec![]));
}

#[test]
fn a_file_that_was_rotated_meanwhile_is_finished_first() {
    let folder = Folder::new();
    folder.write("log", "");
    assert!(read(folder.resumable()).unwrap().is_empty());
    folder.append("log", "a\n");
    folder.rename("log", "log.2");
    folder.write("log.1", "b\n");
    folder.write("log", "c\n");
    assert_eq!(read(folder.resumable()).unwrap(), ["a", "b", "c"]);
    assert!(read(folder.resumable()).unwrap().is_empty());
}

#[test]
fn a_restored_file_is_resumed_and_a_different_one_is_read_from_its_start() {
    let folder = Folder::new();
    folder.write("log", "a\n");
    read(folder.resumable()).unwrap();
    folder.write("restored", "a\nb\n");
    folder.rename("restored", "log");
    assert_eq!(read(folder.resumable()).unwrap(), ["b"]);
    folder.write("log", "x\ny\nz\n");
    let (lines, outcome) = read_all_the_same(folder.resumable());
    assert_eq!(lines, ["x", "y", "z"]);
    assert_mentions(outcome.unwrap_err(), &["/log` was truncated", "from line 3 on are lost"]);
    assert!(read(folder.resumable()).unwrap().is_empty());
}

#[test]
fn a_file_with_the_same_banner_and_inode_is_read_from_its_start() {
    let (folder, banner) = (Folder::new(), "#".repeat(2_048));
    folder.write("log", format!("{banner}\nmonday\n"));
    read(folder.resumable()).unwrap();
    // Written in place, it is sure to have the same inode.
    folder.write("log", format!("{banner}\ntuesday\nnight\n"));
    let (lines, outcome) = read_all_the_same(folder.resumable());
    assert_eq!(lines, [&banner, "tuesday", "night"]);
    assert_mentions(outcome.unwrap_err(), &["from line 3 on are lost"]);
}

#[test]
fn a_file_that_is_away_for_one_run_keeps_its_position() {
    let folder = Folder::new();
    folder.write("disk/log", "a\n");
    let spout = FileSpout::lines([folder.path("disk/log")]).resume_from(folder.path("position"));
    read(spout.clone()).unwrap();
    folder.rename("disk", "unmounted");
    assert_mentions(read(spout.clone()).unwrap_err(), &["no file has that name"]);
    folder.rename("unmounted", "disk");
    folder.append("disk/log", "b\n");
    assert_eq!(read(spout).unwrap(), ["b"]);
}

#[test]
fn a_position_file_that_cannot_be_trusted_is_refused_and_left_alone() {
    let folder = Folder::new();
    folder.write("log", "a\n");
    for (text, cause) in [("", "damaged"), ("notes", "damaged"), (r#"{"version":3}"#, "version 3")]
    {
        folder.write("position", text);
        assert_mentions(read(folder.resumable()).unwrap_err(), &["/position`", cause]);
        assert_eq!(folder.read("position"), text);
    }
}

#[test]
fn a_position_file_has_one_user() {
    let folder = Folder::new();
    folder.write("log", "a\n");
    let topology = topology! {
        spout log(tasks = 2) = folder.resumable();
        log => _;
    };
    assert_mentions(run(topology).unwrap_err(), &["serves one task"]);
    let _first = harness(folder.resumable());
    assert_mentions(read(folder.resumable()).unwrap_err(), &["another spout is using it"]);
}

#[test]
fn a_failed_save_keeps_the_old_position_and_is_an_error() {
    let folder = Folder::new();
    folder.write("log", "a\n");
    let mut spout = harness(folder.resumable().follow());
    fs::create_dir(folder.path("position.new")).unwrap();
    drain(&mut spout);
    assert_mentions(spout.close().unwrap_err(), &["cannot save the position file"]);
    fs::remove_dir(folder.path("position.new")).unwrap();
    assert_eq!(read(folder.resumable()).unwrap(), ["a"]);
}

proptest! {
    #![proptest_config(seeded(30))]

    /// Before each run, the writer adds lines and may rotate. Each run acks some lines and not others.
    #[test]
    fn each_run_begins_at_the_first_unacked_line(
        runs in vec((0..6_usize, 0..4, vec(prop::bool::weighted(0.8), 8)), 1..6),
        is_utf16: bool,
    ) {
        let (folder, mut lines, mut first_unacked) = (Folder::new(), Vec::new(), 0);
        let encode = |text: &str| if is_utf16 { utf16(text, u16::to_le_bytes) } else { format!("\u{feff}{text}").into() };
        let mark = encode("");
        folder.write("log", &mark);
        for (run, (added, rotation, acks)) in runs.into_iter().enumerate() {
            if rotation == 0 {
                folder.rename("log", &format!("log-2026-01-0{run}"));
                folder.write("log", &mark);
            }
            for _ in 0..added {
                lines.push(format!("🌩 é {}", lines.len()));
                folder.append("log", &encode(&format!("{}\r\n", lines[lines.len() - 1]))[mark.len()..]);
            }
            let mut spout = harness(folder.resumable().follow());
            let taken = take(&mut spout);
            prop_assert_eq!(Vec::from_iter(taken.iter().map(|it| (**it).clone())), &lines[first_unacked..]);
            let acks = || acks.iter().copied().cycle();
            first_unacked += acks().take(taken.len()).take_while(|&ack| ack).count();
            let (acked, _held): (Vec<_>, Vec<_>) = taken.into_iter().zip(acks()).partition(|it| it.1);
            acked.into_iter().rev().for_each(|(line, _)| spout.ack(line));
            spout.close().unwrap();
        }
    }
}
