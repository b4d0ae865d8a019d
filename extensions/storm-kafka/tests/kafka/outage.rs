//! A broker that goes away.

use std::sync::mpsc;

use crate::support::*;

/// One test, since each restart takes many seconds.
#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn an_outage_is_reported_and_nothing_is_lost_or_replayed() {
    let (_broker, topic, other) = (exclusive(), Topic::new("outage", 2), Topic::new("other", 1));
    let ((numbers, source), ordered) = (mpsc::channel(), Topic::new("ordered", 1));
    // Well within the outage, records expire, the queue fills, and a lost tuple would time out.
    let impatient =
        kafka().set("message.timeout.ms", "2000").set("queue.buffering.max.messages", "20");
    let writer = submit(topology! {
        spout source(message_timeout = Duration::from_secs(5)) = Reliable::channel(source).max_tries(1);
        bolt sink = KafkaSink::<u64>::json(&impatient, &topic.name);
        bolt patient = KafkaSink::<u64>::json(&kafka(), &ordered.name);
        source => sink by global;
        source => patient by global;
    });
    let written = || writer.metrics()["source"].total.clone();
    let outage = |sink: &str| writer.metrics()[sink].total.gauges["outage_seconds"];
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
    eventually(|| outage("sink") > 6.0 && outage("patient") > 6.0);
    eventually(|| reader.metrics()["source"].total.errors > 0);
    let acked_meanwhile = written().acked;
    control("kafka", "--start");
    assert_eq!(acked_meanwhile, 100);
    assert_mentions(closed.unwrap_err(), &["last commit", "nothing is lost"]);

    drop(numbers);
    let report = writer.wait().unwrap();
    assert_eq!((report.acked, report.failed), (1_000, 0));
    assert_eq!(drain(ordered.spout()).unwrap(), Vec::from_iter(0..1_000));
    eventually(|| (0..1_000).all(|number| kept.all().contains(&number)));
    let records = topic.records().len() as i64;
    eventually(|| topic.committed().iter().sum::<i64>() == records);
    reader.kill(FOREVER).unwrap();
}
