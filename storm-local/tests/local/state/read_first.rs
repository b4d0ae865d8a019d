//! Where the backlog of each kind of reliable spout ends.

use futures_util::stream;
use storm_local::Reliable;
use tokio::sync::mpsc;

use super::*;

const EVENT: u64 = u64::MAX;

/// One event, which must come after all the rules.
fn event_after(rules: Reliable<u64>, on_pool: bool, seen: &Record<u64>) -> Topology {
    topology! {
        spout rules(read_first = true, at_least_once = true, shared_pool = on_pool) = rules;
        spout events(at_least_once = true) = Reliable::iter([EVENT]);
        bolt seen = seen.clone();
        rules => seen by global;
        events => seen by global;
    }
}

fn often() -> Config {
    Config::default().checkpoints(Checkpoints::store(MemoryStore::new()).every(ms(1)))
}

/// The rules come only after checkpoints that could have ended the backlog.
fn assert_waits_for_late_rules(spout: fn(mpsc::UnboundedReceiver<u64>) -> Reliable<u64>) {
    let ((sender, receiver), seen) = (mpsc::unbounded_channel(), Record::new());
    let running = submit(often(), event_after(spout(receiver), true, &seen));
    for rule in 0..2 {
        let taken = running.metrics().checkpoints.unwrap();
        wait_until(&running, |metrics| metrics.checkpoints > Some(taken + 4));
        sender.send(rule).unwrap();
    }
    drop(sender);
    running.wait().unwrap();
    assert_eq!(seen.tuples(), [0, 1, EVENT]);
}

#[test]
fn an_iterator_is_read_to_its_end_however_long_it_blocks() {
    assert_waits_for_late_rules(|mut rules| {
        Reliable::iter(std::iter::from_fn(move || rules.blocking_recv()))
    });
}

#[test]
fn a_stream_is_read_to_its_end_however_long_it_is_pending() {
    assert_waits_for_late_rules(|mut rules| {
        Reliable::stream(stream::poll_fn(move |cx| rules.poll_recv(cx)))
    });
}

#[test]
fn a_channel_is_read_until_it_is_empty_and_then_stays_open() {
    const RULES: u64 = 300_000;
    for on_pool in [false, true] {
        let ((sender, receiver), seen) = (mpsc::unbounded_channel(), Record::new());
        (0..RULES).for_each(|rule| sender.send(rule).unwrap());
        let running = submit(often(), event_after(Reliable::channel(receiver), on_pool, &seen));
        seen.0.wait_for(RULES as usize + 1);
        sender.send(RULES).unwrap();
        drop(sender);
        running.wait().unwrap();
        assert_eq!(seen.tuples()[RULES as usize - 1..], [RULES - 1, EVENT, RULES]);
    }
}

#[test]
fn a_backlog_that_does_not_end_is_logged_once_with_the_remedy() {
    let log_after_a_while = |rules| {
        let config = Config::default().checkpoints(Checkpoints::store(MemoryStore::new()));
        log_of(|| simulate(config, event_after(rules, true, &Record::new())).advance(secs(100)))
    };
    let warnings = |log: String| log.matches("`Reliable::channel`").count();
    let endless = log_after_a_while(Reliable::stream(stream::pending::<u64>()));
    assert!(endless.contains(r#"component="rules""#), "{endless}");
    assert_eq!(warnings(endless), 1);
    let (_sender, receiver) = mpsc::unbounded_channel::<u64>();
    assert_eq!(warnings(log_after_a_while(Reliable::channel(receiver))), 0);
}
