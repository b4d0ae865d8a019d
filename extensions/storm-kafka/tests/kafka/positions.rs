//! Where a spout starts and ends.

use std::time::SystemTime;

use crate::support::*;

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_new_group_starts_at_the_earliest_record_that_is_left() {
    let (_broker, topic) = (shared(), Topic::new("earliest", 1));
    topic.fill(0..7);
    topic.remove_before(0, 5);
    let spout = ByHand::new(topic.spout());
    let [five, six] = spout.take();
    assert_eq!((*five, *six), (5, 6));
    six.ack();
    topic.await_commit(&[5]);
    five.ack();
    topic.await_commit(&[7]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn starting_at_the_latest_yields_to_a_commit() {
    let (_broker, topic) = (shared(), Topic::new("latest", 1));
    topic.fill(0..5);
    let (running, kept) = collect(topic.spout().start_at_latest().commit_every(Duration::MAX), 1);
    topic.await_commit(&[5]);
    running.kill(FOREVER).unwrap();
    assert!(kept.all().is_empty());

    topic.fill(5..7);
    assert_eq!(drain(topic.spout().start_at_latest()).unwrap(), [5, 6]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_partition_that_is_added_is_read_whole() {
    let (_broker, topic) = (shared(), Topic::new("grown", 1));
    let watchful = kafka().set("topic.metadata.refresh.interval.ms", "5000");
    let (_running, kept) = collect(topic.spout_of(&watchful).start_at_latest(), 1);
    topic.await_commit(&[0]);
    let topic = topic.grow_to(2);
    topic.fill(1..2);
    topic.await_commit(&[0, 1]);
    assert_eq!(kept.all(), [1]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn an_offset_that_was_removed_is_an_error() {
    let (_broker, topic) = (shared(), Topic::new("removed", 1));
    topic.fill(0..2);
    drain(topic.spout()).unwrap();
    topic.fill(2..10);
    topic.remove_before(0, 6);

    let words = ["`source`", &topic.name, "offset 2 of partition 0 is gone", "6..10", "reset"];
    assert_mentions(drain(topic.spout()).unwrap_err(), &words);
    let (running, kept) = collect(topic.spout(), 1);
    assert_mentions(running.wait().unwrap_err(), &words);
    assert_eq!((kept.all(), topic.committed()), (vec![], vec![2]));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_bounded_run_divides_the_partitions_and_stops_at_the_end_that_it_found() {
    let (_broker, topic) = (shared(), Topic::new("bounded", 3));
    assert!(drain(topic.spout()).unwrap().is_empty());
    for (tasks, numbers) in [(2, 0..3_000), (5, 3_000..6_000)] {
        topic.fill(numbers.clone());
        let (running, kept) = collect(topic.spout().bounded(), tasks);
        running.wait().unwrap();
        assert_eq!(sorted(kept.all()), Vec::from_iter(numbers));
    }
    assert_eq!(topic.committed(), [2_000; 3]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_bounded_run_that_feeds_its_own_topic_still_ends() {
    let (_broker, topic) = (shared(), Topic::new("echo", 1));
    topic.fill(0..90_000);
    let slow_fetch = kafka().set("queued.min.messages", "1").set("fetch.message.max.bytes", "1000");
    let topology = topology! {
        spout source = topic.spout_of(&slow_fetch).bounded();
        bolt echo = KafkaSink::json(&kafka(), &topic.name);
        source => echo by global;
    };
    assert_eq!(submit(topology).wait().unwrap().acked, 90_000);
    assert_eq!(topic.committed(), [90_000]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_bounded_run_refuses_a_group_that_has_members() {
    let (_broker, topic) = (shared(), Topic::new("busy", 1));
    let _member = collect(topic.spout(), 1);
    topic.await_commit(&[0]);
    assert_mentions(drain(topic.spout()).unwrap_err(), &["needs the group to itself"]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_partition_that_was_added_between_runs_is_read_whole() {
    let (_broker, topic) = (shared(), Topic::new("grown-since", 1));
    topic.commit(0, 0, "");
    let topic = topic.grow_to(2);
    topic.fill(0..4);
    assert_eq!(sorted(drain(topic.spout().start_at_latest()).unwrap()), [0, 1, 2, 3]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn starting_at_a_time_yields_to_a_commit() {
    let (_broker, topic) = (shared(), Topic::with("timed", 1, &[("retention.ms", "-1")]));
    let at = |seconds: u64| {
        topic.spout().start_at(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
    };
    let stamped = |seconds: i64| NewRecord {
        timestamp: Some(seconds * 1_000),
        ..valued(seconds.to_string())
    };
    topic.write([10, 20, 30, 15, 40].map(stamped).into());
    assert_eq!(drain(at(20).without_commits()).unwrap(), [20, 30, 15, 40]);
    assert!(drain(at(41).without_commits()).unwrap().is_empty());
    assert_eq!(drain(at(31)).unwrap(), [40]);
    topic.write(vec![stamped(50)]);
    assert_eq!(drain(at(0)).unwrap(), [50]);
    assert_mentions(drain(at(1 << 40)).unwrap_err(), &["`start_at` is in the future"]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn without_commits_each_run_reads_all_and_follows_new_partitions() {
    let (_broker, topic) = (shared(), Topic::new("whole", 2));
    topic.fill(0..6);
    topic.commit(0, 2, "");
    let spout = topic.spout_of(&watchful()).without_commits();
    let runs = [collect(spout.clone(), 1), collect(spout.clone(), 2)];
    runs.iter().for_each(|(_, kept)| eventually(|| kept.all().len() == 6));
    let topic = topic.grow_to(3);
    topic.fill(6..9);
    for (running, kept) in runs {
        eventually(|| kept.all().len() == 9);
        running.kill(FOREVER).unwrap();
        assert_eq!(sorted(kept.all()), Vec::from_iter(0..9));
    }
    assert_eq!(sorted(drain(spout).unwrap()), Vec::from_iter(0..9));
    assert_eq!(topic.committed(), [2, -1, -1]);
}
