//! Polls the consumer. A spout under backpressure is not called, and a consumer that is not polled
//! is expelled from its group, so this has a thread of its own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{BorrowedMessage, Message};
use storm_core::Fault;

use super::chunk::Chunk;
use super::faults;
use super::lease::Lease;
use super::member::{Client, Member, PartitionOffsets, offsets_of};

/// The longest wait in one poll, and so the longest that a stop goes unseen.
const POLL: Duration = Duration::from_millis(50);
/// A pause discards what librdkafka has prefetched, so shorter backpressure is waited out.
const PAUSE_AFTER: Duration = Duration::from_secs(1);
const POSITIONS_PERIOD: Duration = Duration::from_millis(250);

pub struct Reader<'a> {
    client: &'a Client,
    member: &'a Member,
    /// In a bounded run, the end of each partition that has not reached it.
    ends: Option<PartitionOffsets>,
    cursors: BTreeMap<i32, Cursor>,
    /// The chunk that is being filled, and the end of its partition.
    open: Option<(Chunk, i64)>,
    has_room: bool,
    positions_read_at: Instant,
}

struct Cursor {
    lease: Arc<Lease>,
    /// Everything below this is in the inbox, or has been.
    next: i64,
    is_paused: bool,
}

impl<'a> Reader<'a> {
    pub fn new(client: &'a Client, ends: Option<PartitionOffsets>) -> Self {
        let (member, cursors, positions_read_at) =
            (client.context(), BTreeMap::new(), Instant::now());
        Self { client, member, ends, cursors, open: None, has_room: true, positions_read_at }
    }

    /// Reads until the spout stops.
    pub fn run(mut self) -> KafkaResult<()> {
        while !self.member.inbox.is_stopped() {
            self.follow_leases();
            if !self.has_room {
                let is_paused = self.cursors.values().all(|cursor| cursor.is_paused);
                self.has_room =
                    self.member.inbox.await_room(if is_paused { POLL } else { PAUSE_AFTER });
                self.pause(!self.has_room)?;
            }
            self.fill_chunk()?;
            if self.positions_read_at.elapsed() >= POSITIONS_PERIOD {
                self.follow_positions()?;
            }
            if self.ends.as_ref().is_some_and(PartitionOffsets::is_empty) {
                self.member.inbox.end();
                break;
            }
        }
        Ok(())
    }

    /// Polls until a chunk is full or no record is ready, and sends what it has.
    fn fill_chunk(&mut self) -> KafkaResult<()> {
        let mut wait = if self.has_room { POLL } else { Duration::ZERO };
        loop {
            let polled = self.client.poll(std::mem::take(&mut wait));
            if self.member.has_changed.load(Relaxed) {
                self.follow_leases();
            }
            if let Some(Ok(message)) = &polled {
                self.accept(message)?;
                if self.has_room && self.open.as_ref().is_some_and(|open| !open.0.is_full()) {
                    continue;
                }
            }
            self.send();
            match polled {
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    self.follow_positions()?;
                    self.finish(partition)?;
                }
                Some(Err(error)) => self.report(&error),
                _ => {}
            }
            return Ok(());
        }
    }

    fn accept(&mut self, message: &BorrowedMessage<'_>) -> KafkaResult<()> {
        let partition = message.partition();
        if self.open.as_ref().is_none_or(|open| open.0.lease.partition != partition) {
            self.send();
            self.open = self.begin_chunk(partition);
        }
        let Some((chunk, end)) = &mut self.open else { return Ok(()) };
        if message.offset() >= *end {
            chunk.next = *end;
            self.send();
            self.finish(partition)?;
        } else if message.offset() >= chunk.next {
            chunk.push(message, self.member.plan.reads_headers);
        }
        Ok(())
    }

    /// Returns nothing for a partition that is no longer being read.
    fn begin_chunk(&self, partition: i32) -> Option<(Chunk, i64)> {
        let cursor = self.cursors.get(&partition)?;
        let end = self.ends.as_ref().map_or(Some(&i64::MAX), |ends| ends.get(&partition))?;
        Some((Chunk::new(cursor.lease.clone(), cursor.next), cursor.next.max(*end)))
    }

    fn send(&mut self) {
        let Some((chunk, _)) = self.open.take() else { return };
        let cursor = self.cursors.get_mut(&chunk.lease.partition).expect("sent before a change");
        if std::mem::replace(&mut cursor.next, chunk.next) != chunk.next {
            self.has_room &= self.member.inbox.put(chunk);
        }
    }

    fn follow_leases(&mut self) {
        if !self.member.has_changed.swap(false, SeqCst) {
            return;
        }
        self.send();
        self.cursors.retain(|_, cursor| !cursor.lease.is_revoked());
        for lease in self.member.leases() {
            let (partition, next) = (lease.partition, lease.commit_point());
            self.cursors.entry(partition).or_insert(Cursor { lease, next, is_paused: false });
        }
    }

    /// Moves past transaction markers and aborted records, which are polled but never returned.
    fn follow_positions(&mut self) -> KafkaResult<()> {
        self.positions_read_at = Instant::now();
        for (partition, position) in offsets_of(&self.client.position()?)? {
            self.open = self.begin_chunk(partition);
            if let Some((chunk, end)) = &mut self.open {
                chunk.next = position.clamp(chunk.next, *end);
            }
            self.send();
        }
        Ok(())
    }

    /// A bounded run has read all that it will of this partition.
    fn finish(&mut self, partition: i32) -> KafkaResult<()> {
        self.ends.as_mut().and_then(|ends| ends.remove(&partition));
        self.cursors.remove(&partition);
        self.client.pause(&self.member.list([(partition, Offset::Invalid)])?)
    }

    fn pause(&mut self, is_paused: bool) -> KafkaResult<()> {
        let changed = self.cursors.iter_mut().filter_map(|(&partition, cursor)| {
            let was_paused = std::mem::replace(&mut cursor.is_paused, is_paused);
            (was_paused != is_paused).then_some((partition, Offset::Invalid))
        });
        let changed = self.member.list(changed)?;
        if changed.count() == 0 {
            return Ok(());
        }
        if is_paused { self.client.pause(&changed) } else { self.client.resume(&changed) }?;
        self.member.ctx.counter("kafka_pauses").add(is_paused.into());
        Ok(())
    }

    fn report(&self, error: &KafkaError) {
        let positions = self.cursors.iter().map(|(&partition, cursor)| (partition, cursor.next));
        self.member.report(poll_fault(self.client, error, &positions.collect()));
    }
}

/// The error that a poll has just returned. `positions` says how far each partition has been read.
fn poll_fault(client: &Client, error: &KafkaError, positions: &PartitionOffsets) -> Fault {
    let member = client.context();
    let mut cause = std::mem::take(&mut *member.last_error.lock());
    if cause.is_empty() {
        cause = error.to_string();
    }
    if error.rdkafka_error_code() == Some(Code::AutoOffsetReset) {
        cause = removed_offset(client, positions).unwrap_or(cause);
    }
    faults::in_words("read", error, &cause, &member.plan)
}

/// librdkafka's error does not say which partition it is about.
fn removed_offset(client: &Client, positions: &PartitionOffsets) -> Option<String> {
    let partitions: Vec<_> = positions.keys().copied().collect();
    let edges = |edge| client.context().edges(client, &partitions, edge).ok();
    let (firsts, ends) = (edges(Offset::Beginning)?, edges(Offset::End)?);
    positions.iter().find_map(|(partition, offset)| {
        let held = firsts[partition]..ends[partition];
        (*offset < held.start || *offset > held.end).then(|| {
            format!("offset {offset} of partition {partition} is gone, as it now holds {held:?}")
        })
    })
}
