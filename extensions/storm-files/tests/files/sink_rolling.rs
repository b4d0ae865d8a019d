//! Files roll by size and time, stay in their folder, and are never overwritten.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;
use storm_files::{CsvSink, JsonLinesSink, Rolling};
use storm_local::Reliable;
use storm_local::testkit::BoltHarness;
use storm_macros::{topology, tuple};

use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

/// Every file below the folder, by its path from there.
fn files(folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let below = files(&entry.path()).into_iter();
            found.extend(below.map(|(path, text)| (format!("{name}/{path}"), text)));
        } else {
            found.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
    found
}

fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.'))
}

/// The start of each finished file's name, and its text.
fn finished(folder: &Folder) -> Vec<(String, String)> {
    let visible = files(&folder.path("out")).into_iter().filter(|(path, _)| !is_hidden(path));
    visible.map(|(path, text)| (path.rsplitn(4, '-').last().unwrap().to_owned(), text)).collect()
}

fn texts(folder: &Folder) -> Vec<String> {
    finished(folder).into_iter().map(|(_, text)| text).collect()
}

fn start<T: storm_core::Tuple>(files: Rolling<T>) -> BoltHarness {
    BoltHarness::of(JsonLinesSink::rolling(files)).input::<T>("in").start()
}

fn by_words(folder: &Folder) -> Rolling<Vec<String>> {
    Rolling::in_folder(folder.path("out")).named(Vec::clone)
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

#[test]
fn a_file_rolls_before_it_is_too_large_and_each_has_a_header() {
    let folder = Folder::new();
    let sink = CsvSink::rolling(Rolling::in_folder(folder.path("out")).max_bytes(16));
    let mut sink = BoltHarness::of(sink).input::<Order>("in").start();
    for (id, item) in (1..).zip(["a", "b", "c", "far too long a name", "e"]) {
        sink.feed(Order { id, item: item.into() });
    }
    let report = sink.finish().unwrap();
    let rows = ["1,a\n2,b\n", "3,c\n", "4,far too long a name\n", "5,e\n"];
    assert_eq!(texts(&folder), rows.map(|rows| format!("id,item\n{rows}")));
    assert_eq!(report.metrics["bolt"].total.counters["files"], 4);
    let mut names = files(&folder.path("out")).into_keys();
    assert!(names.all(|name| name.starts_with("part-2") && name.ends_with(".csv")));
}

#[test]
fn a_file_is_hidden_until_it_is_old_enough_although_no_tuple_comes() {
    let folder = Folder::new();
    let mut sink = start::<u64>(Rolling::in_folder(folder.path("out")).max_age(10 * SECOND));
    sink.feed(1_u64);
    sink.advance(5 * SECOND);
    sink.feed(2_u64);
    sink.advance(4 * SECOND);
    assert_eq!((sink.acked().len(), texts(&folder).len()), (2, 0));
    sink.advance(2 * SECOND);
    assert_eq!(texts(&folder), ["1\n2\n"]);
    sink.advance(100 * SECOND);
    sink.feed(3_u64);
    sink.finish().unwrap();
    assert_eq!(texts(&folder), ["1\n2\n", "3\n"]);
}

#[test]
fn files_are_named_from_their_tuples() {
    let folder = Folder::new();
    let by_hour = |minute: &u64| [format!("hour={:02}", minute / 60), "events".to_owned()];
    let mut sink = start(Rolling::in_folder(folder.path("out")).named(by_hour));
    [59_u64, 60, 58, 61].into_iter().for_each(|minute| _ = sink.feed(minute));
    sink.finish().unwrap();
    let expected = [("hour=00/events", "59\n58\n"), ("hour=01/events", "60\n61\n")];
    assert_eq!(finished(&folder), expected.map(|(name, text)| (name.into(), text.into())));
}

#[test]
fn a_name_is_escaped_and_one_that_cannot_be_had_fails_its_tuple_alone() {
    let folder = Folder::new();
    let mut sink = start(by_words(&folder));
    folder.write("out/README", "");
    let long = "x".repeat(191);
    let names: [&[&str]; 6] =
        [&[], &[&long], &["README", "a"], &["..", "a"], &["/tmp/a"], &["", "50%", "a\0"]];
    names.into_iter().for_each(|name| _ = sink.feed(words(name)));
    sink.finish().unwrap();
    let failed = sink.failed();
    assert!(failed.iter().map(|(at, _)| *at).eq(0..3), "{failed:?}");
    assert!(failed.iter().all(|(_, why)| why.is_permanent()));
    let names = Vec::from_iter(finished(&folder).into_iter().map(|(name, _)| name));
    assert_eq!(names, ["%/50%25/a%00", "%2E%2E/a", "%2Ftmp%2Fa", "README"]);
}

#[test]
fn an_error_does_not_show_a_name_that_may_be_redacted() {
    #[tuple]
    struct Patient(#[redact] String);
    let folder = Folder::new();
    let named = |patient: &Patient| [patient.0.clone(), "visits".to_owned()];
    let mut sink = start(Rolling::in_folder(folder.path("out")).named(named));
    folder.write("out/Lovelace", "");
    sink.feed(Patient("Lovelace".into()));
    sink.finish().unwrap();
    let why = sink.failed()[0].1.to_string();
    assert!(why.contains("out/<redacted>") && !why.contains("Lovelace"), "{why}");
}

#[test]
#[cfg(target_os = "linux")]
fn many_names_keep_no_file_open_and_few_unfinished() {
    let folder = Folder::new();
    let mut sink = start(Rolling::in_folder(folder.path("out")).named(|number: &u64| [*number]));
    (0..1_100_u64).for_each(|number| _ = sink.feed(number));
    sink.advance(SECOND);
    let open = fs::read_dir("/proc/self/fd").unwrap().flat_map(|fd| fs::read_link(fd?.path()));
    assert_eq!(open.filter(|path| path.starts_with(folder.path("out"))).count(), 1, "the lock");
    assert_eq!((sink.acked().len(), texts(&folder).len()), (1_100, 1_100 - 1_024));
}

#[test]
fn a_start_finishes_the_files_of_a_dead_task_and_not_those_of_a_live_one() {
    let folder = Folder::new();
    let mut live = start(by_words(&folder));
    live.feed(words(&["a", "b"]));
    live.advance(SECOND);

    // The same files, as a crash in mid-write would leave them.
    let crashed = Folder::new();
    fs::create_dir_all(crashed.path("out/a")).unwrap();
    for (path, text) in files(&folder.path("out")) {
        crashed.write(&format!("out/{path}"), if text.is_empty() { text } else { text + "[12." });
    }
    start(by_words(&crashed)).finish().unwrap();
    assert_eq!(Vec::from_iter(files(&crashed.path("out")).into_values()), ["[\"a\",\"b\"]\n"]);
    assert_eq!(finished(&crashed).len(), 1);

    start(by_words(&folder)).finish().unwrap();
    assert!(finished(&folder).is_empty());
}

#[test]
fn tuples_are_held_while_the_folder_is_away() {
    let folder = Folder::new();
    let mut sink = start::<u64>(Rolling::in_folder(folder.path("out")));
    sink.feed(1_u64);
    sink.advance(SECOND);
    folder.rename("out", "unplugged");
    sink.feed(2_u64);
    sink.advance(600 * SECOND);
    assert_eq!((sink.acked().len(), sink.failed().len()), (1, 0));
    folder.rename("unplugged", "out");
    sink.finish().unwrap();
    assert_eq!(texts(&folder).concat(), "1\n2\n");
}

#[test]
fn a_file_that_cannot_be_finished_makes_the_run_fail() {
    let folder = Folder::new();
    let mut sink = start::<u64>(Rolling::in_folder(folder.path("out")));
    sink.feed(1_u64);
    sink.advance(SECOND);
    folder.rename("out", "unplugged");
    assert_mentions(sink.finish().unwrap_err(), &["cannot write", "The next start finishes"]);
    folder.rename("unplugged", "out");
    start::<u64>(Rolling::in_folder(folder.path("out")));
    assert_eq!(texts(&folder), ["1\n"]);
}

#[test]
fn an_unfinished_file_that_is_removed_is_reported_and_replaced() {
    let folder = Folder::new();
    let mut sink = start::<u64>(Rolling::in_folder(folder.path("out")));
    sink.feed(1_u64);
    sink.advance(SECOND);
    fs::remove_dir_all(folder.path("out"))
        .and_then(|()| fs::create_dir(folder.path("out")))
        .unwrap();
    sink.feed(2_u64);
    let errors = format!("{:?}", sink.finish().unwrap().metrics["bolt"].errors);
    assert_mentions(errors, &["was removed, with 2 bytes"]);
    assert_eq!(texts(&folder), ["2\n"]);
}

#[test]
fn tasks_and_runs_overwrite_nothing() {
    let folder = Folder::new();
    for numbers in [0..500_u64, 500..1_000] {
        let files = Rolling::in_folder(folder.path("out")).named(|n: &u64| [n % 2]).max_bytes(200);
        let topology = topology! {
            spout numbers = Reliable::iter(numbers);
            bolt store(executors = 3) = JsonLinesSink::rolling(files);
            numbers => store by shuffle;
        };
        run(topology).unwrap();
    }
    assert!(!files(&folder.path("out")).keys().any(|path| is_hidden(path)));
    let stored = texts(&folder).concat();
    let mut stored = Vec::from_iter(stored.lines().map(|line| line.parse::<u64>().unwrap()));
    stored.sort_unstable();
    assert!(stored.into_iter().eq(0..1_000));
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn each_name_has_a_visible_file_of_its_own_inside_the_folder(
        names in prop::collection::btree_set(prop::collection::vec(r"[./\\%2Eé ]{0,3}", 1..3), 1..12),
    ) {
        let folder = Folder::new();
        let mut sink = start(by_words(&folder));
        names.iter().for_each(|name| _ = sink.feed(name.clone()));
        sink.finish().unwrap();
        prop_assert_eq!(finished(&folder).len(), names.len());
        prop_assert_eq!(files(&folder.path("")).len(), names.len());
    }
}
