//! In a stateful topology each line counts once, and a file that has changed is refused.

use std::fs;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use storm_core::prelude::*;
use storm_files::{FileSpout, Input, Line};
use storm_local::testkit::{MemoryStore, Simulation, Simulator};
use storm_local::{Checkpoints, DeadLetter, RunError};
use storm_macros::topology;
use test_support::{Gather, Saver, ms, sorted};

use crate::support::*;

struct Job<T> {
    store: MemoryStore,
    tuples: Gather<T>,
    letters: Gather<DeadLetter<Line>>,
}

impl<T: Tuple> Job<T> {
    fn new() -> Self {
        Self { store: MemoryStore::new(), tuples: Gather::new(), letters: Gather::new() }
    }

    fn config(&self) -> Config {
        Config::default().checkpoints(Checkpoints::store(self.store.clone()).every(ms(4)))
    }

    /// Each tuple takes a millisecond.
    fn start(&self, spout: &FileSpout<T>, tasks: usize) -> Simulation {
        self.store.heal();
        let topology = topology! {
            spout file(executors = tasks) = spout.clone();
            bolt tuples(queue_capacity = 2) = self.tuples.clone();
            bolt letters = self.letters.clone();
            file => tuples by global;
            file.dead_letters => letters by global;
        };
        let simulator = Simulator::new(self.store.calls()).delay("tuples", 1.0, ms(1));
        simulator.start(self.config(), topology).unwrap()
    }

    fn run_and_crash(&self, spout: &FileSpout<T>, tasks: usize, time: Duration) {
        let simulation = self.start(spout, tasks);
        simulation.advance(time);
        self.store.fail_after(0, Fault::new("a crash"));
    }

    fn finish(&self, spout: &FileSpout<T>, tasks: usize) -> Result<Vec<T>, RunError> {
        self.start(spout, tasks).wait().map(|_| self.tuples.result.all())
    }

    /// Checks that the runs come to what one run without state gives.
    fn assert_exact(&self, spout: &FileSpout<T>, runs: &[(usize, u64)], plain: FileSpout<T>) {
        runs.iter().for_each(|&(tasks, millis)| self.run_and_crash(spout, tasks, ms(millis)));
        let show = |all: Vec<T>| sorted(all.iter().map(|it| format!("{it:?}")).collect());
        let places = |all: Vec<DeadLetter<Line>>| {
            sorted(all.into_iter().map(|it| (it.tuple.file, it.tuple.number)).collect())
        };
        let (tuples, letters) = read_with_letters(plain);
        assert!(show(self.finish(spout, runs[0].0).unwrap()) == show(tuples), "the tuples differ");
        assert_eq!(places(self.letters.result.all()), places(letters));
    }
}

fn numbered(lines: std::ops::Range<usize>) -> String {
    lines.map(|number| format!("line {number:03}\n")).collect()
}

fn encode(text: &str, way: usize) -> Vec<u8> {
    match way {
        0 => text.into(),
        1 => format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        2 => utf16(text, u16::to_be_bytes),
        3 => gzip(text),
        #[cfg(feature = "zstd")]
        4 => zstd::encode_all(text.as_bytes(), 1).unwrap(),
        _ => gzip(utf16(text, u16::to_le_bytes)),
    }
}

/// Writes files of lines of these kinds, each in an encoding, to the folder `in`.
fn write_all(
    folder: &Folder,
    files: &[(Vec<u8>, usize)],
    head: &str,
    line: fn(usize, u8) -> String,
) {
    for (number, (kinds, way)) in files.iter().enumerate() {
        let lines = kinds.iter().enumerate().map(|(at, &kind)| line(100 * number + at, kind));
        let text = head.to_owned() + &Vec::from_iter(lines).join("\n");
        folder.write(&format!("in/{number}"), encode(&text, *way));
    }
}

fn files() -> impl Strategy<Value = Vec<(Vec<u8>, usize)>> {
    vec((vec(0..16_u8, 0..25), 0..6_usize), 1..4)
}

fn runs() -> impl Strategy<Value = Vec<(usize, u64)>> {
    vec((1..5_usize, 0..30_u64), 1..7)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn lines_count_once(files in files(), runs in runs(), wraps: bool, resumes: bool) {
        let folder = Folder::new();
        write_all(&folder, &files, "", |number, kind| match kind {
            0 => String::new(),
            1 => format!("bad\0{number}"),
            2 => format!("{number} {}", format!("{} ", "é".repeat(5_000)).repeat(4)),
            _ => format!("line {number}"),
        });
        let plain = FileSpout::lines([folder.path("in")]);
        let plain = if wraps { plain.wrap(100) } else { plain };
        let runs = Vec::from_iter(runs.iter().map(|run| (if resumes { 1 } else { run.0 }, run.1)));
        let spout = if resumes { plain.clone().resume_from(folder.path("position")) } else { plain.clone() };
        Job::new().assert_exact(&spout, &runs, plain);
    }

    #[test]
    fn rows_count_once(files in files(), runs in runs()) {
        let folder = Folder::new();
        write_all(&folder, &files, "item;id\n", |number, kind| match kind {
            0 => String::new(),
            1 => format!("tea;no {number}"),
            2 => format!("\"{}\";{number}", "a long\nnote; ".repeat(2_000)),
            _ => format!("tea;{number}"),
        });
        let spout = FileSpout::<Order>::csv([folder.path("in/*"), folder.path("in/0")]);
        Job::new().assert_exact(&spout, &runs, spout.clone());
    }

    #[test]
    fn a_followed_log_counts_once_through_rotations(
        steps in vec((1..20_usize, 0..4_u8, 1..4_usize, 0..100_u64), 1..8),
    ) {
        let (folder, job, mut lines) = (Folder::new(), Job::new(), 1);
        folder.write("logs/app.log", numbered(0..1));
        let spout = FileSpout::lines([folder.path("logs/*.log")]).follow();
        job.run_and_crash(&spout, 2, secs(1));
        for (step, (count, rotation, tasks, millis)) in steps.into_iter().enumerate() {
            let simulation = job.start(&spout, tasks);
            simulation.advance(ms(millis % 10));
            folder.append("logs/app.log", numbered(lines..lines + count));
            lines += count;
            let old = format!("logs/app.log-2026010{}", step + 1);
            match rotation {
                0 => {}
                1 => folder.copy("logs/app.log", &old),
                _ => folder.rename("logs/app.log", &old),
            }
            if rotation > 0 {
                folder.write("logs/app.log", "");
            }
            if rotation == 3 {
                folder.gzip(&old);
            }
            simulation.advance(ms(millis));
            job.store.fail_after(0, Fault::new("a crash"));
        }
        let simulation = job.start(&spout, 3);
        simulation.advance(secs(2));
        simulation.kill(secs(10)).unwrap();
        prop_assert_eq!(job.tuples.result.sorted().join("\n") + "\n", numbered(0..lines));
    }
}

#[test]
fn a_bad_line_of_many_reads_is_one_dead_letter() {
    let (folder, job) = (Folder::new(), Job::new());
    folder.write("log", "\0".repeat(2) + &"x".repeat(200_000));
    let spout = FileSpout::lines([folder.path("log")]).follow();
    job.run_and_crash(&spout, 1, secs(1));
    folder.append("log", "the rest of it\ngood\n\0\n");
    let simulation = job.start(&spout, 1);
    simulation.advance(secs(1));
    simulation.kill(secs(10)).unwrap();
    assert_eq!(job.tuples.result.all(), ["good"]);
    assert_eq!(Vec::from_iter(job.letters.result.all().iter().map(|it| it.tuple.number)), [1, 3]);
}

#[test]
fn a_rotating_log_is_read_on_by_each_run() {
    let (folder, job) = (Folder::new(), Job::new());
    let spout = FileSpout::lines([folder.write("log", "a\n")]).rotating();
    assert_eq!(job.finish(&spout, 1).unwrap(), ["a"]);
    folder.append("log", "b\n");
    folder.rename("log", "log.1");
    folder.gzip("log.1");
    folder.write("log", "c\n");
    assert_eq!(job.finish(&spout, 2).unwrap(), ["a", "b", "c"]);
}

#[test]
fn a_table_is_read_again_only_if_it_has_changed() {
    let (folder, job) = (Folder::new(), Job::new());
    let spout = FileSpout::lines([folder.write("table", "a\nb\n")]).reread_if_changed();
    (0..2).for_each(|_| assert_eq!(job.finish(&spout, 1).unwrap(), ["a", "b"]));
    folder.write("table", "c\n");
    (0..2).for_each(|_| assert_eq!(job.finish(&spout, 1).unwrap(), ["a", "b", "c"]));
    assert_mentions(read(spout.follow()).unwrap_err(), &["remove `reread_if_changed`"]);
}

#[test]
fn a_file_that_has_changed_or_gone_is_refused_until_it_is_put_back() {
    type Change = fn(&Folder, &str);
    let changes: [(&str, Change); 5] = [
        ("changed", |folder, name| folder.append(name, "more\n")),
        ("changed", |folder, name| _ = folder.write(name, &folder.read(name)[..18])),
        ("changed", |folder, name| _ = folder.write(name, folder.read(name).replace("5\n", "x\n"))),
        ("gone", |folder, name| folder.remove(name)),
        ("gone", |folder, name| folder.rename(name, "in/other")),
    ];
    // By the crash, the first is finished, the second begun, and the third untouched.
    let files = [("in/a", 0..10), ("in/b", 10..200), ("in/c", 200..210)];
    for ((fate, change), (name, _)) in
        changes.iter().flat_map(|it| files.iter().map(move |file| (it, file)))
    {
        let (folder, job) = (Folder::new(), Job::new());
        let write_all = || {
            for (name, lines) in files.clone() {
                folder.write(name, numbered(lines.clone()));
                folder.date(name, lines.start as u64);
            }
        };
        write_all();
        let spout = FileSpout::lines([folder.path("in")]);
        job.run_and_crash(&spout, 1, ms(60));
        if (*fate, *name) != ("changed", "in/c") {
            change(&folder, name);
            let error = job.finish(&spout, 2).unwrap_err();
            assert_mentions(error, &[name, &format!("has {fate} since the checkpoint")]);
        }
        fs::remove_dir_all(folder.path("in")).unwrap();
        write_all();
        assert_eq!(
            sorted(job.finish(&spout, 1).unwrap()),
            Vec::from_iter(numbered(0..210).lines())
        );
    }
}

#[test]
fn inputs_may_be_added_left_out_and_named_in_other_ways() {
    let (folder, job) = (Folder::new(), Job::new());
    let [a, b] = ["a", "b"].map(|name| Input::File(folder.write(&format!("in/{name}"), name)));
    let text = Input::Text("text");
    assert_eq!(job.finish(&FileSpout::lines([a, text.clone()]), 1).unwrap(), ["a", "text"]);
    assert_eq!(job.finish(&FileSpout::lines([b]), 2).unwrap(), ["a", "text", "b"]);
    folder.write("in/c", "c");
    let all = FileSpout::lines([text, folder.path("in/../in/?").into()]);
    assert_eq!(job.finish(&all, 3).unwrap(), ["a", "text", "b", "c"]);
    assert_mentions(
        job.finish(&FileSpout::lines([folder.path("in")]).follow(), 1).unwrap_err(),
        &["made without `follow`"],
    );
}

#[test]
fn a_position_file_gives_the_first_start_and_then_follows_the_checkpoints() {
    let (folder, job) = (Folder::new(), Job::new());
    folder.write("log", "old\n");
    assert_eq!(read(folder.resumable()).unwrap(), ["old"]);
    let stale = folder.read("position");
    folder.append("log", "first\n");
    assert_eq!(job.finish(&folder.resumable(), 1).unwrap(), ["first"]);
    folder.write("position", stale);
    folder.append("log", "second\n");
    assert_eq!(job.finish(&folder.resumable(), 1).unwrap(), ["first", "second"]);
    folder.append("log", "last\n");
    assert_eq!(read(folder.resumable()).unwrap(), ["last"]);
}

#[test]
fn standard_input_cannot_go_back() {
    let topology = topology! {
        spout file = FileSpout::lines([Input::Stdin]);
        file => _;
    };
    let refusal = Simulator::new(0).start(Job::<String>::new().config(), topology).err();
    assert_mentions(refusal.unwrap(), &["file", "at_least_once"]);
}

#[test]
fn version_1_of_the_bookmarks_opens() {
    let job = Job::new();
    let topology = topology! {
        spout file = Saver(include_str!("samples/bookmarks-v1.json").into());
        file => _;
    };
    Simulator::new(0).start(job.config(), topology).unwrap().wait().unwrap();
    let spout = FileSpout::lines([Input::Text("one\ntwo\nthree\n")]);
    assert_eq!(job.finish(&spout, 1).unwrap(), ["two", "three"]);
}
