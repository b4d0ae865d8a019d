//! The sink acks only what is in the file, and keeps that file whole lines of JSON.

use std::fs;
use std::time::Duration;

use storm_files::{FileSpout, JsonLinesSink};
use storm_local::Reliable;
use storm_local::testkit::BoltHarness;
use storm_macros::topology;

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
    for (before, kept) in
        [("0\n{\"id\":", "0\n"), (&long, "0\n"), ("{}", "{}\n"), ("my notes", "my notes\n")]
    {
        folder.write("out", before);
        let mut sink = sink(&folder, "out");
        sink.feed(1_u64);
        sink.finish().unwrap();
        assert_eq!(folder.read("out"), format!("{kept}1\n"));
    }
}

#[test]
fn an_outage_fails_tuples_without_using_their_tries() {
    let folder = Folder::new();
    fs::create_dir(folder.path("disk")).unwrap();
    let mut sink = sink(&folder, "disk/out");
    folder.rename("disk", "unplugged");
    sink.feed(1_u64);
    sink.advance(SECOND);
    assert!(sink.failed()[0].1.is_transient() && sink.acked().is_empty());
    folder.rename("unplugged", "disk");
    sink.feed(2_u64);
    sink.finish().unwrap();
    assert_eq!(folder.read("disk/out"), "2\n");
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
