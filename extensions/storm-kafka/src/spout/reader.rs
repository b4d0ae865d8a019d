//! One task's consumer, as the spout loop drives it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use storm_core::meter::Counter;
use storm_core::{Fault, Tuple};
use storm_local::reader::{Partition, Polled, Reader, ReaderContext, Recovery, Restart};

use super::chunk::Chunk;
use super::decode::{Decode, Decoding};
use super::lease::Lease;
use super::member::Client;
use super::partitions::TopicPartition;
use super::place::Place;
use super::plan::Plan;
use super::poller::Poller;
use super::subscription::Subscription;
use super::watcher::Watcher;
use super::{connect, faults};

/// The longest wait in one poll, and so the longest that a stop goes unseen.
const POLL: Duration = Duration::from_millis(50);
/// A pause discards what librdkafka has prefetched, so shorter backpressure is waited out.
const PAUSE_AFTER: Duration = Duration::from_secs(1);

pub struct KafkaReader<T> {
    /// It is dropped before the watcher, whose thread then closes it.
    client: Arc<Client>,
    watcher: Watcher,
    subscription: Subscription,
    poller: Poller,
    decode: Arc<Decode<T>>,
    tombstones: Counter,
    read_at: Instant,
    /// In a stateful topology, the partitions that have yet to reach the ends that they had at the start.
    backlog: Vec<(Arc<Lease>, i64)>,
    /// The partitions that it has taken, until the spout loop has been told.
    assigned: Option<Vec<Partition<Place>>>,
}

impl<T: Tuple> Reader for KafkaReader<T> {
    type Settings = (Plan, Arc<Decode<T>>);
    type Records = Decoding<T>;

    fn recovery((plan, _): &Self::Settings) -> Recovery {
        Recovery { rewinds: true, remembers_place: plan.commits }
    }

    fn open((plan, decode): &Self::Settings, ctx: &ReaderContext) -> Result<Self, Fault> {
        let plan = &Plan { is_stateful: ctx.is_stateful(), ..plan.clone() };
        let client = Arc::new(connect::connect(plan, ctx)?);
        let topics = connect::find_topics(&client)?;
        let mut reader = Self {
            subscription: Subscription::new(&client, topics.clone())?,
            watcher: Watcher::start(client.clone(), topics)?,
            client,
            poller: Poller::new(),
            decode: decode.clone(),
            tombstones: ctx.counter("kafka_tombstones"),
            read_at: Instant::now(),
            backlog: Vec::new(),
            assigned: None,
        };
        // A checkpoint's places have yet to come.
        if !plan.is_stateful {
            reader.take_partitions()?;
        }
        Ok(reader)
    }

    fn seek(&mut self, name: &str, place: Place) -> Result<(), Fault> {
        let Some(partition) = TopicPartition::named(name) else {
            return Err(Fault::new(format_args!(
                "its checkpoint has a place in `{name}`, which is no Kafka partition; rename the spout"
            )));
        };
        let member = self.client.context();
        if !connect::rereads(&member.plan, &member.ctx) {
            member.places.lock().get_or_insert_default().insert(partition, place);
        }
        Ok(())
    }

    fn committed(&mut self) -> Result<Vec<(String, Place)>, Fault> {
        if !self.plan().is_stateful {
            return Ok(Vec::new());
        }
        self.take_partitions()?;
        self.forget_deleted();
        let member = self.client.context();
        member.places.lock().get_or_insert_default();
        let leases = member.leases();
        let ends =
            member.look_up(&self.client, leases.iter().map(|it| &it.partition), Offset::End)?;
        self.backlog = leases.iter().map(|it| (it.clone(), ends[&it.partition])).collect();
        self.backlog.iter().for_each(|(lease, end)| lease.set_end(*end));
        Ok(leases.iter().map(|it| (it.partition.name(), member.place(it))).collect())
    }

    fn has_backlog(&mut self) -> Option<bool> {
        self.backlog.retain(|(lease, end)| lease.is_current() && lease.next() < *end);
        Some(!self.backlog.is_empty() || !self.poller.ready.is_empty())
    }

    fn assigned(&mut self) -> Option<Vec<Partition<Place>>> {
        self.assigned.take()
    }

    fn has_more(&mut self, partition: &Partition<Place>) -> Option<bool> {
        self.poller.has_more(partition)
    }

    fn restart(&self) -> Restart {
        if self.plan().commits { Restart::FromCommit } else { Restart::FromStart }
    }

    fn read(&mut self, _: &ReaderContext) -> Result<Polled<Decoding<T>>, Fault> {
        if self.poller.ready.is_empty() {
            self.poll(false)?;
        }
        self.read_at = Instant::now();
        Ok(match self.poller.next_chunk() {
            Some((partition, chunk)) => {
                let topic_id = self.client.context().topic_id(&chunk.partition.topic);
                let records =
                    Decoding::new(chunk, topic_id, self.decode.clone(), self.tombstones.clone());
                Polled::Records(partition, records)
            }
            None if self.plan().is_bounded && self.poller.is_done() => Polled::End,
            None => Polled::Wait(Duration::ZERO),
        })
    }

    /// A consumer that is not polled is expelled from its group.
    fn idle(&mut self, _: &ReaderContext) -> Result<(), Fault> {
        if self.read_at.elapsed() < PAUSE_AFTER { Ok(()) } else { self.poll(true) }
    }

    fn commit(
        &mut self,
        moved: &[(Partition<Place>, Place)],
        _: &ReaderContext,
    ) -> Result<(), Fault> {
        let moved = moved.iter().filter(|(_, place)| place.offset != Place::GONE);
        let moved: HashMap<_, _> = moved.map(|(it, place)| (it.name(), place.offset)).collect();
        let member = self.client.context();
        let leases: Vec<_> = member.current_leases().collect();
        let offsets = leases.iter().filter_map(|it| Some((&**it, *moved.get(it.progress.name())?)));
        member.commit(&self.client, offsets)
    }

    fn lag(&mut self, _: &ReaderContext) -> Option<u64> {
        self.watcher.measure_lag();
        Some(self.client.context().current_leases().map(|lease| lease.lag()).sum())
    }

    fn close(self, _: &ReaderContext) -> Result<(), Fault> {
        let member = self.client.context().clone();
        drop(self.client);
        // The last commit may have had half of the timeout.
        self.watcher.close(member.plan.kafka.timeout / 3);
        member.fault.get().cloned().map_or(Ok(()), Err)
    }
}

impl<T> KafkaReader<T> {
    fn plan(&self) -> &Plan {
        &self.client.context().plan
    }

    fn poll(&mut self, is_paused: bool) -> Result<(), Fault> {
        if let Some(fault) = self.client.context().fault.get() {
            return Err(fault.clone());
        }
        if let Some(topics) = self.watcher.changed_topics() {
            self.subscription.change(&self.client, topics)?;
            self.forget_deleted();
            self.poller.apply_pauses(&self.client).map_err(|error| self.broken(&error))?;
        }
        self.take_partitions()?;
        if self.client.context().ctx.has_watermarks() {
            self.poller.apply_pauses(&self.client).map_err(|error| self.broken(&error))?;
        }
        let has_ended = self.plan().is_bounded && self.poller.is_done();
        let wait = if is_paused || has_ended { Duration::ZERO } else { POLL };
        let paused = self.poller.pause(&self.client, is_paused);
        paused
            .and_then(|()| self.poller.poll(&self.client, wait))
            .map_err(|error| self.broken(&error))
    }

    /// Begins on the partitions that the task has been given. After an error they are still to take.
    fn take_partitions(&mut self) -> Result<(), Fault> {
        let (client, member) = (&*self.client, self.client.context());
        let Some(given) = member.given.lock().clone() else { return Ok(()) };
        let bounded = given.iter().filter(|_| member.plan.is_bounded);
        let ends = member.look_up(client, bounded, Offset::End)?;
        let leases = member.take(client, &given)?;
        *member.given.lock() = None;
        self.assigned.get_or_insert_default().extend(leases.iter().map(|it| it.progress.clone()));
        for lease in leases {
            let (partition, end) = (lease.partition.clone(), ends.get(&lease.partition).copied());
            end.inspect(|&end| lease.set_end(end));
            let is_empty = end == Some(lease.start);
            self.poller.add(lease, end.unwrap_or(i64::MAX));
            if is_empty {
                self.poller.finish(client, &partition).map_err(|error| self.broken(&error))?;
            }
        }
        self.poller.apply_pauses(client).map_err(|error| self.broken(&error))
    }

    fn forget_deleted(&mut self) {
        for partition in self.subscription.forget_deleted(&self.client) {
            tracing::warn!("{partition} was deleted, with any records that had not been read");
            let progress = Partition::new(partition.name());
            self.poller.ready.push_back((progress, Chunk::new(partition, Place::GONE)));
        }
    }

    fn broken(&self, error: &KafkaError) -> Fault {
        faults::fatal("read", error, "run the topology again", self.plan())
    }
}
