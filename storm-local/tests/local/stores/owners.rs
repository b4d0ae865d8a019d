//! Which run a store belongs to. A simulation that is not advanced is a frozen process.

use super::*;

#[test]
fn a_frozen_run_is_fenced_however_far_the_next_has_gone() {
    for lead in [ms(5), ms(300), secs(3)] {
        let store = MemoryStore::new();
        let (_, old) = start(on(&store), 20_000);
        old.advance(secs(1));
        let (sums, new) = start(on(&store), 20_000);
        new.advance(lead);
        assert!(matches!(old.wait(), Err(RunError::Fenced { .. })));

        new.wait().unwrap();
        sums.assert_exact();
        assert!(sums.seen.len() < 20_000);
        assert_eq!(finish(on(&store), 20_000), 0);
        assert_eq!(store.files().keys().filter(|name| name.ends_with(".manifest")).count(), 1);
    }
}

#[test]
fn an_idle_run_writes_nothing_and_still_learns_that_it_is_fenced() {
    let store = MemoryStore::new();
    let (_, old) = start(on(&store), 10_000);
    old.advance(secs(1));
    old.deactivate().unwrap();
    old.advance(secs(1));
    let files = store.files();
    old.advance(secs(60));
    assert!(store.files() == files);
    finish(on(&store), 10_000);
    assert_mentions(old.wait().unwrap_err(), &["another run has taken over"]);
}

#[test]
fn another_owner_is_refused_and_fences_nobody() {
    let store = MemoryStore::new();
    let (sums, run) = start(on(&store).owner("a.txt"), 10_000);
    run.advance(secs(1));
    assert_mentions(refusal(on(&store).owner("b.txt")), &["belongs to \"a.txt\"", "\"b.txt\""]);
    assert_mentions(refusal(on(&store)), &["names no owner"]);
    run.wait().unwrap();
    sums.assert_exact();
}

#[test]
fn state_of_a_component_that_is_gone_is_refused_until_it_is_discarded() {
    let store = MemoryStore::new();
    finish(on(&store), 4_000);
    let other = |checkpoints: Checkpoints| {
        let topology = topology! {
            spout letters(at_least_once = true) = Numbers::below(3);
            bolt sink = Sink;
            letters => sink by shuffle;
        };
        simulate(Config::default().checkpoints(checkpoints), topology).wait()
    };
    let files = store.files();
    assert_mentions(other(on(&store)).unwrap_err(), &["`add` and `numbers`", "discard(\"add\")"]);
    assert_mentions(
        other(on(&store).discard("numbers").discard("add.other")).unwrap_err(),
        &["`add`,"],
    );
    assert!(store.files() == files);

    other(on(&store).discard("numbers").discard("add.total")).unwrap();
    other(on(&store)).unwrap();
    assert_eq!(store.files().len(), 2);
}
