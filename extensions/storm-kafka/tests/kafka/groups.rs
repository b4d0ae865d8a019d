//! Rebalances, and staying in the group under backpressure.

use std::sync::{Arc, RwLock};

use rdkafka::consumer::Consumer;

use crate::support::*;

/// Hears of a rebalance without the usual wait of 3 s.
fn alert() -> Kafka {
    kafka().set("heartbeat.interval.ms", "200")
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn an_ack_from_an_earlier_assignment_moves_no_commit() {
    let (_broker, topic) = (shared(), Topic::new("stale", 1));
    topic.fill(0..3);
    let spout = ByHand::new(topic.spout_of(&alert()));
    let [old_0, old_1, old_2] = spout.take();

    // Another member joins and leaves, so the partition is revoked and assigned afresh.
    let visitor = topic.observer();
    visitor.subscribe(&[&Topic::new("elsewhere", 1).name]).unwrap();
    eventually(|| {
        visitor.poll(Duration::ZERO).is_none() && visitor.assignment().unwrap().count() == 1
    });
    let [new_0, new_1, new_2] = spout.take();
    assert_eq!([*new_0, *new_1, *new_2], [0, 1, 2]);

    new_0.ack();
    old_1.ack();
    new_2.ack();
    eventually(|| spout.running.metrics()["source"].total.acked == 3);
    topic.await_commit(&[1]);
    new_1.ack();
    topic.await_commit(&[3]);

    old_0.ack();
    old_2.fail();
    let report = spout.running.kill(FOREVER).unwrap();
    assert_eq!((report.emitted, topic.committed()), (6, vec![3]));
}

fn members_come_and_go(name: &str, kafka: &Kafka) {
    let (_broker, topic) = (shared(), Topic::new(name, 4));
    let spout = topic.spout_of(kafka);
    let (first, first_kept) = collect(spout.clone(), 1);
    let has = |running: &Running, count| gauge(running, "kafka_partitions") == Some(count);
    let (mut written, mut committed) = (0, topic.committed());
    let mut feed_until = |is_so: &dyn Fn() -> bool| {
        eventually(|| {
            let was_so = is_so();
            topic.fill(written..written + 400);
            written += 400;
            let before = std::mem::replace(&mut committed, topic.committed());
            assert!(before.iter().zip(&committed).all(|(before, now)| before <= now));
            was_so
        });
    };
    feed_until(&|| has(&first, 4.0));
    let (second, second_kept) = collect(spout, 1);
    feed_until(&|| has(&first, 2.0) && has(&second, 2.0));
    first.kill(FOREVER).unwrap();
    feed_until(&|| has(&second, 4.0));
    topic.await_commit(&[written as i64 / 4; 4]);
    second.kill(FOREVER).unwrap();

    let mut all = sorted([first_kept.all(), second_kept.all()].concat());
    all.dedup();
    assert_eq!(all, Vec::from_iter(0..written));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn eager_rebalances_lose_nothing() {
    members_come_and_go("eager", &alert());
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn cooperative_rebalances_lose_nothing() {
    let kafka = alert().set("partition.assignment.strategy", "cooperative-sticky");
    members_come_and_go("cooperative", &kafka);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn rebalances_by_the_broker_lose_nothing() {
    members_come_and_go("by-broker", &kafka().set("group.protocol", "consumer"));
}

/// Blocks while the test holds its lock.
#[derive(Clone)]
struct Gate(Arc<RwLock<()>>);

#[bolt]
impl Gate {
    fn execute(&mut self, number: u64, out: &mut Out<u64>) {
        drop(self.0.read());
        out.emit(number);
    }
}

/// A spout that has paused, since the gate is shut.
fn blocked(topic: &Topic, kafka: &Kafka, gate: &Arc<RwLock<()>>) -> (Running, Log<u64>) {
    let kept = Log::new();
    let running = submit(topology! {
        spout source(message_timeout = 10 * FOREVER) = topic.spout_of(kafka);
        bolt gate = Gate(gate.clone());
        bolt keep = kept.clone();
        source => gate by global;
        gate => keep by global;
    });
    eventually(|| counter(&running, "kafka_pauses") > 0);
    (running, kept)
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn under_backpressure_it_pauses_and_keeps_its_partitions() {
    const LONGEST_POLL: Duration = Duration::from_secs(10);
    let (_broker, topic, gate) = (shared(), Topic::new("blocked", 2), Arc::<RwLock<()>>::default());
    topic.fill(0..60_000);
    let limit = LONGEST_POLL.as_millis().to_string();
    let kafka = alert().set("session.timeout.ms", &limit).set("max.poll.interval.ms", &limit);
    let shut = gate.write();
    let (running, kept) = blocked(&topic, &kafka, &gate);

    topic.fill(60_000..61_000);
    eventually(|| gauge(&running, "kafka_lag") == Some(61_000.0));
    // The brokers' clock cannot be paused. An expelled member would read its records twice.
    std::thread::sleep(LONGEST_POLL + Duration::from_secs(2));
    drop(shut);
    topic.await_commit(&[30_500; 2]);
    assert_eq!(sorted(kept.all()), Vec::from_iter(0..61_000));
    assert_eq!(running.kill(FOREVER).unwrap().errors, 0);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_paused_member_hands_partitions_over_and_resumes_the_rest() {
    let (_broker, topic, gate) = (shared(), Topic::new("paused", 2), Arc::<RwLock<()>>::default());
    topic.fill(0..60_000);
    let shut = gate.write();
    let (_first, first_kept) = blocked(&topic, &alert(), &gate);
    let (_second, second_kept) = collect(topic.spout_of(&alert()), 1);
    eventually(|| topic.committed().contains(&30_000));
    drop(shut);
    topic.await_commit(&[30_000; 2]);
    let mut all = sorted([first_kept.all(), second_kept.all()].concat());
    all.dedup();
    assert_eq!(all, Vec::from_iter(0..60_000));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn two_spouts_with_one_static_id_do_not_fence_each_other() {
    let (_broker, one, other) = (shared(), Topic::new("static-a", 1), Topic::new("static-b", 1));
    let (kafka, kept) = (alert().set("group.instance.id", "host"), Log::new());
    let running = submit(topology! {
        spout first = KafkaSpout::<u64>::json(&kafka, &one.name, &one.name);
        spout second = KafkaSpout::<u64>::json(&kafka, &other.name, &one.name);
        bolt keep = kept.clone();
        first => keep by global;
        second => keep by global;
    });
    for round in 0..2 {
        one.fill(2 * round..2 * round + 1);
        other.fill(2 * round + 1..2 * round + 2);
        eventually(|| (0..2 * round + 2).all(|number| kept.all().contains(&number)));
    }
    one.await_commit(&[2]);
    running.kill(FOREVER).unwrap();
}
