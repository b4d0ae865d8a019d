//! Records cross from the reader's thread to the spout in chunks, so that a record costs no
//! allocation and no wake of its own.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rdkafka::message::{BorrowedHeaders, BorrowedMessage, Headers, Message};

use super::partitions::TopicPartition;
use crate::{Header, Record};

/// Bytes. One unsettled record keeps its whole chunk in memory, so chunks are small.
const FULL: usize = 32 << 10;

/// Consecutive records of one partition.
pub struct Chunk {
    pub partition: TopicPartition,
    /// The partition has no further record below this offset.
    pub next: i64,
    /// Roughly its bytes in memory.
    pub weight: usize,
    entries: Vec<Entry>,
    bytes: Vec<u8>,
}

struct Entry {
    offset: i64,
    timestamp: Option<i64>,
    key: Option<Range<usize>>,
    value: Option<Range<usize>>,
    headers: Option<Vec<Header>>,
}

impl Chunk {
    pub fn new(partition: TopicPartition, next: i64) -> Self {
        Self { partition, next, weight: size_of::<Self>(), entries: Vec::new(), bytes: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.weight >= FULL
    }

    pub fn push(&mut self, message: &BorrowedMessage<'_>, reads_headers: bool) {
        let headers =
            reads_headers.then(|| message.headers().map(copy_headers).unwrap_or_default());
        let weigh = |header: &Header| {
            size_of::<Header>() + header.name.len() + header.value.as_ref().map_or(0, Vec::len)
        };
        self.weight += size_of::<Entry>() + message.key_len() + message.payload_len();
        self.weight += headers.iter().flatten().map(weigh).sum::<usize>();
        let (key, value) = (self.store(message.key()), self.store(message.payload()));
        let (offset, timestamp) = (message.offset(), message.timestamp().to_millis());
        self.entries.push(Entry { offset, timestamp, key, value, headers });
        self.next = offset + 1;
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// For `count()`, this is where the next chunk begins.
    #[inline]
    pub fn offset(&self, index: usize) -> i64 {
        self.entries.get(index).map_or(self.next, |entry| entry.offset)
    }

    /// Overwrites all of `record` but its topic and partition, reusing its buffers.
    #[inline]
    pub fn load(&self, index: usize, record: &mut Record) {
        let entry = &self.entries[index];
        let copy = |from: &Option<Range<usize>>, to: &mut Option<Vec<u8>>| match from {
            Some(range) => self.bytes[range.clone()].clone_into(to.get_or_insert_default()),
            None => *to = None,
        };
        copy(&entry.key, &mut record.key);
        copy(&entry.value, &mut record.value);
        record.headers.clone_from(&entry.headers);
        (record.offset, record.timestamp) = (entry.offset, entry.timestamp);
    }

    fn store(&mut self, bytes: Option<&[u8]>) -> Option<Range<usize>> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes?);
        Some(start..self.bytes.len())
    }
}

fn copy_headers(headers: &BorrowedHeaders) -> Vec<Header> {
    let copy = |at| {
        let header = headers.get(at);
        Header { name: header.key.to_owned(), value: header.value.map(<[u8]>::to_vec) }
    };
    // rdkafka panics on a name that is not UTF-8, and one record must not stop its partition.
    let unreadable = |_| Header { name: char::REPLACEMENT_CHARACTER.into(), value: None };
    let catch_panic = |at| catch_unwind(AssertUnwindSafe(|| copy(at))).unwrap_or_else(unreadable);
    (0..headers.count()).map(catch_panic).collect()
}
