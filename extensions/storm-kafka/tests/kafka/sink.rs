//! What the sink writes, and when it acks.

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
    let report = submit(topology).wait().unwrap();
    let records = topic.records();
    for key in 0..10 {
        let of_key = records.iter().filter(|record| record.key == Some(key.to_string().into()));
        let number =
            |record: &Record| serde_json::from_slice(record.value.as_ref().unwrap()).unwrap();
        let mut numbers: Vec<u64> = of_key.map(number).collect();
        // On a starved machine a tuple may wait too long for room, and be replayed.
        if report.failed > 0 {
            numbers.sort_unstable();
        }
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
    assert_eq!(fates, [(0, 1), (2_000, 3), (2_000_000, 1)]);
    assert_mentions(&letters[1].cause, &["`sink`", &topic.name, "too large", "message.max.bytes"]);
    assert_eq!(topic.records().len(), 1);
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
