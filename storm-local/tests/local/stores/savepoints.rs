//! Savepoints are taken while a run goes on, kept until they are removed, and started from.

use storm_local::{ControlError, Inspector};

use super::*;

const END: u64 = 20_000;

fn names(store: &MemoryStore) -> Vec<String> {
    let all = Inspector::new(on(store)).unwrap().list().unwrap();
    all.into_iter().filter_map(|it| it.savepoint).collect()
}

#[test]
fn a_savepoint_outlasts_later_checkpoints_and_runs_and_every_start_from_it_is_exact() {
    let store = MemoryStore::new();
    let (sums, run) = start(on(&store), END);
    run.advance(secs(1));
    let before = sums.seen.len();
    run.savepoint("one").unwrap();
    let after = sums.seen.len();
    run.advance(secs(1));
    run.crash();
    finish(on(&store), END);
    for _ in 0..2 {
        let left = finish(on(&store).start_from("one"), END);
        assert!((before..=after).contains(&(END as usize - left)), "{before} {after} {left}");
    }
    assert_eq!(finish(on(&store), END), 0);
}

#[test]
fn what_going_back_leaves_behind_is_kept_and_removing_savepoints_frees_their_files() {
    let store = MemoryStore::new();
    let (_, run) = start(on(&store), END);
    run.advance(secs(1));
    run.savepoint("one").unwrap();
    run.wait().unwrap();
    let (_, run) = start(on(&store).start_from("one"), END);
    run.advance(ms(300));
    run.crash();
    let [abandoned, _one] = names(&store).try_into().unwrap();
    assert!(abandoned.starts_with("abandoned-"));
    assert_eq!(finish(on(&store).start_from(abandoned), END), 0);

    let inspector = Inspector::new(on(&store)).unwrap();
    names(&store).iter().for_each(|name| inspector.remove_savepoint(name).unwrap());
    finish(on(&store), END + 50);
    for file in store.files().into_keys().filter(|name| name.ends_with(".parts")) {
        let lacking = MemoryStore::new();
        lacking.edit(|files| files.extend(store.files().into_iter().filter(|it| it.0 != file)));
        assert!(matches!(refusal(on(&lacking)), RunError::Damaged { .. }), "{file} is not needed");
    }
}

#[test]
fn a_stop_at_a_savepoint_keeps_the_last_checkpoint_through_a_failing_store() {
    for seed in 0..10 {
        let store = MemoryStore::new();
        store.fail_at_random(seed, 0.2);
        let (sums, run) = start(on(&store), END);
        run.advance(ms(900 + 37 * seed));
        run.savepoint("early").unwrap();
        run.stop_at_savepoint("last", secs(60)).unwrap();
        assert_eq!(run.wait().unwrap().end, End::Killed);
        store.heal();
        assert_eq!(sums.seen.len() + finish(on(&store).start_from("last"), END), END as usize);
        assert!(!names(&store).iter().any(|name| name.starts_with("abandoned")));
        finish(on(&store).start_from("early"), END);
    }
}

#[test]
fn a_run_that_has_been_replaced_takes_none() {
    let store = MemoryStore::new();
    let (_, old) = start(on(&store), END);
    old.advance(secs(1));
    finish(on(&store), END);
    assert!(matches!(old.savepoint("late"), Err(ControlError::EndedFirst(_))));
    assert!(names(&store).is_empty());
}

#[derive(Clone)]
struct PanicsOnce(Log<u64>);

#[bolt]
impl PanicsOnce {
    fn execute(&mut self, number: u64, count: &mut State<(), u64>) {
        *count.or_default() += 1;
        self.0.push(number);
        assert!(self.0.len() != 1_500, "once");
    }
}

#[test]
fn a_rollback_goes_to_the_last_checkpoint_and_not_to_the_savepoint_again() {
    let (store, seen) = (MemoryStore::new(), Log::new());
    let start = |checkpoints| {
        let topology = topology! {
            spout numbers = test_support::Counting::below(2_000).paced(10, ms(10));
            bolt panics = PanicsOnce(seen.clone());
            numbers => panics by global;
        };
        simulate(Config::default().checkpoints(checkpoints), topology)
    };
    let run = start(on(&store));
    run.advance(ms(100));
    run.stop_at_savepoint("one", secs(5)).unwrap();
    run.wait().unwrap();
    start(on(&store).start_from("one")).wait().unwrap();
    assert!((2_001..2_300).contains(&seen.len()), "{}", seen.len());
}

#[test]
fn what_cannot_be_done_is_refused_with_its_remedy() {
    let store = MemoryStore::new();
    let (_, run) = start(on(&store), END);
    run.savepoint("v1.2_a-b").unwrap();
    let kept = store.files()["storm-v1.2_a-b.savepoint"].clone();
    run.advance(secs(1));
    assert_mentions(run.savepoint("v1.2_a-b").unwrap_err(), &["already", "another name"]);
    assert_eq!(store.files()["storm-v1.2_a-b.savepoint"], kept);
    for name in ["", "../up", "a/b", "a b", "-a", "é", "a\0", &"a".repeat(65)] {
        assert!(matches!(run.savepoint(name), Err(ControlError::BadSavepointName(_))), "{name:?}");
    }
    let files = store.files();
    let error = refusal(on(&store).start_from("v1"));
    assert_mentions(error, &["no savepoint `v1`", "choose from `v1.2_a-b`"]);
    assert_eq!(store.files(), files);
    run.wait().unwrap();
    assert!(matches!(run.savepoint("after"), Err(ControlError::Ended(_))));

    assert_mentions(start(Checkpoints::memory(), END).1.savepoint("a").unwrap_err(), &["no store"]);
    assert_mentions(refusal(Checkpoints::memory().start_from("a")), &["`memory` has no"]);
}
