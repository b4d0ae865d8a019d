//! Each mode of the real logrotate, between runs and while a log is being written and followed.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use storm_files::FileSpout;
use storm_macros::topology;

use crate::support::*;

const MODES: [&str; 5] = ["create", "nocreate", "copytruncate", "copy", "renamecopy; create"];
const OPTIONS: [&str; 10] = [
    "",
    "compress",
    "compress; delaycompress",
    "compress; compresscmd /usr/bin/zstd; compressext .zst",
    "dateext; dateformat -2026010ROUND",
    "dateext; dateformat .2026-01-0ROUND; extension .log; compress; delaycompress",
    "extension .log; start 0",
    "addextension .txt; compress",
    "olddir old; createolddir; compress",
    "olddir ../elsewhere; createolddir; compress; delaycompress",
];

/// The rounds stand in for days.
fn rotate(folder: &Folder, mode: &str, options: &str, round: u64) {
    let options = options.replace("ROUND", &round.to_string());
    let directives = format!("rotate 9; missingok; {mode}; {options}").replace("; ", "\n");
    let config =
        folder.write("config", format!("{:?} {{\n{directives}\n}}\n", folder.path("logs/app.log")));
    let mut logrotate = Command::new("logrotate");
    let output =
        logrotate.arg("--force").arg("--state").arg(folder.path("state")).arg(config).output();
    let output = output.expect("logrotate is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn open(folder: &Folder) -> File {
    File::options().create(true).append(true).open(folder.path("logs/app.log")).unwrap()
}

fn spout(folder: &Folder) -> FileSpout<u64> {
    let spout = FileSpout::json_lines([folder.path("logs/app.log")]);
    spout.rotated_into("../elsewhere").resume_from(folder.path("position"))
}

fn each_setup() -> impl Iterator<Item = (Folder, &'static str, &'static str)> {
    MODES.into_iter().flat_map(|mode| {
        OPTIONS.into_iter().map(move |options| {
            let folder = Folder::new();
            folder.write("logs/app.log", "");
            (folder, mode, options)
        })
    })
}

#[test]
#[ignore = "needs logrotate and zstd: run .ci/files"]
fn each_line_is_read_once_when_it_rotates_between_runs() {
    for (folder, mode, options) in each_setup() {
        let mut numbers = read(spout(&folder)).unwrap();
        for round in 0..7 {
            writeln!(open(&folder), "{}", 2 * round).unwrap();
            if [2, 3].contains(&round) {
                numbers.extend(read(spout(&folder)).unwrap());
            }
            writeln!(open(&folder), "{}", 2 * round + 1).unwrap();
            rotate(&folder, mode, options, round);
            if [3, 6].contains(&round) {
                numbers.extend(read(spout(&folder)).unwrap());
            }
        }
        assert_eq!(numbers, Vec::from_iter(0..14), "{mode}; {options}");
    }
}

#[test]
#[ignore = "needs logrotate and zstd: run .ci/files"]
fn each_line_is_read_once_when_it_rotates_under_a_running_spout() {
    for (folder, mode, options) in each_setup() {
        let output = Log::<u64>::new();
        let running = test_support::start(topology! {
            spout log = spout(&folder).follow();
            bolt output = output.clone();
            log => output by global;
        });
        writeln!(open(&folder), "0").unwrap();
        output.wait_for(1);
        for round in 0..6 {
            let numbers = String::from_iter((1..=500).map(|at| format!("{}\n", 500 * round + at)));
            open(&folder).write_all(numbers.as_bytes()).unwrap();
            rotate(&folder, mode, options, round);
            if round % 3 == 2 {
                output.wait_for(500 * round as usize + 501);
            }
        }
        writeln!(open(&folder), "3001").unwrap();
        output.wait_for(3_002);
        running.kill(FOREVER).unwrap();
        assert!(read(spout(&folder)).unwrap().is_empty(), "{mode}; {options}");
        assert!(
            test_support::sorted(output.all()) == Vec::from_iter(0..3_002),
            "{mode}; {options}"
        );
    }
}

#[test]
#[ignore = "needs logrotate and zstd: run .ci/files"]
fn rotating_more_often_than_files_are_kept_is_no_success() {
    for (folder, mode, options) in each_setup().filter(|(_, mode, _)| *mode != "copy") {
        // Only counts are removed, since the dates are not real.
        if options.contains("dateext") {
            continue;
        }
        writeln!(open(&folder), "0").unwrap();
        read(spout(&folder)).unwrap();
        for round in 1..4 {
            writeln!(open(&folder), "{round}").unwrap();
            rotate(&folder, mode, &format!("{options}; rotate 2"), round);
        }
        let (numbers, outcome) = read_all_the_same(spout(&folder));
        assert_eq!(numbers, [2, 3], "{mode}; {options}");
        assert_mentions(outcome.unwrap_err(), &["app.log` was", "from line 2 on are lost"]);
    }
}
