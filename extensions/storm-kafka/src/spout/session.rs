//! The life of one task's consumer, and of the two threads that serve it.
//!
//! The reader polls. The committer commits and measures lag, which means waiting for brokers.

use std::sync::{Arc, mpsc};
use std::thread::{self, Builder};
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};
use storm_core::catch_panic;
use storm_core::{Context, Fault};

use super::faults;
use super::inbox::Inbox;
use super::lag::Lag;
use super::member::{Client, Member, PartitionOffsets};
use super::plan::Plan;
use super::reader::Reader;

const RESERVED: &[(&str, &str)] = &[
    ("group.id", "name the group when you make the spout"),
    ("enable.auto.commit", "the spout commits what has been processed"),
    ("enable.partition.eof", "use `bounded`"),
    ("auto.offset.reset", "a new group starts at the earliest record, or use `start_at_latest`"),
];
const RECOMMIT_PAUSE: Duration = Duration::from_millis(200);

pub struct Session {
    pub inbox: Arc<Inbox>,
    /// Gets the outcome of the last commit, and is hung up when the consumer has left its group.
    last_commit: mpsc::Receiver<KafkaResult<()>>,
}

impl Session {
    pub fn open(plan: &Plan, ctx: &Context) -> Result<Self, Fault> {
        let inbox = Arc::new(Inbox::new(ctx.waker()));
        let client = connect(plan, inbox.clone(), ctx)?;
        let partitions =
            plan.kafka.find_topic(client.client(), &plan.topic, || last_error(&client))?;
        client.context().partitions_at_open.get_or_init(|| partitions);
        let ends = if plan.is_bounded {
            take_share(&client, partitions, ctx).map(Some)
        } else {
            client.subscribe(&[&plan.topic]).map(|()| None)
        };
        let ends = ends.map_err(|error| faults::at_start(&error, plan))?;

        let (sender, last_commit) = mpsc::channel();
        let span = tracing::info_span!("kafka", spout = ctx.component(), task = %ctx.task_id());
        Builder::new().name("kafka-reader".into()).spawn(move || {
            let _entered = span.enter();
            serve(&client, ends);
            let _ = sender.send(commit_last(&client));
            drop(client);
        })?;
        Ok(Self { inbox, last_commit })
    }

    /// Commits what has settled, and leaves the group.
    pub fn close(self, plan: &Plan) -> Result<(), Fault> {
        self.inbox.stop();
        let deadline = Instant::now() + plan.kafka.timeout;
        let cause = match self.last_commit.recv_timeout(plan.kafka.timeout) {
            Ok(Ok(())) => {
                // If the process ended sooner, the group would wait out this member's session.
                let _ = self.last_commit.recv_timeout(deadline - Instant::now());
                return Ok(());
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {:?}", plan.kafka.timeout),
        };
        let remedy = "nothing is lost, but the next run repeats the records since the last commit";
        Err(Fault::new(faults::describe("make its last commit", &cause, remedy, plan)))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.inbox.stop();
    }
}

fn connect(plan: &Plan, inbox: Arc<Inbox>, ctx: &Context) -> Result<Client, Fault> {
    plan.kafka.refuse(RESERVED)?;
    if plan.group.is_empty() {
        return Err(Fault::new("a Kafka spout's group has an empty name; give it one"));
    }
    let mut kafka = plan.kafka.clone();
    // Members with one static id would fence each other.
    if let Some(id) = plan.kafka.setting("group.instance.id") {
        kafka = kafka.set("group.instance.id", format!("{id}-{}", ctx.task_index()));
    }
    let defaults = [
        ("group.id", plan.group.as_str()),
        ("enable.auto.commit", "false"),
        ("enable.auto.offset.store", "false"),
        ("auto.offset.reset", "error"),
        ("enable.partition.eof", if plan.is_bounded { "true" } else { "false" }),
        // By default a full prefetch queue stops fetching for a second, and a fast topology starves.
        ("fetch.queue.backoff.ms", "10"),
    ];
    kafka.client(&defaults, Member::new(plan.clone(), inbox, ctx.clone()))
}

/// Why the brokers could not be reached.
fn last_error(client: &Client) -> Option<String> {
    let mut last_error = None;
    while let Some(Err(error)) = client.poll(Duration::from_millis(10)) {
        if error.rdkafka_error_code() != Some(Code::AllBrokersDown) {
            last_error = Some(client.context().last_error.lock().clone());
        }
    }
    last_error
}

/// Takes every n-th partition for the whole run, and returns their ends. With rebalances, a task
/// that had said `Done` could be given more.
fn take_share(client: &Client, partitions: i32, ctx: &Context) -> KafkaResult<PartitionOffsets> {
    let share: Vec<_> = (0..partitions).skip(ctx.task_index()).step_by(ctx.task_count()).collect();
    let member = client.context();
    let starts = member.take(client, &share)?;
    let ends = member.edges(client, &share, Offset::End)?;
    member.commit(client)?;
    client.assign(&starts)?;
    Ok(ends)
}

/// Runs the reader and the committer until the spout stops.
fn serve(client: &Client, ends: Option<PartitionOffsets>) {
    let member = client.context();
    thread::scope(|scope| {
        let outcome = catch_panic(|| {
            Builder::new()
                .name("kafka-committer".into())
                .spawn_scoped(scope, || commit_periodically(client))?;
            Ok(Reader::new(client, ends).run()?)
        });
        if let Err(fault) = outcome {
            member.report(faults::fatal("read", &fault, &member.plan));
        }
    });
}

fn commit_periodically(client: &Client) {
    let (member, mut lag) = (client.context(), Lag::default());
    while !member.inbox.await_stop(member.plan.commit_period) {
        member.commit_or_report(client);
        lag.refresh(client);
        lag.publish(client);
    }
    lag.publish(client);
}

/// A commit is refused while the group rebalances, as it does when the other tasks leave.
fn commit_last(client: &Client) -> KafkaResult<()> {
    let member = client.context();
    let deadline = Instant::now() + member.plan.kafka.timeout / 2;
    loop {
        match member.commit(client) {
            Err(_) if Instant::now() < deadline => thread::sleep(RECOMMIT_PAUSE),
            outcome => return outcome,
        }
        // Serves the rebalance. A record that it returns is left to the next reader.
        let _ = client.poll(Duration::ZERO);
    }
}
