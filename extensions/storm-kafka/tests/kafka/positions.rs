//! Where a spout starts and ends.

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions};
use rdkafka::consumer::Consumer;
use rdkafka::{Offset, TopicPartitionList};

use crate::support::*;

fn remove_before(topic: &Topic, offset: i64) {
    let mut cut = TopicPartitionList::new();
    cut.add_partition_offset(&topic.name, 0, Offset::Offset(offset)).unwrap();
    let admin: AdminClient<_> = client().create().unwrap();
    block_on(admin.delete_records(&cut, &AdminOptions::new())).unwrap();
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_new_group_starts_at_the_earliest_record_that_is_left() {
    let (_broker, topic) = (shared(), Topic::new("earliest", 1));
    topic.fill(0..7);
    remove_before(&topic, 5);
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
    let (_broker, mut topic) = (shared(), Topic::new("grown", 1));
    let watchful = kafka().set("topic.metadata.refresh.interval.ms", "5000");
    let (_running, kept) = collect(topic.spout_of(&watchful).start_at_latest(), 1);
    topic.await_commit(&[0]);
    let admin: AdminClient<_> = client().create().unwrap();
    block_on(admin.create_partitions(&[NewPartitions::new(&topic.name, 2)], &AdminOptions::new()))
        .unwrap();
    eventually(|| topic.observer().fetch_watermarks(&topic.name, 1, FOREVER).is_ok());
    topic.partitions = 2;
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
    remove_before(&topic, 6);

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
