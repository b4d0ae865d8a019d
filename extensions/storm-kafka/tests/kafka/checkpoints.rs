//! The spout in a stateful topology.

use rdkafka::producer::Producer;
use storm_local::LocalCluster;

use crate::support::*;

fn follow(store: &MemoryStore, spout: KafkaSpout<u64>, tasks: usize) -> (Running, Log<u64>) {
    let kept = Log::new();
    let topology = topology! {
        spout source(executors = tasks) = spout;
        bolt keep = kept.clone();
        source => keep by global;
    };
    (resume(store, topology), kept)
}

/// What a bounded run reads, in ascending order, or its error.
fn rest(store: &MemoryStore, spout: KafkaSpout<u64>, tasks: usize) -> Result<Vec<u64>, String> {
    let (running, kept) = follow(store, spout.bounded(), tasks);
    running.wait().map(|_| kept.sorted()).map_err(|error| error.to_string())
}

fn numbers(range: std::ops::Range<u64>) -> Result<Vec<u64>, String> {
    Ok(range.collect())
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn any_number_of_tasks_go_on_from_the_checkpoint_and_only_the_first_start_from_the_group() {
    let (_broker, topic, store) = (shared(), Topic::new("resumed", 3), MemoryStore::new());
    topic.fill(0..30);
    (0..3).for_each(|partition| topic.commit(partition, 2, ""));
    assert_eq!(rest(&store, topic.spout(), 2), numbers(6..30));
    assert_eq!(topic.committed(), [10; 3]);
    let earlier = store.files();

    let topic = topic.grow_to(5);
    topic.fill(30..50);
    topic.commit(0, 0, "");
    topic.commit(4, 3, "");
    assert_eq!(rest(&store, topic.spout().start_at_latest(), 7), numbers(30..50));
    assert_eq!(topic.committed(), [14, 14, 14, 4, 4]);

    store.edit(|files| *files = earlier);
    assert_eq!(rest(&store, topic.spout(), 1), numbers(30..50));
    assert_eq!(rest(&store, topic.spout(), 3), numbers(0..0));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn new_state_can_be_of_the_whole_topic_whatever_the_group_has() {
    let (_broker, topic, store) = (shared(), Topic::new("anew", 1), MemoryStore::new());
    let spout = || topic.spout().ignore_group_offsets();
    topic.fill(0..5);
    topic.commit(0, 3, "");
    assert_eq!(rest(&store, spout(), 1), numbers(0..5));
    assert_eq!(topic.committed(), [5]);
    topic.fill(5..7);
    assert_eq!(rest(&store, spout(), 2), numbers(5..7));
    assert_mentions(drain(spout()).unwrap_err(), &["`ignore_group_offsets` is for checkpoints"]);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn the_group_gets_only_what_a_checkpoint_has_and_may_refuse_it() {
    let (_broker, topic, store) = (shared(), Topic::new("shown", 1), MemoryStore::new());
    topic.fill(0..5);
    let (running, kept) = follow(&store, topic.spout().start_at_latest(), 1);
    topic.await_commit(&[5]);
    store.fail_after(0, Fault::transient("it is away"));
    topic.fill(5..10);
    kept.wait_for(5);
    eventually(|| gauge(&running, "kafka_lag") == Some(5.0));
    assert_eq!(topic.committed(), [5]);
    store.heal();
    topic.await_commit(&[10]);

    // A group that has a member takes no commits from outside.
    let member = ByHand::new(topic.spout());
    eventually(|| gauge(&member.running, "kafka_partitions") == Some(1.0));
    topic.fill(10..12);
    let held = member.take::<2>();
    eventually(|| running.metrics()["source"].total.errors > 0);
    running.kill(FOREVER).unwrap();
    assert_eq!(kept.all(), Vec::from_iter(5..12));
    held.into_iter().for_each(Tracked::ack);
    member.running.kill(FOREVER).unwrap();
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn partitions_and_topics_that_appear_are_read_whole_and_once() {
    let (_broker, stem, store) = (shared(), unique("site"), MemoryStore::new());
    let named = |end: &str| Topic::named(format!("{stem}.{end}"), 1, &[]);
    let pattern = Topics::matching(&format!(r"{stem}\..*"));
    let spout = KafkaSpout::json(&watchful(), pattern, &stem).start_at_latest();
    let first = named("first");
    first.fill(900..905);
    let (running, kept) = follow(&store, spout.clone(), 2);
    eventually(|| counter(&running, "kafka_commits") > 0);
    let (first, second) = (first.grow_to(2), named("second"));
    first.fill(0..10);
    second.fill(10..20);
    kept.wait_for(20);
    eventually(|| gauge(&running, "kafka_partitions") == Some(3.0));
    second.delete();
    eventually(|| gauge(&running, "kafka_partitions") == Some(2.0));
    running.kill(FOREVER).unwrap();
    assert_eq!(kept.sorted(), Vec::from_iter(0..20));

    named("second").fill(20..25);
    named("third").fill(25..30);
    assert_eq!(rest(&store, spout, 3), numbers(20..30));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn records_that_are_lost_after_a_checkpoint_end_the_run_until_that_is_accepted() {
    let (_broker, topic, store) = (shared(), Topic::new("expired", 1), MemoryStore::new());
    topic.fill(0..5);
    assert_eq!(rest(&store, topic.spout(), 1), numbers(0..5));
    topic.fill(5..10);
    topic.remove_before(0, 7);
    let error = rest(&store, topic.spout(), 1).unwrap_err();
    assert_mentions(error, &["offset 5 of", "partition 0", "7..10", "`skip_lost_records`"]);
    assert_eq!(rest(&store, topic.spout().skip_lost_records(), 1), numbers(7..10));

    let topic = Topic::named(topic.delete(), 1, &[]);
    topic.fill(100..120);
    let error = rest(&store, topic.spout(), 1).unwrap_err();
    assert_mentions(error, &[&topic.name, "made again", "`skip_lost_records`"]);
    assert_eq!(rest(&store, topic.spout().skip_lost_records(), 1), numbers(100..120));
    assert_eq!(rest(&store, topic.spout(), 1), numbers(0..0));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn other_spouts_wait_for_the_committed_records_that_there_were_at_the_start() {
    let (_broker, rules, events) = (shared(), Topic::new("rules", 3), Topic::new("events", 1));
    rules.fill(0..20_000);
    // The partitions then end in offsets that give no record.
    let aborted = in_transaction();
    (0..2).for_each(|number| rules.send(&aborted, "aborted", number));
    aborted.flush(FOREVER).unwrap();
    aborted.abort_transaction(FOREVER).unwrap();
    events.fill(20_000..20_010);

    let (store, kept) = (MemoryStore::new(), Log::new());
    let run = |rereads: bool, count: usize| {
        let topology = topology! {
            spout rules(executors = 4, read_first = true, at_least_once = rereads) = rules.spout().without_commits();
            spout events = events.spout();
            bolt keep = kept.clone();
            rules => keep by global;
            events => keep by global;
        };
        let running = resume(&store, topology);
        kept.wait_for(count);
        running.kill(FOREVER).unwrap();
        let mut kept: Vec<u64> = kept.take();
        let events = kept.split_off(count - 10);
        (sorted(kept), events)
    };
    assert_eq!(run(false, 20_010), ((0..20_000).collect(), (20_000..20_010).collect()));
    rules.fill(30_000..30_003);
    events.fill(40_000..40_010);
    assert_eq!(run(false, 13), ((30_000..30_003).collect(), (40_000..40_010).collect()));
    events.fill(50_000..50_010);
    let whole = (0..20_000).chain(30_000..30_003).collect();
    assert_eq!(run(true, 20_013), (whole, (50_000..50_010).collect()));
    assert_eq!(rules.committed(), [-1; 3]);
}

#[test]
fn setups_that_would_give_wrong_state_are_refused() {
    let [nowhere] = test_support::free_addresses();
    let (kafka, store) = (Kafka::new(nowhere), MemoryStore::new());
    let spout = |kafka: &Kafka| KafkaSpout::<u64>::json(kafka, "numbers", "sums");
    let dirty = spout(&kafka.clone().set("isolation.level", "read_uncommitted"));
    assert_mentions(rest(&store, dirty, 1).unwrap_err(), &["`isolation.level`", "aborted"]);
    assert_mentions(drain(spout(&kafka).skip_lost_records()).unwrap_err(), &["is for checkpoints"]);

    let topology = topology! {
        spout rules = spout(&kafka).without_commits();
        bolt forgetful = Log::<u64>::new();
        rules => forgetful by all;
    };
    let words = ["`forgetful`", "`SharedTable`", "`at_least_once`"];
    assert_mentions(resume(&store, topology).wait().unwrap_err(), &words);

    let topology = topology! {
        spout source = spout(&kafka);
        source => _;
    };
    let config = Config::default().checkpoints(Checkpoints::memory());
    let refused = LocalCluster::new().submit("test", config, topology).err().unwrap();
    assert_mentions(refused, &["`source`", "store"]);
}
