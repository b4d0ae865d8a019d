//! A reader on its own thread.

use storm_local::reader::{ReaderSpout, Restart};
use test_support::{assert_mentions, eventually};

use super::topic::{Topic, TopicReader, discarding};
use crate::support::*;

/// Runs a spout into a bolt that takes one tuple and blocks.
fn gated(spout: ReaderSpout<TopicReader>) -> (Running, Gate) {
    let gate = Gate::new();
    let topology = topology! {
        spout source(max_pending = 1) = spout;
        bolt gate = gate.clone();
        source => gate by shuffle;
    };
    let running = submit(Config::default(), topology);
    gate.entered.wait_for(1);
    (running, gate)
}

/// The same, once the read-ahead is full.
fn stalled(topic: &Topic, spout: ReaderSpout<TopicReader>) -> (Running, Gate) {
    let (running, gate) = gated(spout);
    let idles = topic.state().idles;
    eventually(|| topic.state().idles >= idles + 2);
    (running, gate)
}

#[test]
fn the_read_ahead_is_bounded_in_records_and_in_bytes() {
    for (records, bytes) in [(40, usize::MAX), (usize::MAX, 40_000)] {
        let topic = Topic::of((0..500).map(|number| format!("{number:1000}"))).bounded();
        let (running, gate) = stalled(&topic, topic.spout().read_ahead(records, bytes));
        // The task holds one read, which it may have taken before the rest were made.
        let read = topic.state().records_read;
        assert!((40..=44).contains(&read), "{read}");
        gate.release();
        running.wait().unwrap();
        assert!(gate.entered.take().into_iter().eq(0..500));
        assert_eq!((topic.committed("a"), topic.state().closes), (500, 1));
    }
}

#[test]
fn a_deactivated_spout_reads_nothing_and_still_commits() {
    let topic = Topic::of(0..4);
    let (running, gate) = gated(topic.spout().commit_every(ms(10)));
    running.deactivate().unwrap();
    gate.release();
    eventually(|| topic.committed("a") == 1 && topic.state().idles > 0);
    let idles = topic.state().idles;
    eventually(|| topic.state().idles > idles);
    topic.append("a", [4]);
    eventually(|| topic.state().idles > idles + 2);
    assert_eq!(topic.state().records_read, 4);
    running.activate().unwrap();
    eventually(|| topic.committed("a") == 5);
    running.kill(FOREVER).unwrap();
}

#[test]
fn a_kill_processes_what_was_taken_from_a_queue() {
    let topic = Topic::of(0..500);
    topic.state().restart = Some(Restart::FromUnread);
    let (running, gate) = stalled(&topic, topic.spout().read_ahead(40, usize::MAX));
    running.deactivate().unwrap();
    gate.release();
    assert!(running.kill(FOREVER).unwrap().drained);
    let read = topic.state().records_read as u64;
    assert!(read < 500 && gate.entered.take().into_iter().eq(0..read), "{read}");
}

#[test]
fn reading_goes_on_after_an_outage_and_ends_at_another_error() {
    let topic = Topic::of(0..10);
    topic.state().fault = Some(Fault::transient("connection refused"));
    let running = submit(Config::default(), discarding(topic.spout().commit_every(ms(10))));
    eventually(|| topic.state().reads.len() >= 3);
    topic.state().fault = None;
    eventually(|| topic.committed("a") == 10);
    topic.state().fault = Some(Fault::new("no such topic"));
    assert_mentions(running.wait().unwrap_err(), &["no such topic"]);
    assert_eq!(topic.state().closes, 1);
}

#[test]
fn a_source_that_never_answers_does_not_hold_up_the_end() {
    let topic = Topic::of([7]);
    let running = submit(Config::default(), discarding(topic.spout().close_timeout(ms(50))));
    wait_until(&running, |metrics| metrics["source"].total.acked == 1);
    let _hung = topic.state();
    assert_mentions(running.kill(FOREVER).unwrap_err(), &["did not answer", "repeats"]);
}
