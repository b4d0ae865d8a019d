//! Makes a task's consumer, and finds its topics.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use storm_core::Fault;
use storm_local::reader::ReaderContext;

use super::member::{Client, Member};
use super::partitions::PartitionCounts;
use super::plan::{Plan, Start};

const RESERVED: &[(&str, &str)] = &[
    ("group.id", "name the group when you make the spout"),
    ("enable.auto.commit", "the spout commits what has been processed"),
    ("enable.partition.eof", "use `bounded`"),
    ("auto.offset.reset", "a new group starts at the earliest record, or use `start_at_latest`"),
];

pub fn connect(plan: &Plan, ctx: &ReaderContext) -> Result<Client, Fault> {
    check(plan)?;
    check_tables(plan, ctx)?;
    // Topics' ids come only in this part of the log.
    let debug = plan.kafka.setting("debug").map_or(String::new(), |theirs| format!("{theirs},"));
    let mut kafka = plan.kafka.clone().set("debug", debug + "metadata");
    // Members with one static id would fence each other.
    if let Some(id) = plan.kafka.setting("group.instance.id") {
        let (spout, task) = (ctx.component(), ctx.task_index());
        kafka = kafka.set("group.instance.id", format!("{id}-{spout}-{task}"));
    }
    let defaults = [
        ("group.id", plan.group.as_str()),
        ("enable.auto.commit", "false"),
        ("enable.auto.offset.store", "false"),
        ("auto.offset.reset", "error"),
        ("enable.partition.eof", if plan.is_bounded { "true" } else { "false" }),
        // Brokers send what is on their disks without checking it.
        ("check.crcs", "true"),
        // By default a full prefetch queue stops fetching for a second, and a fast topology starves.
        ("fetch.queue.backoff.ms", "10"),
    ];
    kafka.client(&defaults, Member::new(plan.clone(), ctx.clone()))
}

fn check(plan: &Plan) -> Result<(), Fault> {
    plan.kafka.refuse(RESERVED)?;
    plan.topics.check()?;
    if plan.is_stateful && plan.kafka.setting("isolation.level") != Some("read_committed") {
        plan.kafka.refuse(&[(
            "isolation.level",
            "state would keep the records of aborted transactions",
        )])?;
    }
    Err(Fault::new(match plan.start {
        _ if plan.group.is_empty() => "a Kafka spout's group has an empty name; give it one",
        Start::Time(time) if time > SystemTime::now() => {
            "the time of `start_at` is in the future; check its unit, or use `start_at_latest`"
        }
        Start::Committed if !plan.commits => {
            "a spout `without_commits` has none to `start_at_committed`; leave out one of the two"
        }
        Start::Committed if plan.ignores_group_offsets => {
            "`start_at_committed` needs what `ignore_group_offsets` ignores; leave out one of the two"
        }
        _ if plan.ignores_group_offsets && !plan.is_stateful => {
            "`ignore_group_offsets` is for checkpoints; without them, use `without_commits`"
        }
        _ if plan.skips_lost_records && !plan.is_stateful => {
            "`skip_lost_records` is for checkpoints; without them, reset the group's offsets"
        }
        _ => return Ok(()),
    }))
}

/// Whether it reads its topics whole on every start, although a checkpoint has its places.
pub fn rereads(plan: &Plan, ctx: &ReaderContext) -> bool {
    let own = ctx.graph().component(ctx.component());
    !plan.commits && own.is_some_and(|spec| spec.options.at_least_once == Some(true))
}

/// A bolt that keeps its rules in a plain field relies on a spout that reads them on every start.
fn check_tables(plan: &Plan, ctx: &ReaderContext) -> Result<(), Fault> {
    let has_store = ctx.config().checkpoint_policy().is_some_and(|policy| policy.store.is_some());
    if plan.commits || !has_store || rereads(plan, ctx) {
        return Ok(());
    }
    let (graph, own) = (ctx.graph(), ctx.graph().position(ctx.component()));
    let to_all = graph
        .edges
        .iter()
        .filter(|it| Some(it.from) == own && it.stream == 0 && it.grouping.name == "all");
    match to_all.map(|edge| &graph.components[edge.to]).find(|bolt| !bolt.has_table) {
        Some(bolt) => Err(Fault::new(format_args!(
            "it would go on from its checkpoint, so after a restart `{}` would lack what was read \
             before; keep that in a `SharedTable`, or give the spout the option `at_least_once` to \
             read it all on every start",
            bolt.name
        ))),
        None => Ok(()),
    }
}

/// Waits for the topics at the start, and notes them and their ids.
pub fn find_topics(client: &Client) -> Result<PartitionCounts, Fault> {
    let member = client.context();
    let Plan { kafka, topics, .. } = &member.plan;
    let names = match topics.names() {
        Some(names) => names.clone(),
        None => {
            let found = survey(client).map_err(|error| kafka.unreachable(&error, drain(client)))?;
            found.into_keys().collect()
        }
    };
    let mut counts = PartitionCounts::new();
    for name in names {
        let count = kafka.find_topic(client.client(), &name, || drain(client))?;
        counts.insert(name, count);
    }
    drain(client);
    if let Some(id) = client.client().fetch_cluster_id(kafka.timeout) {
        member.cluster_id.get_or_init(|| id);
    }
    member.partitions_at_open.lock().clone_from(&counts);
    Ok(counts)
}

/// Those of the spout's topics that exist now.
pub fn survey(client: &Client) -> KafkaResult<PartitionCounts> {
    let Plan { kafka, topics, .. } = &client.context().plan;
    let requests = match topics.names() {
        Some(names) => names.iter().map(|name| Some(name.as_str())).collect(),
        None => vec![None],
    };
    let mut counts = PartitionCounts::new();
    for name in requests {
        let metadata = client.fetch_metadata(name, kafka.timeout)?;
        for topic in metadata.topics().iter().filter(|topic| topics.includes(topic.name())) {
            match topic.error().map(Code::from) {
                None => _ = counts.insert(topic.name().into(), topic.partitions().len() as i32),
                Some(Code::UnknownTopicOrPartition) => {}
                Some(code) => return Err(KafkaError::MetadataFetch(code)),
            }
        }
    }
    Ok(counts)
}

/// Serves the log and the errors of a consumer that has no partitions yet. Returns why the brokers
/// could not be reached, if they could not.
fn drain(client: &Client) -> Option<String> {
    let (member, mut last_error) = (client.context(), None);
    loop {
        let lines = member.lines_logged.load(Relaxed);
        match client.poll(Duration::ZERO) {
            Some(Err(error)) if error.rdkafka_error_code() == Some(Code::AllBrokersDown) => {}
            Some(_) => last_error = Some(member.last_error.lock().clone()),
            None if member.lines_logged.load(Relaxed) == lines => return last_error,
            None => {}
        }
    }
}
