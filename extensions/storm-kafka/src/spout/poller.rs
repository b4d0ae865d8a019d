//! Polls the consumer, and gathers its records into chunks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{BorrowedMessage, Message};
use storm_core::Timestamp;
use storm_local::reader::Partition;

use super::chunk::Chunk;
use super::faults;
use super::lease::Lease;
use super::member::Client;
use super::partitions::{self, TopicPartition};
use super::place::Place;

const POSITIONS_PERIOD: Duration = Duration::from_millis(250);
/// Offsets. Partitions that take turns keep one for this long, as a pause discards what was fetched.
const TURN: i64 = 1 << 16;

pub struct Poller {
    /// Whole chunks, in the order in which they were read.
    pub ready: VecDeque<(Partition<Place>, Chunk)>,
    cursors: BTreeMap<TopicPartition, Cursor>,
    /// The leases of the cursors, by the names of their partitions.
    leases: HashMap<String, Arc<Lease>>,
    /// Partitions that end with the chunks that are ready.
    ending: Vec<Partition<Place>>,
    open: Option<Open>,
    is_paused: bool,
    positions_read_at: Instant,
}

struct Cursor {
    lease: Arc<Lease>,
    /// Where a bounded run stops.
    end: i64,
    is_paused: bool,
    /// Its next offset when it was last paused or resumed.
    switched_at: i64,
}

impl Cursor {
    /// Of those that share a number, the least is read: the one furthest behind in event time.
    fn rank(&self) -> (bool, bool, Timestamp) {
        let keeps_turn = !self.is_paused && self.lease.next() - self.switched_at < TURN;
        (self.lease.progress.is_paused(), !keeps_turn, self.lease.progress.time())
    }
}

/// The chunk that is being filled.
struct Open {
    chunk: Chunk,
    /// librdkafka's handle on the topic, which is cheaper to compare than its name.
    topic: usize,
    end: i64,
}

impl Poller {
    pub fn new() -> Self {
        let (ready, cursors, leases, ending, open) = Default::default();
        let positions_read_at = Instant::now();
        Self { ready, cursors, leases, ending, open, is_paused: false, positions_read_at }
    }

    pub fn next_chunk(&mut self) -> Option<(Partition<Place>, Chunk)> {
        let chunk = self.ready.pop_front();
        if self.ready.is_empty() {
            self.ending.drain(..).for_each(|partition| partition.end());
        }
        chunk
    }

    pub fn has_more(&self, partition: &Partition<Place>) -> Option<bool> {
        self.leases.get(partition.name())?.has_more()
    }

    /// Whether every partition has been read to its end, or given up.
    pub fn is_done(&self) -> bool {
        self.cursors.is_empty()
    }

    /// Reads this partition too, up to `end`.
    pub fn add(&mut self, lease: Arc<Lease>, end: i64) {
        // An empty chunk has the start committed, even if no record comes.
        self.ready
            .push_back((lease.progress.clone(), Chunk::new(lease.partition.clone(), lease.start)));
        self.remove(&lease.partition);
        self.leases.insert(lease.partition.name(), lease.clone());
        let cursor = Cursor { end, is_paused: false, switched_at: lease.start, lease };
        self.cursors.insert(cursor.lease.partition.clone(), cursor);
    }

    /// While paused, a poll only keeps the consumer in its group.
    pub fn pause(&mut self, client: &Client, is_paused: bool) -> KafkaResult<()> {
        if std::mem::replace(&mut self.is_paused, is_paused) == is_paused {
            return Ok(());
        }
        client.context().ctx.counter("kafka_pauses").add((is_paused && !self.is_done()).into());
        self.apply_pauses(client)
    }

    /// Has librdkafka fetch just the partitions that are wanted now.
    ///
    /// It reports the end of a partition by the number alone. So a bounded run reads the partitions
    /// that share a number one at a time.
    pub fn apply_pauses(&mut self, client: &Client) -> KafkaResult<()> {
        let is_bounded = client.context().plan.is_bounded;
        let over = self.cursors.iter().filter(|(_, cursor)| !cursor.lease.is_current());
        Vec::from_iter(over.map(|(it, _)| it.clone())).iter().for_each(|it| self.remove(it));
        let turns = is_bounded.then(|| self.turns());
        let (mut pausing, mut resuming) = (Vec::new(), Vec::new());
        for (partition, cursor) in &mut self.cursors {
            let is_paused = self.is_paused
                || cursor.lease.progress.is_paused()
                || turns.as_ref().is_some_and(|turns| turns[&partition.number] != *partition);
            if std::mem::replace(&mut cursor.is_paused, is_paused) != is_paused {
                cursor.switched_at = cursor.lease.next();
                if is_paused { &mut pausing } else { &mut resuming }.push(partition);
            }
        }
        if !pausing.is_empty() {
            client.pause(&partitions::list(pausing))?;
        }
        if !resuming.is_empty() {
            client.resume(&partitions::list(resuming))?;
        }
        Ok(())
    }

    /// For each number, the partition that may be read.
    fn turns(&self) -> HashMap<i32, TopicPartition> {
        let mut cursors = Vec::from_iter(self.cursors.values().rev());
        cursors.sort_by_cached_key(|it| Reverse(it.rank()));
        // The last for each number stays.
        cursors.iter().map(|it| (it.lease.partition.number, it.lease.partition.clone())).collect()
    }

    fn remove(&mut self, partition: &TopicPartition) {
        if let Some(Cursor { lease, .. }) = self.cursors.remove(partition) {
            self.leases.remove(lease.progress.name());
            self.ending.push(lease.progress.clone());
        }
    }

    /// Polls until a chunk is whole or no record is ready, having waited so long for the first.
    pub fn poll(&mut self, client: &Client, mut wait: Duration) -> KafkaResult<()> {
        let (member, began) = (client.context(), Instant::now());
        let error = loop {
            let lines = member.lines_logged.load(Relaxed);
            match client.poll(std::mem::take(&mut wait)) {
                // The log may have just said that this record is of another topic.
                Some(Ok(message)) if member.fault.get().is_none() => {
                    self.accept(client, &message)?;
                    if !self.ready.is_empty() {
                        break None;
                    }
                }
                // A line of the log ends a poll that does not wait.
                None if member.lines_logged.load(Relaxed) != lines
                    && member.given.lock().is_none() => {}
                polled => break polled.and_then(Result::err),
            }
        };
        self.close_chunk();
        match error {
            _ if member.fault.get().is_some() => {}
            Some(KafkaError::PartitionEOF(number)) => {
                let is_it = |it: &&Cursor| !it.is_paused && it.lease.partition.number == number;
                let ended = self.cursors.values().find(is_it).map(|it| it.lease.partition.clone());
                self.follow_positions(client)?;
                ended.map_or(Ok(()), |partition| self.finish(client, &partition))?;
            }
            Some(error) => {
                self.leases.values().for_each(|lease| lease.doubt_end());
                self.report(client, &error);
            }
            None if began - self.positions_read_at >= POSITIONS_PERIOD => {
                self.follow_positions(client)?;
            }
            None => {}
        }
        Ok(())
    }

    #[inline]
    fn accept(&mut self, client: &Client, message: &BorrowedMessage<'_>) -> KafkaResult<()> {
        let (topic, number) = (message.topic_ptr().addr(), message.partition());
        if self
            .open
            .as_ref()
            .is_none_or(|it| (it.topic, it.chunk.partition.number) != (topic, number))
        {
            self.close_chunk();
            self.open = self.open_chunk(&TopicPartition::new(message.topic(), number), topic);
        }
        let Some(Open { chunk, end, .. }) = &mut self.open else { return Ok(()) };
        if message.offset() >= *end {
            chunk.next = *end;
        } else if message.offset() >= chunk.next {
            chunk.push(message, client.context().plan.reads_headers);
        }
        if chunk.next == *end {
            let partition = chunk.partition.clone();
            self.close_chunk();
            self.finish(client, &partition)?;
        } else if chunk.is_full() {
            self.close_chunk();
        }
        Ok(())
    }

    /// Returns nothing for a partition that is no longer being read.
    fn open_chunk(&self, partition: &TopicPartition, topic: usize) -> Option<Open> {
        let cursor = self.cursors.get(partition).filter(|cursor| cursor.lease.is_current())?;
        let chunk = Chunk::new(cursor.lease.partition.clone(), cursor.lease.next());
        Some(Open { end: chunk.next.max(cursor.end), chunk, topic })
    }

    fn close_chunk(&mut self) {
        let Some(Open { chunk, .. }) = self.open.take() else { return };
        let cursor = self.cursors.get(&chunk.partition).expect("closed before a change");
        if cursor.lease.next.swap(chunk.next, Relaxed) != chunk.next {
            self.ready.push_back((cursor.lease.progress.clone(), chunk));
        }
    }

    /// Moves past transaction markers and aborted records, which are polled but never returned.
    fn follow_positions(&mut self, client: &Client) -> KafkaResult<()> {
        self.positions_read_at = Instant::now();
        for (partition, position) in partitions::offsets_of(&client.position()?)? {
            self.open = self.open_chunk(&partition, 0);
            if let Some(Open { chunk, end, .. }) = &mut self.open {
                chunk.next = position.clamp(chunk.next, *end);
            }
            self.close_chunk();
        }
        Ok(())
    }

    /// A bounded run has read all that it will of this partition.
    pub fn finish(&mut self, client: &Client, partition: &TopicPartition) -> KafkaResult<()> {
        self.remove(partition);
        // This also discards the report of its end, which would be taken for that of the next.
        client.pause(&partitions::list([partition]))?;
        self.apply_pauses(client)
    }

    /// librdkafka's errors do not say which partition they are about.
    fn report(&self, client: &Client, error: &KafkaError) {
        let member = client.context();
        let words = std::mem::take(&mut *member.last_error.lock());
        let words = if words.is_empty() { error.to_string() } else { words };
        let cause = match error.rdkafka_error_code() {
            Some(Code::AutoOffsetReset) => self.removed_offset(client),
            Some(Code::BadMessage | Code::BadCompression) => self.damaged_batch(&words),
            _ => None,
        };
        member.report(faults::in_words("read", error, &cause.unwrap_or(words), &member.plan));
    }

    fn removed_offset(&self, client: &Client) -> Option<String> {
        let timeout = client.context().plan.kafka.timeout;
        let look_up = |edge| partitions::look_up(client, self.cursors.keys(), edge, timeout).ok();
        let (firsts, ends) = (look_up(Offset::Beginning)?, look_up(Offset::End)?);
        self.cursors.iter().find_map(|(partition, cursor)| {
            let next = cursor.lease.next();
            let (TopicPartition { topic, number }, held) = (partition, firsts[partition]..ends[partition]);
            (next < held.start || next > held.end).then(|| {
                format!("in `{topic}`, offset {next} of partition {number} is gone, as it now holds {held:?}")
            })
        })
    }

    fn damaged_batch(&self, words: &str) -> Option<String> {
        let is_there =
            |cursor: &&Cursor| words.contains(&format!("offset {} ", cursor.lease.next()));
        let places =
            self.cursors.values().filter(is_there).map(|it| it.lease.partition.to_string());
        let places: Vec<_> = places.collect();
        (!places.is_empty()).then(|| format!("in {}, {words}", places.join(" or ")))
    }
}
