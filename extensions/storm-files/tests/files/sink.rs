//! The sink acks only what is in the file, and keeps that file whole lines of JSON.

use std::fs;
use std::process::Command;
use std::time::Duration;

use storm_files::{FileSpout, JsonLinesSink, Rolling};
use storm_local::Reliable;
use storm_local::testkit::BoltHarness;
use storm_macros::{topology, tuple};

use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

fn sink(folder: &Folder, name: &str) -> BoltHarness {
    let sink = JsonLinesSink::<u64>::new(folder.path(name)).batch(2, SECOND);
    BoltHarness::of(sink).input::<u64>("numbers").start()
}

#[test]
fn a_tuple_is_acked_only_after_its_batch_is_written() {
    let folder = Folder::new();
    let mut sink = sink(&folder, "out");
    let state = |sink: &BoltHarness| (sink.acked().len(), folder.read("out"));
    sink.feed(1_u64);
    assert_eq!(state(&sink), (0, "".into()));
    sink.feed(2_u64);
    sink.feed(3_u64);
    assert_eq!(state(&sink), (2, "1\n2\n".into()));
    sink.advance(SECOND);
    assert_eq!(state(&sink), (3, "1\n2\n3\n".into()));
}

#[test]
fn a_torn_line_is_removed_and_any_other_last_line_is_kept() {
    let (folder, long) = (Folder::new(), format!("0\n[\"{}", "x".repeat(10_000)));
    for (before, kept) in [
        ("0\n{\"id\":", "0\n"),
        ("0\n{\"price\":12.", "0\n"),
        ("0\n12", "0\n"),
        ("0\n0", "0\n"),
        ("0\n\0\0\0", "0\n"),
        ("0\n{\"id\":1\0\0", "0\n"),
        (&long, "0\n"),
        ("{}", "{}\n"),
        ("my notes", "my notes\n"),
        ("[INFO] 2", "[INFO] 2\n"),
    ] {
        folder.write("out", before);
        let mut sink = sink(&folder, "out");
        sink.feed(1_u64);
        sink.finish().unwrap();
        assert_eq!(folder.read("out"), format!("{kept}1\n"));
    }
}

#[test]
fn a_line_that_is_torn_at_any_byte_is_removed() {
    let line = r#"{"a":[-12.5e-7,0,1E+2,true,null],"é\n":"\u00e9\"","b":{"c":false}}"#.as_bytes();
    let folder = Folder::new();
    for length in 1..line.len() {
        folder.write("out", [b"0\n", &line[..length]].concat());
        sink(&folder, "out");
        assert_eq!(folder.read("out"), "0\n", "{}", line[..length].escape_ascii());
    }
}

#[test]
fn a_nan_fails_its_tuple_alone_and_names_the_field() {
    #[tuple]
    struct Quote {
        price: f64,
    }
    let folder = Folder::new();
    let mut sink =
        BoltHarness::of(JsonLinesSink::new(folder.path("out"))).input::<Quote>("in").start();
    [1.5, f64::NAN, 2.5].into_iter().for_each(|price| _ = sink.feed(Quote { price }));
    sink.advance(SECOND);
    let [(1, why)] = &sink.failed()[..] else { panic!("{:?}", sink.failed()) };
    assert!(why.is_permanent() && why.to_string().contains("in `price`, NaN"), "{why}");
    assert_eq!(folder.read("out"), "{\"price\":1.5}\n{\"price\":2.5}\n");
}

#[test]
#[ignore = "mounts a small disk: run .ci/files"]
fn a_full_disk_is_an_outage_that_leaves_no_part_of_a_batch() {
    let folder = Folder::new();
    let mount = |program, args: &[&str]| {
        assert!(Command::new(program).args(args).arg(folder.path("")).status().unwrap().success());
    };
    mount("mount", &["-t", "tmpfs", "-o", "size=256k", "tmpfs"]);
    let text = |number: u64| format!("{number}{}", "x".repeat(20_000));
    let lines: String = (0..4).map(|number| format!("{:?}\n", text(number))).collect();
    let rolling =
        JsonLinesSink::rolling(Rolling::in_folder(folder.path("")).max_age(Duration::MAX));
    for sink in [JsonLinesSink::new(folder.path("out")), rolling] {
        let ballast = folder.write("ballast", vec![0; 200 << 10]);
        let mut sink = BoltHarness::of(sink.batch(2, SECOND)).input::<String>("in").start();
        (0..4).for_each(|number| _ = sink.feed(text(number)));
        sink.advance(600 * SECOND);
        assert_eq!((sink.acked().len(), sink.failed().len()), (2, 0));
        fs::remove_file(ballast).unwrap();
        let report = sink.finish().unwrap();
        assert_mentions(format!("{:?}", report.metrics["bolt"].errors), &["make room"]);
        let written = fs::read_dir(folder.path("")).unwrap().next().unwrap().unwrap().path();
        assert!(fs::read_to_string(&written).unwrap() == lines);
        fs::remove_file(written).unwrap();
    }
    mount("umount", &[]);
}

#[test]
fn tuples_are_held_in_order_while_the_folder_is_away() {
    let folder = Folder::new();
    fs::create_dir(folder.path("disk")).unwrap();
    let mut sink = sink(&folder, "disk/out");
    folder.rename("disk", "unplugged");
    sink.feed(1_u64);
    sink.advance(600 * SECOND);
    assert!(sink.failed().is_empty() && sink.acked().is_empty());
    folder.rename("unplugged", "disk");
    sink.feed(2_u64);
    sink.finish().unwrap();
    assert_eq!(folder.read("disk/out"), "1\n2\n");
}

#[test]
#[should_panic = "failed in prepare: cannot write"]
fn a_file_that_cannot_be_made_is_an_error_at_the_start() {
    sink(&Folder::new(), "missing/out");
}

#[test]
fn tasks_share_one_file_that_the_spout_reads_back() {
    let folder = Folder::new();
    let orders = Vec::from_iter((0..5_000).map(|id| Order { id, item: "two\nlines\0".into() }));
    let topology = topology! {
        spout orders = Reliable::iter(orders.clone());
        bolt store(executors = 4) = JsonLinesSink::new(folder.path("out")).batch(200, SECOND);
        orders => store by shuffle;
    };
    run(topology).unwrap();
    let mut stored = read(FileSpout::<Order>::json_lines([folder.path("out")])).unwrap();
    stored.sort_by_key(|order| order.id);
    assert!(stored == orders);
}
