//! What the sink writes, and when it acks.

use std::sync::mpsc;

use futures_executor::block_on;
use rdkafka::admin::{AdminOptions, AlterConfig, ResourceSpecifier};

use crate::support::*;

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_record_comes_back_as_it_was_written_in_every_codec() {
    let _broker = shared();
    let headers = vec![Header::new("a", "1"), Header { name: "a".into(), value: None }];
    let full = NewRecord {
        timestamp: Some(1_700_000_000_000),
        key: Some(vec![0, 255]),
        value: Some(vec![7; 100_000]),
        headers,
    };
    let bare = NewRecord { timestamp: full.timestamp, ..NewRecord::default() };
    let empty = NewRecord { key: Some(vec![]), value: Some(vec![]), ..bare.clone() };
    let written = vec![full, bare, empty];
    for codec in ["uncompressed", "gzip", "snappy", "lz4", "zstd"] {
        let topic = Topic::with(codec, 1, &[("compression.type", codec), ("retention.ms", "-1")]);
        topic.write(written.clone());
        let read = topic.records().into_iter().map(|record| {
            let Record { timestamp, key, value, headers, .. } = record;
            NewRecord { timestamp, key, value, headers: headers.unwrap() }
        });
        assert_eq!(read.collect::<Vec<_>>(), written, "{codec}");
    }
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn tuples_of_one_key_keep_their_order_through_a_full_queue() {
    let (_broker, topic) = (shared(), Topic::new("keyed", 4));
    let narrow = kafka().set("queue.buffering.max.messages", "500");
    let topology = topology! {
        spout source = Reliable::iter(0..10_000_u64);
        bolt sink = KafkaSink::json(&narrow, &topic.name).key(|number: &u64| (number % 10).to_string());
        source => sink by global;
    };
    assert_eq!(submit(topology).wait().unwrap().failed, 0);
    let records = topic.records();
    for key in 0..10 {
        let of_key = records.iter().filter(|record| record.key == Some(key.to_string().into()));
        let number =
            |record: &Record| serde_json::from_slice(record.value.as_ref().unwrap()).unwrap();
        let numbers: Vec<u64> = of_key.map(number).collect();
        assert_eq!(numbers, Vec::from_iter((key..10_000).step_by(10)));
    }
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_record_that_is_refused_is_not_acked() {
    let (_broker, topic) = (shared(), Topic::with("small", 1, &[("max.message.bytes", "1000")]));
    let encode = |length: usize| match length {
        0 => Err("nothing to say"),
        _ => Ok(NewRecord { value: Some(vec![0; length]), ..NewRecord::default() }),
    };
    let letters = Log::<DeadLetter<usize>>::new();
    let topology = topology! {
        spout lengths(max_pending = 1) = Reliable::iter([0_usize, 2_000, 2_000_000, 10]).max_tries(3);
        bolt sink = KafkaSink::new(&kafka(), &topic.name, encode);
        bolt letters = letters.clone();
        lengths => sink by global;
        lengths.dead_letters => letters by global;
    };
    submit(topology).wait().unwrap();
    let mut letters = letters.all();
    letters.sort_by_key(|letter| letter.tuple);
    let fates: Vec<_> = letters.iter().map(|letter| (letter.tuple, letter.tries)).collect();
    assert_eq!(fates, [(0, 1), (2_000, 1), (2_000_000, 1)]);
    assert_mentions(&letters[1].cause, &["`sink`", &topic.name, "too large", "message.max.bytes"]);
    assert_eq!(topic.records().len(), 1);
}

/// Gives the letters of these tuples.
fn refused<T: Tuple>(tuples: Vec<T>, sink: KafkaSink<T>) -> Result<Vec<DeadLetter<T>>, String> {
    let letters = Log::new();
    let topology = topology! {
        spout source = Reliable::iter(tuples).max_tries(1);
        bolt sink = sink;
        bolt letters = letters.clone();
        source => sink by global;
        source.dead_letters => letters by global;
    };
    submit(topology).wait().map(|_| letters.all()).map_err(|error| error.to_string())
}

#[tuple]
#[derive(PartialEq)]
struct Reading {
    level: f64,
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_float_comes_back_unchanged_or_is_refused_by_name() {
    let (_broker, topic) = (shared(), Topic::new("floats", 1));
    let readings = [90.285_714_285_714_29, f64::NAN].map(|level| Reading { level });
    let letters = refused(readings.to_vec(), KafkaSink::json(&kafka(), &topic.name)).unwrap();
    assert_eq!(letters.len(), 1);
    assert_mentions(&letters[0].cause, &["`level`", "NaN"]);
    let spout = KafkaSpout::<Reading>::json(&kafka(), &topic.name, &topic.name);
    assert_eq!(drain(spout).unwrap(), readings[..1]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_compacted_topic_refuses_only_the_records_that_have_no_key() {
    let (_broker, topic) = (shared(), Topic::with("keys", 1, &[("cleanup.policy", "compact")]));
    let keyless = refused(vec![1_u64], KafkaSink::json(&kafka(), &topic.name));
    assert_mentions(keyless.unwrap_err(), &["is compacted", "add `.key(..)`"]);

    let encode = |number: u64| {
        let key = (number % 20 != 7).then(|| "key".into());
        Ok::<_, Fault>(NewRecord { key, ..valued(number.to_string()) })
    };
    let letters =
        refused((0..40).collect(), KafkaSink::new(&kafka(), &topic.name, encode)).unwrap();
    assert_eq!(sorted(letters.iter().map(|letter| letter.tuple).collect()), [7, 27]);
    let written = drain(topic.spout()).unwrap();
    assert_eq!(written.last(), Some(&39));
    assert!((0..40).all(|number| written.contains(&number) == (number % 20 != 7)));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_limit_that_is_lowered_in_mid_run_refuses_no_small_record() {
    let (_broker, topic) = (shared(), Topic::new("lowered", 1));
    let ((numbers, source), (origins, letters)) = (mpsc::channel(), mpsc::channel());
    let running = submit(topology! {
        spout source = Reliable::channel(source).max_tries(1);
        spout letters = Reliable::channel(letters).max_tries(1);
        bolt sink = KafkaSink::<u64>::json(&kafka(), &topic.name);
        bolt dead = KafkaSink::dead_letters(&kafka(), &topic.name);
        source => sink by global;
        letters => dead by global;
    });
    numbers.send(0).unwrap();
    eventually(|| running.metrics()["source"].total.acked == 1);
    let lower =
        AlterConfig::new(ResourceSpecifier::Topic(&topic.name)).set("max.message.bytes", "2000");
    block_on(admin().alter_configs([&lower], &AdminOptions::new())).unwrap().remove(0).unwrap();
    let tuple = Record { value: Some(vec![0; 5_000]), ..Record::default() };
    let letter = DeadLetter { tuple, tries: 1, component: None, cause: "none".into() };
    eventually(|| {
        origins.send(letter.clone()).unwrap();
        topic.records().iter().any(|record| record.value.is_none())
    });

    (1..5_000).for_each(|number| numbers.send(number).unwrap());
    drop((numbers, origins));
    assert_eq!(running.wait().unwrap().failed, 0);
    let written = topic.records().into_iter().filter_map(|record| record.json::<u64>().ok()?);
    assert_eq!(sorted(written.collect()), Vec::from_iter(1..5_000_u64));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn tuples_are_held_while_their_topic_is_gone() {
    let (_broker, topic) = (shared(), Topic::new("gone", 3));
    let (numbers, source) = mpsc::channel();
    let hasty = kafka().set("topic.metadata.propagation.max.ms", "500");
    let running = submit(topology! {
        spout source = Reliable::channel(source).max_tries(1);
        bolt sink = KafkaSink::json(&hasty, &topic.name).key(u64::to_string);
        source => sink by global;
    });
    (0..20).for_each(|number| numbers.send(number).unwrap());
    eventually(|| running.metrics()["source"].total.acked == 20);
    let name = topic.delete();
    let is_listed = || {
        admin()
            .inner()
            .fetch_metadata(None, FOREVER)
            .unwrap()
            .topics()
            .iter()
            .any(|it| it.name() == name)
    };
    eventually(|| !is_listed());
    (20..40).for_each(|number| numbers.send(number).unwrap());
    eventually(|| running.metrics()["sink"].total.errors > 0);

    let topic = Topic::named(name, 1, &[]);
    drop(numbers);
    assert_eq!(running.wait().unwrap().failed, 0);
    assert_eq!(sorted(drain(topic.spout()).unwrap()), Vec::from_iter(20..40));
}

#[derive(Clone)]
struct Total(u64);

#[bolt]
impl Total {
    fn execute(&mut self, number: u64) {
        self.0 += number;
    }

    fn finish(&mut self, out: &mut Out<u64>) {
        out.emit(self.0);
    }
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn an_untracked_tuple_is_written_before_the_run_ends() {
    let (_broker, topic) = (shared(), Topic::new("untracked", 1));
    let topology = topology! {
        spout source = Reliable::iter(1..=4_u64);
        bolt total = Total(0);
        bolt sink = KafkaSink::json(&kafka(), &topic.name);
        source => total by global;
        total => sink by global;
    };
    submit(topology).wait().unwrap();
    assert_eq!(drain(topic.spout()).unwrap(), [10]);
}
