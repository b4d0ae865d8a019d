//! With a `disorder`, what comes of a backfill depends only on what its files hold.

use proptest::collection::vec;
use proptest::prelude::*;
use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_files::{FileSpout, JsonLinesSink, Rolling};
use storm_local::Checkpoints;
use storm_local::testkit::Simulator;
use storm_macros::topology;
use test_support::{ms, sorted};

use crate::support::*;
use crate::timed::*;

/// A spout for each way of reading that ends.
fn both_ways(folder: &Folder) -> [FileSpout<Event>; 2] {
    let spout = FileSpout::json_lines([folder.path("in")]);
    [spout.clone(), spout.rotating()]
}

/// How far ahead of the earliest event still to come any event was, in seconds.
fn greatest_lead(minutes: &Minutes) -> u64 {
    let mut earliest = Timestamp::MAX;
    let leads = minutes.seen.all().into_iter().rev().map(|(time, _)| {
        earliest = earliest.min(time);
        time.since(earliest).as_secs()
    });
    leads.max().unwrap()
}

fn pack(text: String, way: usize) -> Vec<u8> {
    match way {
        0 => text.into(),
        #[cfg(feature = "zstd")]
        1 => zstd::encode_all(text.as_bytes(), 1).unwrap(),
        _ => gzip(text),
    }
}

/// The times in a file: a start, and for each event a step forward and how late it is.
fn seconds() -> impl Strategy<Value = Vec<i64>> {
    (DISORDER..900, vec((0..30_i64, 0..=DISORDER), 0..40)).prop_map(|(mut now, steps)| {
        Vec::from_iter(steps.into_iter().map(|(step, delay)| (now += step, now - delay).1))
    })
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn results_do_not_depend_on_order_packing_tasks_or_crashes(
        files in vec((seconds(), 0..3_usize, 0..100_u64), 1..6),
        (is_csv, resumes, seed) in any::<(bool, bool, u64)>(),
    ) {
        let (folder, minutes) = (Folder::new(), Minutes::default());
        for (number, (seconds, way, date)) in files.iter().enumerate() {
            let (name, write) = (format!("in/{number}"), if is_csv { csv } else { json });
            folder.write(&name, pack(write(seconds.clone(), 6_000), *way));
            folder.date(&name, *date);
        }
        let inputs = [folder.path("in")];
        let spout = if is_csv { FileSpout::csv(inputs) } else { FileSpout::json_lines(inputs) };
        let config = Config::default().checkpoints(Checkpoints::memory().every(ms(5)));
        Minutes::simulator(seed).run_through_crashes(config, |crashes| match resumes {
            true => minutes.topology(spout.clone().resume_from(folder.path("at")), Options::default()),
            false => minutes.topology(spout.clone(), Options::default().executors(1 + crashes % 4)),
        }).unwrap();
        minutes.assert_none_late();
        prop_assert_eq!(minutes.counts(), counts(files.into_iter().flat_map(|it| it.0)));
    }
}

#[test]
fn files_that_follow_one_another_are_read_in_order_of_time_and_time_moves_meanwhile() {
    let folder = Folder::new();
    for hour in 0..12 {
        let name = format!("in/{}", hour * 5 % 12);
        folder.write(
            &name,
            pack(json((0..20).map(|it| hour * 3_600 + it * 180), 0), hour as usize % 3),
        );
        folder.date(&name, 100 - hour as u64);
    }
    for spout in both_ways(&folder) {
        let minutes = Minutes::default();
        minutes.start(spout, Options::default()).wait().unwrap();
        assert_eq!((minutes.seen.len(), greatest_lead(&minutes)), (240, 0));
        assert!(minutes.seen.all()[239].1 > at(6 * 3_600), "windows waited for the end");
    }
}

#[test]
fn more_overlapping_files_than_may_be_open_are_read_in_step() {
    let folder = Folder::new();
    // A read has at most five events.
    let text = json((0..20).map(|it| it * 60), 16_000);
    let packed = gzip(&text);
    for host in 0..100 {
        folder.write(
            &format!("in/host{host}"),
            if host % 5 == 0 { &packed } else { text.as_bytes() },
        );
    }
    for spout in both_ways(&folder) {
        let minutes = Minutes::default();
        let simulation = minutes.start(spout, Options::default());
        simulation.advance(ms(800));
        assert!((400..1_600).contains(&minutes.seen.len()));
        #[cfg(target_os = "linux")]
        {
            let open = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
            let open = open.filter_map(|it| it.path().read_link().ok());
            assert!(open.filter(|path| path.starts_with(folder.path("in"))).count() <= 64);
        }
        simulation.wait().unwrap();
        assert!(greatest_lead(&minutes) <= 5 * 60);
        assert_eq!(minutes.counts(), Vec::from_iter((0..20).map(|minute| (minute, 100))));
    }
}

#[test]
fn a_file_whose_first_record_is_far_in_still_holds_time_back() {
    let (folder, minutes) = (Folder::new(), Minutes::default());
    folder.write("in/early", (" ".repeat(999) + "\n").repeat(1_200) + json([5], 0).trim_end());
    folder.write("in/later", json((0..50).map(|it| it * 60), 8_000));
    folder.date("in/later", 0);
    minutes.start(FileSpout::json_lines([folder.path("in")]), Options::default()).wait().unwrap();
    minutes.assert_none_late();
    assert_eq!(minutes.counts()[0], (0, 2));
}

#[test]
fn a_record_from_the_far_future_makes_no_other_late_even_as_the_first_of_its_file() {
    const FAR: i64 = 60_000_000_000;
    let folder = Folder::new();
    let minutes = |from: i64| (from..from + 30).map(|it| it * 60);
    let files = [
        Vec::from_iter([FAR].into_iter().chain(minutes(10))),
        Vec::from_iter(minutes(0).chain([FAR]).chain(minutes(30))),
    ];
    for (index, seconds) in files.iter().enumerate() {
        folder.write(&format!("in/{index}"), json(seconds.clone(), 8_000));
        folder.date(&format!("in/{index}"), index as _);
    }
    for spout in both_ways(&folder) {
        let minutes = Minutes::default();
        minutes.start(spout, Options::default()).wait().unwrap();
        minutes.assert_none_late();
        assert_eq!(minutes.counts(), counts(files.concat()));
    }
}

#[test]
fn a_function_parses_lines_and_its_errors_and_panics_are_dead_letters() {
    let folder = Folder::new();
    let log = folder.write("log", "\u{feff}7\r\n\r\n# a comment\r\nseven\r\n13\r\n8");
    let (numbers, letters) = read_with_letters(FileSpout::new([log], |line| match line {
        "13" => panic!("unlucky"),
        _ if line.starts_with('#') => Ok(None),
        _ => line.parse::<u64>().map(Some),
    }));
    assert_eq!(sorted(numbers), [7, 8]);
    let causes = sorted(letters.into_iter().map(|it| it.cause).collect());
    assert_eq!(causes.len(), 2);
    assert_mentions(&causes[0], &["log`: line 4 does not parse: invalid digit"]);
    assert_mentions(&causes[1], &["log`: line 5", "unlucky"]);
}

#[test]
fn each_event_is_in_the_file_of_its_own_hour_once_through_crashes() {
    for seed in 0..4 {
        let folder = Folder::new();
        let log = folder.write("log", json((0..60).map(|it| it * 180), 4_000));
        let hourly = Rolling::in_folder(folder.path("out"))
            .named(|event: &Event| [event.at.to_string()[..13].to_owned(), "events".into()]);
        let config = Config::default().checkpoints(Checkpoints::memory().every(ms(5)));
        let outcome = Simulator::new(seed).run_through_crashes(config, |crashes| {
            topology! {
                spout file(disorder = secs(10)) = FileSpout::<Event>::json_lines([&log]);
                bolt store(executors = 1 + crashes % 3) = JsonLinesSink::rolling(hourly.clone());
                file => store by shuffle;
            }
        });
        outcome.unwrap();
        for hour in 0..3 {
            let files =
                FileSpout::<Event>::json_lines([folder.path(&format!("out/1970-01-01T0{hour}"))]);
            let times = sorted(read(files).unwrap().into_iter().map(|it| it.at).collect());
            assert_eq!(times, Vec::from_iter((0..20).map(|it| at(hour * 3_600 + it * 180))));
        }
    }
}
