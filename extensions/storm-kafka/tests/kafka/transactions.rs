//! The sink in a stateful topology. `examples/fraud` takes it through crashes and outages.

use futures_executor::block_on;
use rdkafka::admin::{AdminOptions, ResourceSpecifier};
use rdkafka::producer::Producer;

use crate::support::*;

const COMPACT: &[(&str, &str)] = &[("cleanup.policy", "compact")];

fn copy(from: KafkaSpout<u64>, to: KafkaSink<u64>, tasks: usize) -> Topology {
    topology! {
        spout source = from;
        bolt sink(executors = tasks) = to;
        source => sink by shuffle;
    }
}

/// All the committed records.
fn written(topic: &Topic) -> Vec<u64> {
    drain(topic.spout().without_commits()).unwrap()
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn output_waits_for_its_checkpoint_unless_it_is_at_least_once() {
    let (_broker, input, store) = (shared(), Topic::new("input", 1), MemoryStore::new());
    let (exact, early) = (Topic::new("exact", 1), Topic::new("early", 1));
    let topology = || {
        topology! {
            spout source = input.spout();
            bolt exact = KafkaSink::<u64>::json(&kafka(), &exact.name);
            bolt early = KafkaSink::<u64>::json(&kafka(), &early.name).at_least_once();
            source => exact by global;
            source => early by global;
        }
    };
    input.fill(0..5);
    let running = resume(&store, topology());
    eventually(|| written(&exact).len() == 5);
    store.fail_after(0, Fault::transient("it is away"));
    input.fill(5..10);
    eventually(|| written(&early).len() == 10);
    assert_eq!(written(&exact), Vec::from_iter(0..5));
    store.fail_after(0, Fault::new("it is full"));
    running.wait().unwrap_err();

    store.heal();
    let running = resume(&store, topology());
    eventually(|| written(&early).len() == 15);
    running.kill(FOREVER).unwrap();
    assert_eq!(written(&exact), Vec::from_iter(0..10));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_record_that_the_broker_refuses_is_one_dead_letter() {
    let (_broker, input, store) = (shared(), Topic::new("mixed", 1), MemoryStore::new());
    let output = Topic::with("strict", 1, &[COMPACT[0], ("max.message.bytes", "20000")]);
    let encode = |number: u64| {
        let padding = " ".repeat(match number {
            100 => 30_000,
            1_999 => 2_000_000,
            _ => 0,
        });
        let key =
            (![0, 700, 701, 1_200, 1_210].contains(&number)).then(|| number.to_string().into());
        // The broker takes no record from a year ahead.
        let timestamp = (number == 1_500).then(|| rdkafka::util::current_time_millis() + (1 << 35));
        Ok::<_, Fault>(NewRecord { key, timestamp, ..valued(format!("{number}{padding}")) })
    };
    input.fill(0..2_000);
    let letters = Log::<DeadLetter<u64>>::new();
    for _start in 0..2 {
        let topology = topology! {
            spout source = input.spout().bounded();
            bolt sink = KafkaSink::new(&kafka(), &output.name, encode);
            bolt letters = letters.clone();
            source => sink by global;
            sink.dead_letters => letters by global;
        };
        resume(&store, topology).wait().unwrap();
    }
    let (mut letters, refused) = (letters.all(), [0, 100, 700, 701, 1_200, 1_210, 1_500, 1_999]);
    letters.sort_by_key(|letter| letter.tuple);
    assert_eq!(Vec::from_iter(letters.iter().map(|letter| letter.tuple)), refused);
    assert_mentions(&letters[0].cause, &[&output.name, "key"]);
    assert_mentions(&letters[1].cause, &[&output.name, "too large"]);
    assert_eq!(written(&output), Vec::from_iter((0..2_000).filter(|it| !refused.contains(it))));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_marker_is_found_far_back_and_behind_an_open_transaction() {
    let (_broker, input, store) = (shared(), Topic::new("before", 1), MemoryStore::new());
    let (output, markers) = (Topic::new("after", 1), Topic::with("markers", 1, COMPACT));
    let hasty = kafka().timeout(Duration::from_secs(8));
    let sink = KafkaSink::json(&hasty, &output.name).markers_in(&markers.name);
    input.fill(0..5);
    let running = resume(&store, copy(input.spout(), sink.clone(), 1));
    eventually(|| written(&output).len() == 5);
    let other = in_transaction();
    markers.send(&other, "another sink's", 0);
    other.flush(FOREVER).unwrap();
    input.fill(5..10);
    eventually(|| written(&output).len() == 10);
    running.kill(FOREVER).unwrap();

    input.fill(10..15);
    let running = resume(&store, copy(input.spout().bounded(), sink.clone(), 1));
    eventually(|| running.metrics()["sink"].total.errors > 0);
    other.abort_transaction(FOREVER).unwrap();
    running.wait().unwrap();

    markers.fill(0..11_000);
    input.fill(15..20);
    resume(&store, copy(input.spout().bounded(), sink, 2)).wait().unwrap();
    assert_eq!(sorted(written(&output)), Vec::from_iter(0..20));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn markers_go_in_a_topic_that_keeps_them_and_a_run_without_a_store_leaves_none() {
    let (_broker, input, output) = (shared(), Topic::new("few", 1), Topic::new("copied", 1));
    input.fill(0..5);
    let run = |markers: &str| {
        let creating = kafka().set("allow.auto.create.topics", "true");
        let sink = KafkaSink::json(&creating, &output.name).markers_in(markers);
        let topology = copy(input.spout().without_commits().bounded(), sink, 1);
        test_support::submit(Config::default().checkpoints(Checkpoints::memory()), topology).wait()
    };
    let expiring = Topic::new("expiring", 1).name;
    let words = [&expiring, "expire", "`cleanup.policy=compact`", "`at_least_once`"];
    assert_mentions(run(&expiring).unwrap_err(), &words);

    let made = Topic { name: unique("made"), partitions: 1 };
    run(&made.name).unwrap();
    assert_eq!(written(&output), Vec::from_iter(0..5));
    let topic = ResourceSpecifier::Topic(&made.name);
    let settings = block_on(admin().describe_configs([&topic], &AdminOptions::new())).unwrap();
    let policy = settings[0].as_ref().unwrap().get("cleanup.policy").unwrap();
    assert_eq!(policy.value.as_deref(), Some("compact"));
    let markers = made.records();
    let (first, last) = (markers.first().unwrap(), markers.last().unwrap());
    assert!(first.key.as_ref().unwrap().ends_with(b"-sink-0") && first.value.is_some());
    assert_eq!((&last.key, &last.value), (&first.key, &None));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_stored_marker_is_understood_and_one_that_is_lost_or_newer_ends_the_run() {
    // It says that a store's first run has published five records.
    const SAMPLE: &[u8] = include_bytes!("../samples/marker-v1.bin");
    let (_broker, input, store) = (shared(), Topic::new("source", 1), MemoryStore::new());
    let (output, markers) = (Topic::new("target", 1), Topic::with("stored", 1, COMPACT));
    let sink = KafkaSink::json(&kafka(), &output.name).markers_in(&markers.name);
    let run = || resume(&store, copy(input.spout().bounded(), sink.clone(), 1)).wait();
    input.fill(0..5);
    run().unwrap();
    let key = markers.records().pop().unwrap().key;
    let mark =
        |value| markers.write(vec![NewRecord { key: key.clone(), value, ..NewRecord::default() }]);

    input.fill(5..10);
    mark(None);
    assert_mentions(run().unwrap_err(), &["`sink`", "has lost its markers"]);
    mark(Some([&[2], &SAMPLE[1..]].concat()));
    assert_mentions(run().unwrap_err(), &["`sink`", "newer than version 1"]);
    mark(Some(SAMPLE.to_vec()));
    run().unwrap();
    assert_eq!(written(&output), Vec::from_iter(0..10));
}
