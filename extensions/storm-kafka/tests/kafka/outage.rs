//! A broker that goes away.

use std::sync::mpsc;

use crate::support::*;

/// One test, since each restart takes many seconds.
#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn an_outage_is_reported_loses_nothing_and_uses_no_tries() {
    let (_broker, topic, other) = (exclusive(), Topic::new("outage", 2), Topic::new("other", 1));
    let (numbers, source) = mpsc::channel();
    // Well within the outage, records expire, the queue fills, and a lost tuple would time out.
    let impatient =
        kafka().set("message.timeout.ms", "2000").set("queue.buffering.max.messages", "20");
    let writer = submit(topology! {
        spout source(message_timeout = Duration::from_secs(5)) = Reliable::channel(source).max_tries(1);
        bolt sink = KafkaSink::<u64>::json(&impatient, &topic.name);
        source => sink by global;
    });
    let written = || writer.metrics()["source"].total.clone();
    let (reader, kept) = collect(topic.spout(), 2);
    other.fill(0..1);
    let closing = ByHand::new(other.spout_of(&kafka().timeout(Duration::from_secs(10))));
    let [uncommitted] = closing.take();
    (0..100).for_each(|number| numbers.send(number).unwrap());
    eventually(|| written().acked == 100 && kept.all().len() >= 100);

    control("kafka", "--stop");
    (100..1_000).for_each(|number| numbers.send(number).unwrap());
    uncommitted.ack();
    let closed = closing.running.kill(FOREVER);
    eventually(|| written().failed > 20 && reader.metrics()["source"].total.errors > 0);
    let acked_meanwhile = written().acked;
    control("kafka", "--start");
    assert_eq!(acked_meanwhile, 100);
    assert_mentions(closed.unwrap_err(), &["last commit", "nothing is lost"]);

    drop(numbers);
    assert_eq!(writer.wait().unwrap().acked, 1_000);
    eventually(|| (0..1_000).all(|number| kept.all().contains(&number)));
    let records = topic.records().len() as i64;
    eventually(|| topic.committed().iter().sum::<i64>() == records);
    reader.kill(FOREVER).unwrap();
}
