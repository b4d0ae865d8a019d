//! A store that an earlier build wrote, with a savepoint and all that event time keeps: watermarks,
//! partitions' times, timers and expiries. It also has a bolt's settings and grouping.
//!
//! It is what `job` leaves when it is stopped at the savepoint `sample`, after the partitions
//! `[[10, 100], [20, 50]]`. Add a folder for each new version, and keep the old.

use serde_json::json;
use storm_local::testkit::MemoryStore;
use storm_local::{Checkpoints, Inspector};
use test_support::assert_mentions;

use super::timed_log::TimedLog;
use crate::stores::load_sample;
use crate::support::*;

#[tuple]
struct Event {
    key: i64,
    other: i64,
    #[time]
    at: Timestamp,
}

#[derive(Clone)]
struct Keyed;

#[bolt]
impl Keyed {
    fn execute(&mut self, at: Timestamp, out: &mut Out<Event>) {
        out.emit(Event { key: at.millis(), other: 0, at });
    }
}

/// Notes each event with the watermark that it met, and looks at its key again after a delay.
#[derive(Clone)]
struct Remind(u64, Log<String>);

#[bolt]
impl Remind {
    fn state_settings(&self) -> String {
        format!("a delay of {}", self.0)
    }

    fn execute(&mut self, event: Event, seen: &mut State<i64, bool>, ctx: &Context) {
        self.1.push(format!("{} at {}", event.key, ctx.watermark().millis()));
        seen.set(true);
        seen.wake_at(event.at + ms(self.0));
        seen.expire_at(event.at + ms(if event.key == 20 { 40 } else { 1_000 }));
    }

    fn timer(&mut self, at: Timestamp, seen: &mut State<i64, bool>) {
        self.1.push(format!("{} has {:?} at {}", seen.key(), seen.get(), at.millis()));
    }
}

macro_rules! job {
    ($log:expr, $bolt:expr, $key:ident) => {
        topology! {
            spout source(disorder = Duration::ZERO) = $log.spout();
            bolt keyed = Keyed;
            bolt remind = $bolt;
            source => keyed by shuffle;
            keyed => remind by fields($key);
        }
    };
}

fn config(store: &MemoryStore) -> Config {
    Config::default().checkpoints(Checkpoints::store(store.clone()).start_from("sample"))
}

#[test]
fn event_time_goes_on_from_a_savepoint_of_version_1() {
    let (store, notes) = (load_sample("time-v1"), Log::new());
    // The first partition has nothing new, so time moves only if its saved time is read.
    let log = TimedLog::of([vec![10, 100], vec![20, 50, 200]]);
    let run = simulate(config(&store), job!(log, Remind(60, notes.clone()), key));
    run.advance(secs(5));
    assert_eq!(notes.all(), ["200 at 49", "10 has Some(true) at 70", "20 has None at 80"]);
}

#[test]
fn the_settings_and_grouping_of_version_1_are_checked_and_shown() {
    let (store, log) = (load_sample("time-v1"), TimedLog::default());
    let mut rows = Vec::new();
    let inspector = Inspector::new(Checkpoints::store(store.clone())).unwrap();
    for state in ["remind.(settings)", "remind.(time)"] {
        inspector.dump(state, None, |row| rows.push(row["value"].clone())).unwrap();
    }
    assert_eq!(rows, [json!("a delay of 60"), json!("1970-01-01T00:00:00.049Z")]);
    let refusal = |topology| simulate(config(&store), topology).wait().unwrap_err();
    assert_mentions(refusal(job!(log, Remind(5, Log::new()), key)), &["saved for a delay of 60"]);
    assert_mentions(refusal(job!(log, Remind(60, Log::new()), other)), &["kept by `fields(key)`"]);
}
