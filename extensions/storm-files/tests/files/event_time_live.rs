//! Which followed files hold event time back, and that rotation makes nothing late.

use proptest::collection::vec;
use proptest::prelude::*;
use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_files::FileSpout;
use storm_local::Checkpoints;
use storm_local::testkit::{MemoryStore, Simulation};
use test_support::ms;

use crate::support::*;
use crate::timed::*;

fn following(folder: &Folder, names: &[&str]) -> FileSpout<Event> {
    FileSpout::json_lines(names.iter().map(|name| folder.path(name))).follow()
}

#[track_caller]
fn assert_held(simulation: &Simulation, wait: u64, second: i64, file: &str) {
    simulation.advance(secs(wait));
    let (watermark, partition) = standing(simulation);
    assert_eq!(watermark, watermark_after(second));
    assert_mentions(partition, &[file]);
}

#[test]
fn a_quiet_file_holds_time_back_and_is_named_but_a_compressed_one_ends() {
    let (folder, minutes) = (Folder::new(), Minutes::default());
    folder.write("in/archive", gzip(json([20], 0)));
    folder.write("in/quiet", json([100, 95], 0));
    folder.write("in/busy", json([50, 500], 0));
    let simulation = minutes.start(following(&folder, &["in"]), Options::default());
    assert_held(&simulation, 20, 100, "in/quiet");
    folder.append("in/quiet", json([700], 0));
    assert_held(&simulation, 1, 500, "in/busy");
    folder.remove("in/busy");
    assert_held(&simulation, 6, 700, "in/quiet");
}

#[test]
fn a_file_that_is_idle_holds_time_back_only_once_it_grows() {
    let (folder, minutes) = (Folder::new(), Minutes::default());
    folder.write("quiet", json([100], 0));
    folder.write("busy", json([200], 0));
    let spout = following(&folder, &["quiet", "busy", "absent"]);
    let simulation = minutes.start(spout, Options::default().idle_after(secs(3)));
    simulation.advance(secs(2));
    assert_eq!(standing(&simulation).0, Timestamp::MIN);
    assert_mentions(standing(&simulation).1, &["absent"]);
    folder.append("busy", json([300], 0));
    assert_held(&simulation, 2, 300, "busy");
    folder.append("quiet", json([400], 0));
    folder.append("busy", json([500], 0));
    assert_held(&simulation, 1, 400, "quiet");
}

#[test]
fn a_log_holds_time_back_between_its_rotation_and_its_next_line() {
    let (folder, minutes) = (Folder::new(), Minutes::default());
    folder.write("a.log", json([100], 0));
    folder.write("b.log", json([900], 0));
    let simulation = minutes.start(following(&folder, &["*.log"]), Options::default());
    simulation.advance(secs(1));
    folder.rename("a.log", "a.log.1");
    assert_held(&simulation, 10, 100, "a.log");
    folder.write("a.log", "");
    folder.append("a.log.1", json([150], 0));
    assert_held(&simulation, 10, 150, "a.log");
    // One of its writers is slow to go on to the new file.
    folder.append("a.log", json([300], 0));
    simulation.advance(secs(1));
    folder.append("a.log.1", json([200], 0));
    assert_held(&simulation, 10, 300, "a.log");
    minutes.assert_none_late();
}

#[test]
fn an_empty_log_does_not_hold_up_the_backfill_of_its_rotated_files_nor_a_restart() {
    let (folder, minutes) = (Folder::new(), Minutes::default());
    folder.write("a.log.2.gz", gzip(json([100], 0)));
    folder.write("a.log.1.gz", gzip(json([200], 0)));
    folder.write("a.log", "");
    let config = Config::default().checkpoints(Checkpoints::store(MemoryStore::new()));
    for _ in 0..2 {
        let topology = minutes.topology(following(&folder, &["a.log*"]), Options::default());
        let simulation = Minutes::simulator(0).start(config.clone(), topology).unwrap();
        assert_held(&simulation, 3, 200, "a.log");
    }
    assert_eq!(minutes.seen.len(), 2);
}

#[test]
fn old_files_that_were_named_outright_are_not_waited_for_once_they_are_removed() {
    let (folder, minutes) = (Folder::new(), Minutes::default());
    let names = ["a.log", "a.log-20260101", "old.gz"];
    let contents = [json([300], 0).into(), json([200], 0).into(), gzip(json([100], 0))];
    names.iter().zip(contents).for_each(|(name, content)| _ = folder.write(name, content));
    let simulation = minutes.start(following(&folder, &names), Options::default());
    simulation.advance(secs(1));
    names[1..].iter().for_each(|name| folder.remove(name));
    simulation.advance(secs(62));
    folder.append("a.log", json([400], 0));
    assert_held(&simulation, 1, 400, "a.log");
}

#[test]
fn a_task_with_no_file_holds_nothing_back() {
    let (folder, minutes) = (Folder::new(), Minutes::default());
    folder.write("log", json([100], 0));
    let simulation = minutes.start(following(&folder, &["log"]), Options::default().executors(3));
    simulation.advance(secs(1));
    folder.append("log", json([200], 0));
    simulation.advance(secs(1));
    assert_eq!(minutes.seen.all()[1], (at(200), watermark_after(100)));
}

/// What a host's writer, or logrotate, does next.
#[derive(Clone, Debug)]
enum Act {
    Write { step: i64, delay: i64 },
    Rename,
    RenameAndCompress,
    CopyAndTruncate,
    Wait(u64),
    Crash,
}

fn acts() -> impl Strategy<Value = Vec<(usize, Act)>> {
    let act = prop_oneof![
        8 => (1..90_i64, 0..=DISORDER).prop_map(|(step, delay)| Act::Write { step, delay }),
        1 => Just(Act::Rename),
        1 => Just(Act::RenameAndCompress),
        1 => Just(Act::CopyAndTruncate),
        3 => prop_oneof![4 => 0..200_u64, 1 => Just(5_500)].prop_map(Act::Wait),
        1 => Just(Act::Crash),
    ];
    vec((0..2_usize, act), 1..40)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn following_through_rotation_and_crashes_gives_what_a_backfill_would(acts in acts(), seed: u64) {
        let (folder, minutes) = (Folder::new(), Minutes::default());
        let config = Config::default().checkpoints(Checkpoints::store(MemoryStore::new()).every(ms(100)));
        let topology = || minutes.topology(following(&folder, &["*.log*"]), Options::default());
        let (logs, mut clocks, mut all) = (["a.log", "b.log"], [DISORDER; 2], Vec::new());
        logs.iter().for_each(|log| _ = folder.write(log, ""));
        let mut simulation = Minutes::simulator(seed).start(config.clone(), topology()).unwrap();
        for (number, (host, act)) in acts.into_iter().enumerate() {
            let (log, rotated) = (logs[host], format!("{}-202601{:02}", logs[host], number + 1));
            match act {
                Act::Write { step, delay } => {
                    clocks[host] += step;
                    all.push(clocks[host] - delay);
                    folder.append(log, json([clocks[host] - delay], number));
                }
                Act::Wait(millis) => simulation.advance(ms(millis)),
                Act::Crash => {
                    let simulator = simulation.successor();
                    simulation.crash();
                    simulation = simulator.start(config.clone(), topology()).unwrap();
                }
                _ if folder.read(log).is_empty() => {}
                _ => {
                    let moves = if matches!(act, Act::CopyAndTruncate) { Folder::copy } else { Folder::rename };
                    moves(&folder, log, &rotated);
                    folder.write(log, "");
                    if matches!(act, Act::RenameAndCompress) {
                        folder.gzip(&rotated);
                    }
                }
            }
        }
        logs.iter().for_each(|log| folder.append(log, json([9_000], 0)));
        simulation.advance(secs(7));
        prop_assert_eq!(standing(&simulation).0, watermark_after(9_000));
        simulation.kill(secs(10)).unwrap();
        minutes.assert_none_late();
        prop_assert_eq!(minutes.counts(), counts(all));
    }
}
