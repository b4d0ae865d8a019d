//! Records that do not decode, or are given up on.

use std::sync::mpsc;

use crate::support::*;

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn records_whose_tries_are_used_up_are_committed_with_their_letters() {
    let (_broker, topic) = (shared(), Topic::new("exhausted", 1));
    topic.fill(0..4);
    let spout = ByHand::new(topic.spout().retries(RetryPolicy::default().max_tries(2)));
    (0..8).flat_map(|_| spout.take::<1>()).for_each(|tuple| tuple.fail_with(Fault::new("no room")));
    topic.await_commit(&[4]);
    let letters = spout.letters.all();
    assert_eq!(sorted(letters.iter().map(|each| each.tuple.offset as u64).collect()), [0, 1, 2, 3]);
    assert!(letters.iter().all(|letter| letter.tries == 2 && letter.cause.contains("no room")));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_record_that_does_not_decode_is_committed_only_with_its_letter() {
    let (_broker, topic) = (shared(), Topic::new("undecodable", 1));
    topic.write(vec![valued("0"), valued([0xff]), valued(""), valued("3")]);
    let ((hand, letters), kept) = (mpsc::channel(), Log::new());
    let _running = submit(topology! {
        spout source = topic.spout();
        bolt keep = kept.clone();
        bolt hand = Hand(hand);
        source => keep by global;
        source.dead_letters => hand by global;
    });
    let [garbage, empty] = [(); 2].map(|()| letters.recv_timeout(FOREVER).unwrap());
    let Record { topic: name, partition, offset, value, .. } = garbage.tuple.clone();
    assert_eq!((name, partition, offset, value), (topic.name.clone(), 0, 1, Some(vec![0xff])));
    assert_mentions(&empty.cause, &["offset 2", &topic.name, "partition 0", "it is empty"]);
    topic.await_commit(&[1]);

    garbage.ack();
    empty.ack();
    topic.await_commit(&[4]);
    assert_eq!(kept.all(), [0, 3]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn with_no_dead_letter_stream_such_a_record_ends_the_run_uncommitted() {
    let (_broker, topic) = (shared(), Topic::new("unwired", 1));
    topic.write(vec![valued("one"), valued("2")]);
    let error = drain(topic.spout()).unwrap_err();
    assert_mentions(&error, &["offset 0", "does not decode", "wire `source.dead_letters`"]);
    assert_eq!(topic.committed(), [0]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_decoder_may_skip_or_panic() {
    let (_broker, topic) = (shared(), Topic::new("decoder", 1));
    topic.fill(0..3);
    let decode = |record: &Record| {
        assert_ne!(record.offset, 1);
        Ok::<_, Fault>((record.offset == 0).then_some(7))
    };
    let spout = ByHand::new(KafkaSpout::new(&kafka(), &topic.name, &topic.name, decode).bounded());
    spout.take::<1>().into_iter().for_each(Tracked::ack);
    assert_eq!(spout.running.wait().unwrap().acked, 2);
    assert_mentions(&spout.letters.all()[0].cause, &["offset 1", "panicked"]);
    assert_eq!(topic.committed(), [3]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn letters_reach_a_topic_with_their_origin_however_large() {
    let (_broker, topic, dead) = (shared(), Topic::new("origin", 1), Topic::new("dead", 1));
    let (key, headers) = (Some(b"k".to_vec()), vec![Header::new("trace", "7")]);
    topic.write(vec![NewRecord { key, headers, ..valued("oops") }, valued(vec![b'x'; 999_900])]);
    let topology = topology! {
        spout source = topic.spout().with_headers().bounded();
        bolt dead = KafkaSink::dead_letters(&kafka(), &dead.name);
        source => _;
        source.dead_letters => dead by global;
    };
    submit(topology).wait().unwrap();

    let [small, large] = dead.records().try_into().unwrap();
    assert_eq!((small.key, small.value), (Some(b"k".to_vec()), Some(b"oops".to_vec())));
    let origin = [
        ("trace", "7"),
        ("storm.topic", &topic.name),
        ("storm.partition", "0"),
        ("storm.offset", "0"),
    ];
    assert_eq!(small.headers.unwrap()[..4], origin.map(|(name, value)| Header::new(name, value)));
    assert_eq!(large.value, None);
    let headers = large.headers.unwrap();
    assert!(headers.contains(&Header::new("storm.omitted.bytes", "999900")));
    assert!(headers.contains(&Header::new("storm.offset", "1")));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_letter_over_a_lowered_limit_goes_without_its_original() {
    let (_broker, topic) = (shared(), Topic::new("bulky", 1));
    topic.write(vec![valued("x"), valued(vec![b'x'; 5_000]), valued("y")]);
    let by_client = (kafka().set("message.max.bytes", "1000"), Topic::new("dead-a", 1));
    let by_topic = (kafka(), Topic::with("dead-b", 1, &[("max.message.bytes", "1000")]));
    for (kafka, dead) in [by_client, by_topic] {
        let topology = topology! {
            spout source = topic.spout().without_commits().bounded();
            bolt dead = KafkaSink::dead_letters(&kafka, &dead.name);
            source => _;
            source.dead_letters => dead by global;
        };
        submit(topology).wait().unwrap();
        let [x, large, y] = dead.records().try_into().unwrap();
        assert_eq!([x.value, large.value, y.value], [Some("x".into()), None, Some("y".into())]);
        assert!(large.headers.unwrap().contains(&Header::new("storm.omitted.bytes", "5000")));
    }
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_pattern_that_takes_in_its_own_letters_ends_the_run() {
    let (_broker, topic) = (shared(), Topic::new("circle", 1));
    let dead = Topic::named(format!("{}.dead", topic.name), 1, &[]);
    topic.write(vec![valued("oops")]);
    let topics = Topics::matching(&format!("{}.*", topic.name));
    let running = submit(topology! {
        spout source = KafkaSpout::<u64>::json(&kafka(), topics, &topic.name);
        bolt dead = KafkaSink::dead_letters(&kafka(), &dead.name);
        source => _;
        source.dead_letters => dead by global;
    });
    assert_mentions(running.wait().unwrap_err(), &[&dead.name, "its own dead letters"]);
    assert_eq!(dead.records().len(), 1);
}

#[tuple]
struct Payment {
    #[redact]
    card: u64,
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_redacted_value_is_in_no_cause_whatever_the_decoder() {
    let (_broker, topic) = (shared(), Topic::new("redacted", 1));
    topic.write(vec![valued(r#"{"card": "4111x2222"}"#)]);
    let (kafka, name) = (&kafka(), &topic.name);
    let plain = |record: &Record| serde_json::from_slice(record.value.as_ref().unwrap());
    for spout in
        [KafkaSpout::<Payment>::json(kafka, name, name), KafkaSpout::new(kafka, name, name, plain)]
    {
        let error = drain(spout).unwrap_err();
        assert_mentions(&error, &["offset 0", "invalid type", "u64"]);
        assert!(!error.contains("4111x"), "{error}");
    }
}
