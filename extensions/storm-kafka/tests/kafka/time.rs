//! Watermarks by partition.

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::*;

const NEVER: Duration = Duration::MAX;
const SOON: Duration = Duration::from_millis(300);

#[tuple]
struct Event {
    #[time]
    #[serde(skip)]
    at: Timestamp,
}

/// Logs how far each event is ahead of the watermark, which is zero for a late one.
#[derive(Clone)]
struct Lead(Log<Duration>);

#[bolt]
impl Lead {
    fn execute(&mut self, event: Event, ctx: &Context) {
        self.0.push(event.at.since(ctx.watermark().max(Timestamp::from_millis(0))));
    }
}

fn send(
    producer: &BaseProducer,
    topic: &Topic,
    partition: i32,
    times: impl IntoIterator<Item = i64>,
) {
    for time in times {
        let record = BaseRecord::<(), _>::to(&topic.name).partition(partition).timestamp(time);
        producer.send(record.payload("{}")).unwrap();
        producer.poll(Duration::ZERO);
    }
    producer.flush(FOREVER).unwrap();
}

fn write(topic: &Topic, partition: i32, times: impl IntoIterator<Item = i64>) {
    send(&client().set("enable.idempotence", "true").create().unwrap(), topic, partition, times);
}

/// Its records are from 1970, so they must not expire.
fn lasting(name: &str, partitions: i32) -> Topic {
    Topic::with(name, partitions, &[("retention.ms", "-1")])
}

fn events(kafka: &Kafka, topics: impl Into<Topics>) -> KafkaSpout<Event> {
    let spout = KafkaSpout::<Event>::json(kafka, topics, &unique("timed"));
    spout.timestamp_into(|event| &mut event.at).commit_every(Duration::from_millis(50))
}

struct Job {
    running: Running,
    leads: Log<Duration>,
}

impl Job {
    fn start(store: &MemoryStore, spout: KafkaSpout<Event>, tasks: usize, idle: Duration) -> Self {
        let leads = Log::new();
        let topology = topology! {
            spout source(executors = tasks, disorder = Duration::ZERO, idle_after = idle) = spout;
            bolt lead = Lead(leads.clone());
            source => lead by global;
        };
        Self { running: resume(store, topology), leads }
    }

    fn watermark(&self) -> Option<i64> {
        Some(self.running.metrics()["lead"].tasks[0].event_time.as_ref()?.watermark.millis())
    }

    #[track_caller]
    fn await_watermark(&self, time: i64) {
        let reached = test_support::poll_until(|| self.watermark(), |it| *it >= Some(time));
        assert_eq!(reached, Some(time));
    }

    #[track_caller]
    fn await_holder(&self, topic: &Topic, partition: i32) {
        let name = format!("{}-{partition}", topic.name);
        eventually(|| {
            let metrics = self.running.metrics();
            let behind = metrics.furthest_behind().and_then(|(_, task)| task.event_time.as_ref());
            behind.is_some_and(|time| time.partition.as_deref() == Some(&name))
        });
    }
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn case_41_the_least_partition_holds_time_back_through_restarts_with_any_number_of_tasks() {
    let (_broker, topic, store) = (shared(), lasting("least", 3), MemoryStore::new());
    write(&topic, 0, [1, 100]);
    write(&topic, 1, [2, 3]);
    let job = Job::start(&store, events(&kafka(), &topic.name), 1, NEVER);
    job.leads.wait_for(4);
    job.await_holder(&topic, 2);
    assert_eq!(job.watermark(), Some(i64::MIN));
    write(&topic, 2, [50]);
    job.await_watermark(2);
    job.await_holder(&topic, 1);
    job.running.kill(FOREVER).unwrap();

    let job = Job::start(&store, events(&kafka(), &topic.name), 5, NEVER);
    write(&topic, 1, [70]);
    job.await_watermark(49);
    job.await_holder(&topic, 2);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn partitions_that_are_empty_or_end_in_transaction_markers_become_idle() {
    let (_broker, topic) = (shared(), lasting("idle", 3));
    let producer = in_transaction();
    send(&producer, &topic, 1, [5]);
    producer.commit_transaction(FOREVER).unwrap();
    producer.begin_transaction().unwrap();
    send(&producer, &topic, 1, [900]);
    producer.abort_transaction(FOREVER).unwrap();
    write(&topic, 0, [100]);
    let job = Job::start(&MemoryStore::new(), events(&kafka(), &topic.name), 1, SOON);
    job.await_watermark(99);
    assert_eq!(job.leads.all().len(), 2);
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn records_that_have_yet_to_be_fetched_are_not_idleness() {
    let (_broker, topic) = (shared(), lasting("unfetched", 2));
    write(&topic, 0, [100]);
    write(&topic, 1, [1]);
    // Each fetch brings one partition's batch, after a wait that is far longer than `idle_after`.
    let slow = kafka().set("fetch.min.bytes", "1000000").set("fetch.wait.max.ms", "1500");
    let slow = slow.set("fetch.max.bytes", "1000").set("message.max.bytes", "1000");
    let job = Job::start(&MemoryStore::new(), events(&slow, &topic.name), 1, SOON);
    job.await_watermark(99);
    job.leads.wait_for(2);
    assert!(!job.leads.all().contains(&Duration::ZERO));
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_pattern_s_new_partitions_hold_time_back_and_its_deleted_ones_do_not() {
    let (_broker, prefix) = (shared(), unique("timed-pattern"));
    let [old, kept] = ["old", "kept"].map(|name| lasting(&format!("{prefix}.{name}"), 1));
    write(&old, 0, [10]);
    write(&kept, 0, [20]);
    let spout = events(&watchful(), Topics::matching(&format!("{prefix}.*")));
    let job = Job::start(&MemoryStore::new(), spout, 1, NEVER);
    job.await_watermark(9);
    old.delete();
    job.await_watermark(19);
    let kept = kept.grow_to(2);
    job.await_holder(&kept, 1);
    write(&kept, 0, [40]);
    write(&kept, 1, [30]);
    job.await_watermark(29);
}

/// Runs a bounded backfill, and returns how many of its events were over ten minutes ahead.
fn far_ahead(topics: Vec<String>, count: usize) -> usize {
    let (leads, kafka) = (Log::new(), kafka().set("max.partition.fetch.bytes", "20000"));
    let spout = events(&kafka, topics).bounded();
    let topology = topology! {
        spout source(disorder = Duration::ZERO, max_drift = Duration::from_secs(60)) = spout;
        bolt lead = Lead(leads.clone());
        source => lead by global;
    };
    resume(&MemoryStore::new(), topology).wait().unwrap();
    let leads = leads.all();
    assert_eq!((leads.len(), leads.contains(&Duration::ZERO)), (count, false));
    leads.iter().filter(|&&lead| lead > Duration::from_secs(600)).count()
}

#[test]
#[ignore = "needs Kafka: run .ci/kafka"]
fn a_backfill_pauses_what_runs_ahead_and_is_not_held_by_what_has_ended() {
    const COUNT: i64 = 90_000;
    let (_broker, one, other) = (shared(), lasting("ahead", 4), lasting("turns", 1));
    write(&one, 0, (1..=COUNT).map(|at| 10_000_000 + at));
    write(&one, 1, 1..=COUNT);
    write(&one, 2, [1]);
    let ahead = far_ahead(vec![one.name.clone()], 2 * COUNT as usize + 1);
    assert!(ahead < COUNT as usize * 3 / 4, "{ahead}");

    // Its partition has the number of one that is far ahead, so the two take turns.
    write(&other, 0, 1..=COUNT);
    let ahead = far_ahead(vec![one.name.clone(), other.name.clone()], 3 * COUNT as usize + 1);
    assert!(ahead < COUNT as usize, "{ahead}");
}
