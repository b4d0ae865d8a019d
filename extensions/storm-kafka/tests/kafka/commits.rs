//! The commit rule, on a real log.

use rdkafka::producer::{BaseProducer, Producer};

use crate::support::*;

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn the_commit_stops_at_the_lowest_unsettled_offset() {
    let (_broker, topic) = (shared(), Topic::new("lowest", 1));
    topic.fill(0..3);
    let spout = ByHand::new(topic.spout());
    let [first, second, third] = spout.take();
    third.ack();
    first.ack();
    topic.await_commit(&[1]);
    eventually(|| gauge(&spout.running, "kafka_lag") == Some(2.0));

    second.fail();
    let [replay] = spout.take();
    assert_eq!((*replay, topic.committed()), (1, vec![1]));
    replay.ack();
    topic.await_commit(&[3]);
    eventually(|| gauge(&spout.running, "kafka_lag_0") == Some(0.0));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_drain_commits_and_the_next_run_starts_there() {
    let (_broker, topic) = (shared(), Topic::new("drain", 1));
    topic.fill(0..2);
    let spout = ByHand::new(topic.spout().commit_every(Duration::MAX));
    let [first, second] = spout.take();
    spout.running.begin_kill(FOREVER);
    first.ack();
    second.fail();
    spout.take::<1>().into_iter().for_each(Tracked::ack);
    assert!(spout.running.wait().unwrap().drained);
    assert_eq!(topic.committed(), [2]);

    topic.fill(2..4);
    assert_eq!(drain(topic.spout()).unwrap(), [2, 3]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn what_a_kill_cuts_off_is_read_again() {
    let (_broker, topic) = (shared(), Topic::new("cut", 1));
    topic.fill(0..3);
    let spout = ByHand::new(topic.spout());
    let [first, _held, third] = spout.take();
    first.ack();
    third.ack();
    topic.await_commit(&[1]);
    // On a starved machine the second that `close` gets may not be enough, which is no matter here.
    let _ = spout.running.kill(Duration::ZERO);
    assert_eq!(ByHand::new(topic.spout()).take().map(|tuple| *tuple), [1, 2]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn transactions_leave_gaps_that_hold_nothing_back() {
    let (_broker, topic) = (shared(), Topic::new("transactions", 1));
    let producer: BaseProducer = client().set("transactional.id", &topic.name).create().unwrap();
    producer.init_transactions(FOREVER).unwrap();
    // Each number is its offset, and each transaction's marker takes one more.
    for (numbers, is_kept) in
        [(0..1, false), (2..4, true), (5..6, false), (7..9, true), (10..11, false)]
    {
        producer.begin_transaction().unwrap();
        numbers.for_each(|number| topic.send(&producer, "key", number));
        producer.flush(FOREVER).unwrap();
        let end = if is_kept { Producer::commit_transaction } else { Producer::abort_transaction };
        end(&producer, FOREVER).unwrap();
    }

    let spout = ByHand::new(topic.spout());
    let tuples = spout.take();
    assert_eq!(tuples.each_ref().map(|tuple| **tuple), [2, 3, 7, 8]);
    let [two, three, seven, eight] = tuples;
    eight.ack();
    topic.await_commit(&[2]);
    two.ack();
    three.ack();
    topic.await_commit(&[7]);
    seven.ack();
    topic.await_commit(&[12]);
    eventually(|| gauge(&spout.running, "kafka_lag") == Some(0.0));

    // A bounded run ends although its last offsets hold no record, and a transaction is open.
    producer.begin_transaction().unwrap();
    topic.send(&producer, "key", 12);
    producer.flush(FOREVER).unwrap();
    let offsets: Vec<_> = topic.records().iter().map(|record| record.offset).collect();
    assert_eq!(offsets, [2, 3, 7, 8]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn compaction_leaves_gaps_that_hold_nothing_back() {
    let _broker = shared();
    let eager =
        [("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0")];
    let topic = Topic::with("compacted", 1, &eager);
    let producer: BaseProducer = client().create().unwrap();
    for (number, key) in (0..).zip(["a", "b", "c", "d", "d", "d", "e"]) {
        topic.send(&producer, key, number);
        producer.flush(FOREVER).unwrap();
        // Each record's timestamp must be late enough to start a new segment.
        std::thread::sleep(Duration::from_millis(5));
    }
    let mut probes = (0..).map(|probe| format!("{}-{probe}", topic.name));
    let mut read =
        || drain(KafkaSpout::<u64>::json(&kafka(), &topic.name, &probes.next().unwrap()));
    eventually(|| read().unwrap() == [0, 1, 2, 5, 6]);

    let spout = ByHand::new(topic.spout());
    let [zero, one, two, five, six] = spout.take();
    [zero, one, two, six].into_iter().for_each(Tracked::ack);
    topic.await_commit(&[5]);
    five.ack();
    topic.await_commit(&[7]);
}
