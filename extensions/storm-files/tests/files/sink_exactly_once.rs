//! The sinks in a stateful topology: a reader sees each line once, and none is taken back.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use storm_core::prelude::*;
use storm_files::{CsvSink, JsonLinesSink, Rolling};
use storm_local::testkit::{MemoryStore, Simulation, Simulator};
use storm_local::{Checkpoints, DeadLetter};
use storm_macros::{bolt, topology};
use test_support::{
    ChildGuard, Counting, assert_superseded, child_orders, eventually, ms, sorted, submit,
};

use crate::support::*;

#[derive(Clone)]
struct Orders;

#[bolt]
impl Orders {
    fn execute(&mut self, id: u64, out: &mut Out<Order>) {
        out.emit(Order { id, item: ["nail", "screw", "bolt"][id as usize % 3].into() });
    }
}

fn by_item(folder: &Path) -> Rolling<Order> {
    let parts = |order: &Order| [order.item.clone(), "part".into()];
    Rolling::in_folder(folder.join("rolled")).named(parts).max_bytes(4_000)
}

/// Both kinds of sink, in one folder.
fn both(folder: &Path, numbers: Counting, tasks: usize) -> Topology {
    topology! {
        spout numbers = numbers;
        bolt orders = Orders;
        bolt single(executors = tasks) = CsvSink::new(folder.join("all.csv")).batch(500, secs(1));
        bolt rolled(executors = tasks) = JsonLinesSink::rolling(by_item(folder)).batch(500, secs(1));
        numbers => orders by shuffle;
        orders => single by fields(item);
        orders => rolled by fields(item);
    }
}

/// What a program sees that looks at the folder now and then.
#[derive(Default)]
struct Reader {
    single: String,
    rolled: BTreeMap<PathBuf, String>,
}

impl Reader {
    /// Checks that all it has seen is still there, and returns how many lines the one file has.
    fn look(&mut self, folder: &Path) -> usize {
        let single = fs::read_to_string(folder.join("all.csv")).unwrap_or_default();
        assert!(single.starts_with(&self.single), "a line was taken back");
        let rolled = finished(&folder.join("rolled"));
        assert!(self.rolled.iter().all(|(path, text)| rolled.get(path) == Some(text)));
        *self = Self { single, rolled };
        self.single.lines().count()
    }

    #[track_caller]
    fn assert_once(&mut self, folder: &Path, end: u64) {
        self.look(folder);
        let rows = self.single.strip_prefix("id,item\n").unwrap().lines();
        let ids: Vec<u64> =
            rows.map(|row| row.split_once(',').unwrap().0.parse().unwrap()).collect();
        assert!((0..3).all(|item| ids.iter().filter(|&id| id % 3 == item).is_sorted()));
        assert!(sorted(ids).into_iter().eq(0..end), "in the one file");
        assert!(ids_in(&self.rolled).into_iter().eq(0..end), "in the folder");
        assert!(self.rolled.values().all(|text| text.len() <= 4_000));
        let hidden = files_in(&folder.join("rolled/.markers"), true);
        assert!(hidden.iter().all(|path| path.extension().is_none_or(|it| it != "unfinished")));
    }
}

fn files_in(folder: &Path, with_hidden: bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap());
    let entries = entries.filter(|it| with_hidden || it.file_name().as_encoded_bytes()[0] != b'.');
    let below =
        |path: PathBuf| if path.is_dir() { files_in(&path, with_hidden) } else { vec![path] };
    entries.flat_map(|entry| below(entry.path())).collect()
}

fn finished(folder: &Path) -> BTreeMap<PathBuf, String> {
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    files_in(folder, false).into_iter().map(read).collect()
}

fn ids_in(files: &BTreeMap<PathBuf, String>) -> Vec<u64> {
    let lines = files.values().flat_map(|text| text.lines());
    sorted(lines.map(|line| serde_json::from_str::<Order>(line).unwrap().id).collect())
}

fn simulate(store: &MemoryStore, topology: Topology) -> Simulation {
    let checkpoints = Checkpoints::store(store.connect()).every(ms(100));
    Simulator::new(1).start(Config::default().checkpoints(checkpoints), topology).unwrap()
}

#[test]
fn through_kill_9_rescales_and_a_process_that_freezes_and_wakes() {
    let start = |folder: &Path, end, tasks| {
        let checkpoints = Checkpoints::folder(folder.join("state")).every(ms(30));
        let topology = both(folder, Counting::below(end).paced(100, ms(4)), tasks);
        submit(Config::default().checkpoints(checkpoints), topology)
    };
    if let Some(orders) = child_orders() {
        let (tasks, folder) = orders.split_once(' ').unwrap();
        let error = start(Path::new(folder), u64::MAX, tasks.parse().unwrap()).wait().unwrap_err();
        return assert_superseded(error);
    }
    let (folder, mut reader) = (Folder::new(), Reader::default());
    let folder = &folder.path("");
    let spawn = |tasks: usize| ChildGuard::this_test(&format!("{tasks} {}", folder.display()));
    for round in 1..12 {
        let (mut child, before) = (spawn(1 + round % 3), reader.look(folder));
        eventually(|| reader.look(folder) > before + 2_000);
        if round % 4 == 0 {
            child.signal("STOP");
            let state = files_in(&folder.join("state"), true);
            let _successor = spawn(2);
            // The frozen one may hold a lock, so the other need get no further than its claim.
            eventually(|| files_in(&folder.join("state"), true) != state);
            child.signal("CONT");
            assert!(child.wait().unwrap().success());
        }
    }
    start(folder, 0, 1).wait().unwrap();
    let end = reader.look(folder) as u64 + 1_000;
    for _ in 0..2 {
        start(folder, end, 2).wait().unwrap();
        reader.assert_once(folder, end);
    }
}

#[test]
fn a_folder_that_is_away_is_waited_for() {
    let (folder, store) = (Folder::new(), MemoryStore::new());
    fs::create_dir(folder.path("out")).unwrap();
    let numbers = Counting::below(1_000).paced(10, ms(10));
    let sim = simulate(&store, both(&folder.path("out"), numbers, 2));
    sim.advance(ms(450));
    folder.rename("out", "away");
    sim.advance(secs(600));
    for sink in ["single", "rolled"] {
        assert_mentions(&sim.metrics()[sink].errors[0].message, &["cannot write", "its folder"]);
    }
    folder.rename("away", "out");
    sim.wait().unwrap();
    Reader::default().assert_once(&folder.path("out"), 1_000);
}

#[test]
fn a_file_is_finished_on_time_and_a_bad_name_is_one_letter() {
    let (folder, letters) = (Folder::new(), Log::<DeadLetter<Order>>::new());
    folder.write("rolled/screw", "");
    let topology = topology! {
        spout numbers = Counting::below(4).paced(3, secs(3_600));
        bolt orders = Orders;
        bolt rolled = JsonLinesSink::rolling(by_item(&folder.path("")));
        bolt letters = letters.clone();
        numbers => orders by shuffle;
        orders => rolled by shuffle;
        rolled.dead_letters => letters by shuffle;
    };
    let sim = simulate(&MemoryStore::new(), topology);
    sim.advance(secs(55));
    assert!(ids_in(&finished(&folder.path("rolled"))).is_empty());
    sim.advance(secs(10));
    assert_eq!(ids_in(&finished(&folder.path("rolled"))), [0, 2]);
    assert_eq!(Vec::from_iter(letters.all().iter().map(|it| it.tuple.id)), [1]);
}

#[test]
fn with_no_store_it_leaves_no_markers() {
    let folder = Folder::new();
    let config = Config::default().checkpoints(Checkpoints::memory());
    submit(config, both(&folder.path(""), Counting::below(100), 2)).wait().unwrap();
    Reader::default().assert_once(&folder.path(""), 100);
    assert_eq!(files_in(&folder.path(""), true).len(), files_in(&folder.path(""), false).len());
}

fn append_nine(sink: JsonLinesSink<u64>) -> storm_local::Report {
    let topology = topology! {
        spout numbers = storm_local::Reliable::iter([9_u64]);
        bolt store = sink;
        numbers => store by shuffle;
    };
    run(topology).unwrap()
}

/// Version 1 of a file's ledger, as a crash left it while `out` was to get `20\n30\n` at offset 3.
#[cfg(unix)]
fn crashed_in_mid_write(landed: &str) -> Folder {
    use std::os::unix::fs::MetadataExt;
    let folder = Folder::new();
    let inode = folder.write("out", format!("10\n{landed}")).metadata().unwrap().ino();
    let ledger = include_str!("samples/file-ledger-v1").replace("777", &inode.to_string());
    folder.write(".out.markers/ledger", ledger);
    folder
}

#[cfg(unix)]
#[test]
fn any_sink_completes_a_batch_that_a_crash_has_cut_short() {
    for landed in ["", "2", "20\n", "20\n30\n", "20\0\0\0"] {
        let folder = crashed_in_mid_write(landed);
        append_nine(JsonLinesSink::new(folder.path("out")));
        assert_eq!(folder.read("out"), "10\n20\n30\n9\n");

        let folder = crashed_in_mid_write(landed);
        folder.rename("out", "out.1");
        append_nine(JsonLinesSink::new(folder.path("out")));
        assert_eq!([folder.read("out.1"), folder.read("out")], ["10\n20\n30\n", "9\n"]);
    }

    let folder = crashed_in_mid_write("2");
    File::create(folder.path("out")).unwrap();
    let report = append_nine(JsonLinesSink::new(folder.path("out")));
    assert_eq!(folder.read("out"), "20\n30\n9\n");
    assert_mentions(&report.metrics["store"].errors[0].message, &["replaced", "written again"]);
}

#[test]
fn any_sink_finishes_just_what_version_1_of_a_folders_ledger_covers() {
    let folder = Folder::new();
    folder.write(".markers/ab-store-0/ledger", include_str!("samples/folder-ledger-v1"));
    folder.write(".markers/ab-store-0/4.unfinished", "10\n20\n30\n4");
    folder.write(".markers/ab-store-0/5.unfinished", "50\n");
    append_nine(JsonLinesSink::rolling(Rolling::in_folder(folder.path(""))));
    assert_eq!(folder.read("day/part-20270102T180000Z-5f3a9c01-000004.jsonl"), "10\n20\n");
    assert_eq!(Vec::from_iter(finished(&folder.path("")).into_values()), ["10\n20\n", "9\n"]);
    assert_eq!(files_in(&folder.path(".markers"), true).len(), 2);
}
