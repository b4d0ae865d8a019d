//! Turns a table's changes into the parts of a log, and a log back into a table.
//!
//! A part has the entries that changed. Each that it overwrites leaves garbage in an earlier part, and
//! earns as many bytes of *credit*. Credit is spent on a *sweep*, which adds the unchanged entries of
//! the next few segments. Once the sweep has been all the way round since a part, that part is dropped.
//! So a checkpoint writes about twice what has changed, and a log is about twice its table.
//!
//! A part is, in varints: the version, the number of entries in the table, a count and so many removed
//! keys, and then *blocks* up to its end. A block is a count, and so many keys with their records.

use std::collections::VecDeque;

use bytes::Bytes;

use super::content::Content;
use super::table::{Segment, Table};
use crate::codec::Error;
use crate::codec::conversion::Conversion;
use crate::codec::decoder::{Decoder, narrow};
use crate::codec::encoder::Encoder;
use crate::{Key, Tuple};

const VERSION: u64 = 1;
/// However little changes, the sweep goes round within this many parts.
const PARTS_PER_ROUND: usize = 200;
/// A restored log that is longer, or has this many records for each entry, is written anew. Without
/// that, restarts that come before each round ends would let it grow for ever.
const MOST_RESTORED: (usize, usize) = (300, 4);
/// About a millisecond's work, after which other tasks get a turn.
const SLICE_BYTES: usize = 256 << 10;
/// A larger table is swept in segments, however few entries it has.
const MOST_SWEPT_AT_ONCE: usize = 1 << 20;

#[derive(Default)]
pub struct Log {
    /// The size of each part, and the number of the first.
    parts: VecDeque<usize>,
    first_part: u64,
    credit: isize,
    /// The segment that the sweep comes to next.
    cursor: usize,
    /// The bytes and number of the whole entries that were written lately.
    recent: (usize, usize),
    draft: Option<Draft>,
}

/// A part that is being written. The table does not change meanwhile.
struct Draft {
    /// One for each slice so far. A single buffer would be copied as it grew, and be up to half empty.
    chunks: Vec<Bytes>,
    /// The slice that is being written.
    bytes: Vec<u8>,
    /// How many segments have had their changes written, and how many have been swept.
    visited: usize,
    swept: usize,
}

impl Draft {
    fn end_slice(&mut self) {
        self.chunks.push(Bytes::copy_from_slice(&self.bytes));
        self.bytes.clear();
    }
}

impl Log {
    pub fn len(&self) -> usize {
        self.parts.len()
    }

    /// Writes a slice of the next part. With the last, returns that part and how many others to keep.
    pub fn save<K: Tuple + Key + PartialEq, C: Content>(
        &mut self,
        table: &mut Table<K, C::Data>,
        content: &C,
    ) -> Result<Option<(usize, Vec<Bytes>)>, Error> {
        let mut draft = match self.draft.take() {
            Some(draft) => draft,
            None if table.len() == 0 => return Ok(Some(self.forget_all(table))),
            None if table.unsaved() == 0 => return Ok(Some((self.len(), Vec::new()))),
            None => self.begin(table)?,
        };
        let (segments, number) = (table.segments.len(), self.first_part + self.len() as u64);
        while draft.bytes.len() < SLICE_BYTES {
            if let Some(segment) = table.segments.get_mut(draft.visited) {
                self.write_changed(segment, content, &mut draft.bytes)?;
                draft.visited += 1;
                continue;
            }
            let segment = &mut table.segments[self.cursor];
            if draft.swept == segments || !self.sweep(segment, content, &mut draft.bytes)? {
                return Ok(Some(self.end(table, draft)));
            }
            segment.oldest_part = number;
            (self.cursor, draft.swept) = ((self.cursor + 1) % segments, draft.swept + 1);
        }
        draft.end_slice();
        self.draft = Some(draft);
        Ok(None)
    }

    fn forget_all<K: Tuple + Key + PartialEq, D>(
        &mut self,
        table: &mut Table<K, D>,
    ) -> (usize, Vec<Bytes>) {
        *self = Self::default();
        table.mark_saved();
        table.segments.iter_mut().for_each(|segment| segment.oldest_part = 0);
        (0, Vec::new())
    }

    fn begin<K: Tuple + Key + PartialEq, D>(
        &mut self,
        table: &Table<K, D>,
    ) -> Result<Draft, Error> {
        let mut bytes = Vec::new();
        let out = &mut Encoder::new(&mut bytes);
        out.unsigned(VERSION);
        out.unsigned(table.len() as u64);
        out.items(table.removed.iter(), K::encode_tuple)?;
        let garbage = table.removed.len() * self.entry_size();
        self.credit +=
            (garbage + self.parts.iter().sum::<usize>().div_ceil(PARTS_PER_ROUND)) as isize;
        Ok(Draft { chunks: Vec::new(), bytes, visited: 0, swept: 0 })
    }

    fn write_changed<K: Tuple, C: Content>(
        &mut self,
        Segment { entries, changed, fresh, .. }: &mut Segment<K, C::Data>,
        content: &C,
        bytes: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let (count, start, mut fresh_bytes) = (changed.count(), bytes.len(), 0);
        if count == 0 {
            return Ok(());
        }
        let out = &mut Encoder::new(bytes);
        out.unsigned(count as u64);
        changed.try_each(false, |bucket| {
            let (key, data) = entries.get_bucket_mut(bucket).expect("only entries are marked");
            let (before, is_fresh) = (out.len(), fresh.get(bucket));
            K::encode_tuple(key, out)?;
            content.write(data, is_fresh, out)?;
            fresh_bytes += usize::from(is_fresh) * (out.len() - before);
            Ok(())
        })?;
        self.credit += (bytes.len() - start - fresh_bytes) as isize;
        self.note_whole(fresh_bytes, fresh.count());
        Ok(())
    }

    /// Writes the entries that are not yet whole in this part, if there is credit for them.
    fn sweep<K: Tuple, C: Content>(
        &mut self,
        Segment { entries, changed, fresh, .. }: &mut Segment<K, C::Data>,
        content: &C,
        bytes: &mut Vec<u8>,
    ) -> Result<bool, Error> {
        let whole = if C::IS_INCREMENTAL { fresh } else { changed };
        let (count, start) = (entries.len() - whole.count(), bytes.len());
        if count == 0 || (count * self.entry_size()) as isize > self.credit {
            return Ok(count == 0);
        }
        let out = &mut Encoder::new(bytes);
        out.unsigned(count as u64);
        whole.try_each(true, |bucket| {
            let Some((key, data)) = entries.get_bucket_mut(bucket) else { return Ok(()) };
            K::encode_tuple(key, out)?;
            content.write(data, true, out)
        })?;
        self.credit -= (bytes.len() - start) as isize;
        self.note_whole(bytes.len() - start, count);
        Ok(true)
    }

    fn end<K: Tuple + Key + PartialEq, D>(
        &mut self,
        table: &mut Table<K, D>,
        mut draft: Draft,
    ) -> (usize, Vec<Bytes>) {
        draft.end_slice();
        if draft.swept == table.segments.len() {
            self.credit = self.credit.min(0);
        }
        let oldest = table.segments.iter().map(|segment| segment.oldest_part).min();
        let oldest = oldest.expect("it has a segment");
        self.parts.drain(..(oldest - self.first_part) as usize);
        let keeps = self.len();
        self.first_part = oldest;
        self.parts.push_back(draft.chunks.iter().map(Bytes::len).sum());
        table.mark_saved();
        if table.len() * self.entry_size() > MOST_SWEPT_AT_ONCE {
            table.split();
        }
        (keeps, draft.chunks)
    }

    fn entry_size(&self) -> usize {
        self.recent.0.div_ceil(self.recent.1.max(1))
    }

    fn note_whole(&mut self, bytes: usize, entries: usize) {
        if entries > 0 {
            self.recent = (self.recent.0 / 2 + bytes, self.recent.1 / 2 + entries);
        }
    }

    /// How many entries the log's table had in the end.
    pub fn entries_in(parts: &[Bytes]) -> Result<usize, Error> {
        let entries = parts.last().map_or(Ok(0), |last| read_header(&mut Decoder::new(last)))?;
        Ok(entries.min(parts.iter().map(Bytes::len).sum()))
    }

    /// Takes a part into a table of any kind. `apply` must take the record that follows its key.
    #[inline(always)]
    pub fn read<'a, T, K>(
        input: &mut Decoder<'a>,
        table: &mut T,
        read_key: impl Fn(&mut Decoder<'a>) -> Result<K, Error>,
        remove: impl Fn(&mut T, K),
        mut apply: impl FnMut(&mut T, K, &mut Decoder<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let size = input.rest().len();
        read_header(input)?;
        input.items(&read_key)?.into_iter().for_each(|key| remove(table, key));
        while !input.rest().is_empty() {
            for _ in 0..narrow::<usize, _>(input.unsigned()?)?.min(size) {
                apply(table, read_key(input)?, input)?;
            }
        }
        Ok(())
    }

    /// Applies the records of the keys that `is_wanted`, and returns how many there were in all.
    pub fn replay<K: Tuple + Key + PartialEq, C: Content>(
        part: &[u8],
        table: &mut Table<K, C::Data>,
        (content, conversion): (&C, Option<&Conversion>),
        is_wanted: impl Fn(&K) -> bool,
    ) -> Result<usize, Error> {
        let (mut records, mut scratch) = (0, Vec::new());
        let remove = |table: &mut Table<K, C::Data>, key| {
            table.find(table.hash(&key), &key).map(|slot| table.remove(slot));
        };
        Self::read(
            &mut Decoder::new(part),
            table,
            K::decode_tuple,
            remove,
            |table, key, input| {
                let (hash, is_wanted) = (table.hash(&key), is_wanted(&key));
                let slot = if is_wanted { table.find(hash, &key) } else { None };
                let former = slot.map(|slot| table.touch(slot));
                let new = match conversion {
                    None => content.read(input, former)?,
                    Some(conversion) => {
                        read_converted(content, conversion, input, &mut scratch, former)?
                    }
                };
                if let Some(data) = new.filter(|_| is_wanted) {
                    table.insert(hash, key, data);
                }
                records += 1;
                Ok(())
            },
        )?;
        Ok(records)
    }

    /// Carries on the log that the table was replayed from, if it is fit to be.
    pub fn resume<K: Tuple + Key + PartialEq, D>(
        table: &mut Table<K, D>,
        parts: &[Bytes],
        records: usize,
    ) -> Self {
        if parts.len() > MOST_RESTORED.0
            || records > MOST_RESTORED.1 * table.len().max(PARTS_PER_ROUND)
        {
            return Self::default();
        }
        table.mark_saved();
        table.commit();
        let parts: VecDeque<_> = parts.iter().map(Bytes::len).collect();
        Self {
            recent: (parts.iter().sum(), records.min(2 * table.len())),
            parts,
            ..Self::default()
        }
    }
}

#[cold]
fn read_converted<C: Content>(
    content: &C,
    conversion: &Conversion,
    input: &mut Decoder<'_>,
    scratch: &mut Vec<u8>,
    former: Option<&mut C::Data>,
) -> Result<Option<C::Data>, Error> {
    content.read(&mut conversion.apply(input, scratch)?, former)
}

fn read_header(input: &mut Decoder<'_>) -> Result<usize, Error> {
    if input.unsigned()? != VERSION {
        return Err(Error::malformed("a later release wrote them"));
    }
    narrow(input.unsigned()?)
}
