//! Every query against the model, row for row.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use nexmark_queries::{Auction, Bid, Digests, EventFile, Load, Output, Person, Query, model};
use parking_lot::Mutex;
use storm_core::prelude::*;
use storm_local::testkit::{MemoryStore, Simulation, Simulator};
use storm_local::{Checkpoints, LocalCluster};
use storm_macros::bolt;
use storm_stream::Stream;
use tempfile::TempDir;
use test_support::assert_mentions;

/// 40 s across midnight. Auctions outlast the watermark's lag, so some bids find theirs closed.
const MINUTE: Load = Load { events: 6_000, rate: 150 };
/// Many bids have the same time.
const BURST: Load = Load { events: 3_000, rate: 1_000_000 };
/// Most sessions have one bid, and most windows have ties.
const TRICKLE: Load = Load { events: 2_500, rate: 1 };

fn generate(load: Load) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("events.bin");
    load.write(&file).unwrap();
    (folder, file)
}

fn query(name: &str) -> Query {
    name.parse().unwrap()
}

fn run(topology: storm_core::Topology) {
    LocalCluster::new().submit("query", Config::default(), topology).unwrap().wait().unwrap();
}

/// Keeps the lines in state, so that a crash repeats none.
#[derive(Clone, Default)]
struct Kept(Arc<Mutex<Vec<String>>>);

#[bolt]
impl Kept {
    fn execute(&mut self, line: String, lines: &mut ListState<(), String>) {
        lines.push(line);
    }

    fn finish(&mut self, lines: &mut ListState<(), String>) {
        lines.for_each_key(|lines| *self.0.lock() = lines.iter().cloned().collect());
    }
}

impl Kept {
    fn output(&self) -> Output {
        let kept = self.clone();
        Output::Lines(Box::new(|lines: Stream<String>| _ = lines.all().sink("kept", kept)))
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

#[track_caller]
fn check(query: Query, file: &Path, lines: Vec<String>) {
    let mut lines = match (query.number(), query.key_columns()) {
        (10, _) => take_archive(&file.with_extension("q10")),
        (12, _) => totals(&lines),
        (_, Some(columns)) => last_of_each_key(&lines, columns),
        (_, None) => lines,
    };
    let mut expected = model::lines(query, file).unwrap();
    assert!(!expected.is_empty(), "{query} has no rows");
    lines.sort();
    expected.sort();
    let difference = lines.iter().zip(&expected).find(|(line, expected)| line != expected);
    assert_eq!((difference, lines.len()), (None, expected.len()), "{query}");
}

fn last_of_each_key(lines: &[String], columns: usize) -> Vec<String> {
    let keyed = lines.iter().map(|line| (Vec::from_iter(line.split('\t').take(columns)), line));
    BTreeMap::from_iter(keyed).into_values().cloned().collect()
}

fn totals(lines: &[String]) -> Vec<String> {
    let mut totals = BTreeMap::<_, u64>::new();
    for columns in lines.iter().map(|line| Vec::from_iter(line.split('\t'))) {
        *totals.entry(columns[0]).or_default() += columns[1].parse::<u64>().unwrap();
    }
    totals.iter().map(|(bidder, total)| format!("{bidder}\t{total}")).collect()
}

fn take_archive(root: &Path) -> Vec<String> {
    let (mut lines, mut paths) = (Vec::new(), vec![root.to_owned()]);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "csv") {
            let folder = path.parent().unwrap().strip_prefix(root).unwrap().display();
            let text = fs::read_to_string(&path).unwrap().replace(',', "\t");
            lines.extend(text.lines().skip(1).map(|line| format!("{folder}\t{line}")));
        }
    }
    fs::remove_dir_all(root).unwrap();
    lines
}

#[test]
fn every_query_gives_the_models_rows_at_any_parallelism() {
    for (load, parallelism) in [(MINUTE, 1), (MINUTE, 3), (BURST, 2), (TRICKLE, 2)] {
        let ((_folder, file), kept) = (generate(load), Kept::default());
        for query in Query::all() {
            let topology = query.topology(&file, parallelism, kept.output());
            run(topology);
            check(query, &file, kept.take());
        }
    }
}

#[test]
fn q14_names_each_time_of_day() {
    let ((_folder, file), kept) = (generate(Load { events: 21 * 3_600, rate: 1 }), Kept::default());
    run(query("q14").topology(&file, 2, kept.output()));
    check(query("q14"), &file, kept.take());
}

#[test]
fn a_crash_halfway_changes_no_answer() {
    let ((_folder, file), kept) = (generate(MINUTE), Kept::default());
    let read = |run: &Simulation| run.metrics().component("events").unwrap().total.emitted;
    for name in ["q3", "q4", "q5", "q7", "q8", "q9", "q11", "q13", "q16", "q18", "q19", "q20"] {
        let store = Checkpoints::store(MemoryStore::new());
        let config = Config::default().queue_capacity(16).checkpoints(store);
        let start = |simulator: Simulator| {
            simulator.start(config.clone(), query(name).topology(&file, 2, kept.output())).unwrap()
        };
        // These read only people and auctions.
        let total = if matches!(name, "q3" | "q8") { 480 } else { 5_520 };
        let first = start(Simulator::new(query(name).number().into()));
        let read_to = |count| while read(&first) < count && first.step(1) {};

        read_to(total / 4);
        first.deactivate().unwrap();
        first.advance(Duration::from_secs(2));
        first.activate().unwrap();
        read_to(total * 3 / 4);
        let (successor, before) = (first.successor(), read(&first));
        first.crash();

        let second = start(successor);
        second.wait().unwrap();
        let after = read(&second);
        assert!(after < total && before + after > total, "{name} read {before}, and then {after}");
        check(query(name), &file, kept.take());
    }
}

#[test]
fn a_runs_digest_is_the_models() {
    let (_folder, file) = generate(MINUTE);
    for (name, sample) in [("q0", 1), ("q16", 17), ("q19", 1), ("q19", 17)] {
        let (query, digests) = (query(name), Digests::new(sample));
        let topology = query.topology(&file, 2, Output::Digest(digests.clone()));
        run(topology);
        assert_eq!(digests.total(), model::digest(query, &file, sample).unwrap(), "{query}");

        let mut rows = model::lines(query, &file).unwrap();
        let auction = |line: &str| line.split('\t').next().unwrap().parse::<u64>().unwrap();
        rows.retain(|line| name != "q19" || auction(line) % sample == 0);
        assert_eq!(digests.total().rows, rows.len() as u64, "{query}");
    }
}

#[test]
fn the_file_has_what_the_generator_made() {
    use nexmark::event::Event;
    let (_folder, path) = generate(Load::new(5));
    let (mut file, mut read) = (EventFile::open(&path).unwrap(), Vec::new());
    file.read(0, |it: Person| {
        let Person { id, name, email, card, city, state, extra, .. } = it;
        read.push(format!("{:?}", (id, name, email, card, city, state, extra)));
    })
    .unwrap();
    file.read(0, |it: Auction| {
        let numbers = (it.id, it.seller, it.category, it.initial_bid, it.reserve);
        let length = it.expires.since(it.at).as_millis();
        read.push(format!("{:?}", (numbers, length, it.item, it.description, it.extra)));
    })
    .unwrap();
    file.read(0, |it: Bid| {
        assert_eq!(it.at.to_string(), "2026-01-01T23:59:30Z");
        read.push(format!("{:?}", (it.auction, it.bidder, it.price, it.channel, it.url, it.extra)));
    })
    .unwrap();

    let made = nexmark::EventGenerator::new(Default::default()).take(5).map(|event| match event {
        Event::Person(it) => {
            let (email, card) = (it.email_address, it.credit_card);
            format!("{:?}", (it.id, it.name, email, card, it.city, it.state, it.extra))
        }
        Event::Auction(it) => {
            let numbers = (it.id, it.seller, it.category, it.initial_bid, it.reserve);
            let length = it.expires - it.date_time;
            format!("{:?}", (numbers, length, it.item_name, it.description, it.extra))
        }
        Event::Bid(it) => {
            format!("{:?}", (it.auction, it.bidder, it.price, it.channel, it.url, it.extra))
        }
    });
    assert_eq!(read, Vec::from_iter(made));
}

#[test]
fn the_program_prints_the_rows_and_refuses_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let nexmark = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nexmark"));
        let output = command.args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    };
    nexmark("generate events.bin --events 3000 --rate 100").unwrap();
    let (rows, file) =
        (nexmark("run q5 events.bin --state state"), folder.path().join("events.bin"));
    check(query("q5"), &file, rows.unwrap().lines().map(String::from).collect());
    assert_eq!(nexmark("run q5 events.bin --state state").unwrap(), "");

    nexmark("run q2 events.bin --state other").unwrap();
    let refusal = nexmark("run q0 events.bin --state other").unwrap_err();
    assert_mentions(refusal, &["that of q2", "not q0", "new folder"]);
    assert_mentions(nexmark("run q23 events.bin").unwrap_err(), &["`q0` to `q22`"]);
    assert_mentions(nexmark("generate no/such.bin").unwrap_err(), &["`no/such.bin`"]);
    assert_mentions(nexmark("run q0 missing").unwrap_err(), &["`missing`", "nexmark generate"]);
    for (length, cause) in [(100, "part of a block"), (65_536, "block 0 is malformed")] {
        fs::write(&file, vec![b'x'; length]).unwrap();
        assert_mentions(nexmark("run q0 events.bin").unwrap_err(), &["`events.bin`", cause]);
    }
}
