//! One task's consumer, as the spout loop drives it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use storm_core::meter::Counter;
use storm_core::{Fault, Tuple};
use storm_local::reader::{Partition, Polled, Reader, ReaderContext, Restart};

use super::decode::{Decode, Decoding};
use super::member::Client;
use super::plan::Plan;
use super::poller::Poller;
use super::subscription::Subscription;
use super::watcher::Watcher;
use super::{connect, faults, partitions};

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
}

impl<T: Tuple> Reader for KafkaReader<T> {
    type Settings = (Plan, Arc<Decode<T>>);
    type Records = Decoding<T>;

    fn open((plan, decode): &Self::Settings, ctx: &ReaderContext) -> Result<Self, Fault> {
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
        };
        reader.take_partitions()?;
        Ok(reader)
    }

    fn restart(&self) -> Restart {
        if self.plan().commits { Restart::FromCommit } else { Restart::FromStart }
    }

    fn read(&mut self, _: &ReaderContext) -> Result<Polled<Decoding<T>>, Fault> {
        if self.poller.ready.is_empty() {
            self.poll(false)?;
        }
        self.read_at = Instant::now();
        Ok(match self.poller.ready.pop_front() {
            Some((partition, chunk)) => {
                let records = Decoding::new(chunk, self.decode.clone(), self.tombstones.clone());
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

    fn commit(&mut self, moved: &[(Partition<i64>, i64)], _: &ReaderContext) -> Result<(), Fault> {
        let moved: HashMap<_, _> = moved.iter().map(|(it, offset)| (it.name(), *offset)).collect();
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
            self.poller.apply_pauses(&self.client).map_err(|error| self.broken(&error))?;
        }
        self.take_partitions()?;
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
        let ends = partitions::look_up(client, bounded, Offset::End, member.plan.kafka.timeout);
        let ends = ends.map_err(|error| faults::of("find its offsets", &error, &member.plan))?;
        let leases = member.take(client, &given)?;
        *member.given.lock() = None;
        for lease in leases {
            let (partition, end) = (lease.partition.clone(), ends.get(&lease.partition).copied());
            end.inspect(|&end| lease.end.store(end, Relaxed));
            let is_empty = end == Some(lease.start);
            self.poller.add(lease, end.unwrap_or(i64::MAX));
            if is_empty {
                self.poller.finish(client, &partition).map_err(|error| self.broken(&error))?;
            }
        }
        self.poller.apply_pauses(client).map_err(|error| self.broken(&error))
    }

    fn broken(&self, error: &KafkaError) -> Fault {
        faults::fatal("read", error, "run the topology again", self.plan())
    }
}
