//! Records cross from the reader's thread to the spout in chunks, so that a record costs no
//! allocation and no wake of its own.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rdkafka::message::{BorrowedHeaders, BorrowedMessage, Headers, Message};

use super::lease::Lease;
use crate::{Header, Record};

/// Bytes. One unsettled record keeps its whole chunk in memory, so chunks are small.
const FULL: usize = 32 << 10;

/// Consecutive records of one partition.
pub struct Chunk {
    pub lease: Arc<Lease>,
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
    pub fn new(lease: Arc<Lease>, next: i64) -> Self {
        Self { lease, next, weight: size_of::<Self>(), entries: Vec::new(), bytes: Vec::new() }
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

/// One record of a chunk, which is all that the spout keeps to replay it.
#[derive(Clone)]
pub struct Place {
    chunk: Arc<Chunk>,
    index: usize,
}

impl Place {
    #[inline]
    pub fn of(chunk: &Arc<Chunk>, index: usize) -> Option<Self> {
        (index < chunk.entries.len()).then(|| Self { chunk: chunk.clone(), index })
    }

    #[inline]
    pub fn lease(&self) -> &Lease {
        &self.chunk.lease
    }

    #[inline]
    pub fn offset(&self) -> i64 {
        self.chunk.entries[self.index].offset
    }

    /// Its share of its chunk.
    pub fn heap_bytes(&self) -> usize {
        self.chunk.weight / self.chunk.entries.len()
    }

    #[inline]
    pub fn settle(&self) {
        self.lease().settle(self.offset());
    }

    /// Overwrites all of `record` but its topic, reusing its buffers.
    pub fn load<'a>(&self, record: &'a mut Record) -> &'a Record {
        let entry = &self.chunk.entries[self.index];
        let copy = |from: &Option<Range<usize>>, to: &mut Option<Vec<u8>>| match from {
            Some(range) => self.chunk.bytes[range.clone()].clone_into(to.get_or_insert_default()),
            None => *to = None,
        };
        copy(&entry.key, &mut record.key);
        copy(&entry.value, &mut record.value);
        record.headers.clone_from(&entry.headers);
        record.partition = self.lease().partition;
        (record.offset, record.timestamp) = (entry.offset, entry.timestamp);
        record
    }
}
