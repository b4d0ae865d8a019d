//! Several topics, and patterns.

use rdkafka::producer::{BaseProducer, Producer};

use crate::support::*;

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn each_of_several_topics_has_its_own_offsets_and_lag() {
    let (_broker, one, other) = (shared(), Topic::new("one", 1), Topic::new("other", 1));
    one.fill(0..2);
    other.fill(10..13);
    let both = KafkaSpout::json(&kafka(), [&one.name, &other.name], &one.name);
    let spout = ByHand::new(both.clone().commit_every(Duration::from_millis(50)));
    let (held, rest): (Vec<_>, Vec<_>) = spout.take::<5>().into_iter().partition(|it| **it == 11);
    rest.into_iter().for_each(Tracked::ack);
    let lag = |topic: &Topic| gauge(&spout.running, &format!("kafka_lag_{}_0", topic.name));
    eventually(|| (lag(&one), lag(&other)) == (Some(0.0), Some(2.0)));
    held.into_iter().for_each(Tracked::ack);
    spout.running.kill(FOREVER).unwrap();

    other.fill(13..14);
    assert_eq!(drain(both).unwrap(), [13]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_bounded_run_finds_the_end_of_every_topic_that_matches() {
    let (_broker, stem) = (shared(), unique("set"));
    let topics = ["a", "b", "c", "d", "dd"].map(|it| Topic::named(format!("{stem}.{it}"), 2, &[]));
    // Only the broker can say where the first ends, since a transaction's marker is last in it.
    let producer: BaseProducer = client().set("transactional.id", &stem).create().unwrap();
    producer.init_transactions(FOREVER).unwrap();
    producer.begin_transaction().unwrap();
    (0..4).for_each(|number| topics[0].send(&producer, "key", number));
    producer.commit_transaction(FOREVER).unwrap();
    eventually(|| drain(topics[0].spout().without_commits()).unwrap().len() == 4);
    topics[1].fill(4..20_000);
    topics[3].fill(20_000..20_001);
    topics[4].fill(99_999..100_000);

    let matching = |pattern| KafkaSpout::<u64>::json(&kafka(), Topics::matching(pattern), &stem);
    let pattern = format!(r"{stem}\.\w");
    for expected in [0..20_001, 0..0] {
        let (running, kept) = collect(matching(&pattern).bounded(), 2);
        running.wait().unwrap();
        assert_eq!(sorted(kept.all()), Vec::from_iter(expected));
    }
    assert_mentions(drain(matching(&stem)).unwrap_err(), &["no topic matches", "whole name"]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_patterns_topics_may_come_and_go() {
    let (_broker, stem) = (shared(), unique("days"));
    let spout = KafkaSpout::json(&watchful(), Topics::matching(&format!("{stem}-.*")), &stem);
    let spout = spout.start_at_latest().commit_every(Duration::from_millis(50));
    let runs = [collect(spout.clone(), 1), collect(spout.without_commits(), 1)];
    let await_all = |count: u64, partitions: f64| {
        for (running, kept) in &runs {
            eventually(|| (0..count).all(|number| kept.all().contains(&number)));
            eventually(|| gauge(running, "kafka_partitions") == Some(partitions));
            eventually(|| gauge(running, "kafka_lag") == Some(0.0));
        }
    };
    await_all(0, 0.0);
    let monday = Topic::named(format!("{stem}-monday"), 1, &[]);
    monday.fill(0..3);
    await_all(3, 1.0);
    let tuesday = Topic::named(format!("{stem}-tuesday"), 2, &[]);
    monday.delete();
    tuesday.fill(3..6);
    await_all(6, 2.0);
    runs.into_iter().for_each(|(running, _)| _ = running.kill(FOREVER).unwrap());
}
