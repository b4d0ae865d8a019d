//! Records that were gone or damaged before the spout could read them.

use std::os::unix::fs::FileExt;

use rdkafka::consumer::Consumer;

use crate::support::*;

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_topic_that_is_made_again_ends_the_run_and_is_then_read_whole() {
    let (_broker, topic) = (shared(), Topic::new("remade", 1));
    topic.fill(0..5);
    let runs = [collect(topic.spout(), 1), collect(topic.spout().without_commits(), 1)];
    runs.iter().for_each(|(_, kept)| eventually(|| kept.all().len() == 5));
    topic.await_commit(&[5]);
    let topic = Topic::named(topic.delete(), 1, &[]);
    topic.fill(100..120);

    for (running, kept) in runs {
        assert_mentions(running.wait().unwrap_err(), &[&topic.name, "was deleted", "again"]);
        assert_eq!(kept.all(), [0, 1, 2, 3, 4]);
    }
    assert_eq!(drain(topic.spout()).unwrap(), Vec::from_iter(100..120));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_commit_for_an_earlier_topic_of_the_name_skips_nothing() {
    let (_broker, topic) = (shared(), Topic::new("late", 1));
    topic.fill(0..5);
    drain(topic.spout()).unwrap();
    let commits = topic.observer().committed_offsets(topic.at(0, 0), FOREVER).unwrap();
    let stamp = commits.elements()[0].metadata().to_owned();
    let topic = Topic::named(topic.delete(), 1, &[]);
    topic.fill(0..8);

    // This is what a task that has yet to hear of the new topic commits.
    topic.commit(0, 5, &stamp);
    assert_eq!(drain(topic.spout().start_at_latest()).unwrap(), Vec::from_iter(0..8));
    // A mirror of another cluster has translated this one.
    topic.commit(0, 5, "storm/1 MkU3OEVBNTcwNTJENDM2Qg q1Sh-9_ISia_zwGINzRvyQ 1700000000");
    assert_eq!(drain(topic.spout()).unwrap(), [5, 6, 7]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_topic_that_is_deleted_with_records_to_process_is_no_success() {
    let (_broker, topic) = (shared(), Topic::new("deleted", 1));
    topic.fill(0..2);
    let named = ByHand::new(topic.spout_of(&watchful()).without_commits());
    let pattern = KafkaSpout::json(&watchful(), Topics::matching(&topic.name), &topic.name);
    let matching = ByHand::new(pattern.commit_every(Duration::from_millis(50)));
    let _held = named.take::<2>();
    let [first, second] = matching.take();
    first.ack();
    eventually(|| gauge(&matching.running, "kafka_lag") == Some(1.0));
    let name = topic.delete();

    assert_mentions(named.running.wait().unwrap_err(), &[&name, "was deleted", "create it"]);
    eventually(|| counter(&matching.running, "losses") == 1);
    second.ack();
    assert_mentions(matching.running.kill(FOREVER).unwrap_err(), &[&name, "offsets 1..2"]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_flipped_bit_ends_the_run_and_is_never_emitted() {
    let (_broker, topic) = (shared(), Topic::new("flipped", 1));
    for value in ["1", "7777777", "3"] {
        topic.write(vec![valued(value)]);
    }
    let path = format!("{}/data/{}-0/{:020}.log", setting("KAFKA_RUN"), topic.name, 0);
    let place = std::fs::read(&path).unwrap().windows(7).position(|it| it == b"7777777").unwrap();
    let segment = std::fs::File::options().write(true).open(path).unwrap();
    segment.write_at(b"6", place as u64).unwrap();

    let (running, kept) = collect(topic.spout(), 1);
    let words = [&format!("`{}` partition 0", topic.name), "offset 1", "CRC", "corrupt"];
    assert_mentions(running.wait().unwrap_err(), &words);
    assert!(kept.all().iter().all(|&number| number == 1) && topic.committed()[0] <= 1);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn offsets_that_have_expired_are_an_error_where_that_can_be_known() {
    let (_broker, topic) = (shared(), Topic::new("expired", 2));
    topic.fill(0..8);
    topic.remove_before(1, 3);
    let words = ["no offset", "`offsets.retention.minutes`"];
    assert_mentions(drain(topic.spout().start_at_committed()).unwrap_err(), &words);

    topic.commit(0, 2, "");
    let words = ["none for", "partition 1", "before offset 3 are gone", "reset"];
    assert_mentions(drain(topic.spout()).unwrap_err(), &words);

    topic.commit(1, 3, "");
    assert_eq!(sorted(drain(topic.spout().start_at_committed()).unwrap()), [4, 6, 7]);
}
