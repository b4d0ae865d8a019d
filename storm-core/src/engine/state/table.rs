//! A hash table that knows which entries have changed since they were saved.
//!
//! A large one is many small ones, so that growing never pauses its task for long. The marks are
//! bitmaps beside the buckets, so an entry is no larger than in a `HashMap`.

use std::borrow::Borrow;
use std::cell::Cell;

use hashbrown::HashTable;

use super::bits::Bits;
use super::prefetch;
use crate::{Key, KeyHasher};

/// A table has one segment or this many.
const SEGMENTS: usize = 256;
/// Moving this many entries takes about 2 ms.
const MOST_IN_ONE_SEGMENT: usize = 100_000;

/// The bytes of entries that stay in the caches of one core.
const MOST_CACHED: usize = 500_000;
const CONTENT_BYTES: usize = 128;

pub struct Table<K, D> {
    pub(super) segments: Vec<Segment<K, D>>,
    /// The keys that had been saved, and have been removed since.
    pub(super) removed: Vec<K>,
    /// What the last save took, until its checkpoint is complete.
    uncommitted: Option<Uncommitted<K>>,
    /// Unlike the hash that routes keys, this one is not public.
    seeded: KeyHasher,
    len: usize,
    /// Counts them, so that only the tables in use are prefetched.
    pub(super) lookups: Cell<usize>,
}

pub struct Segment<K, D> {
    pub entries: HashTable<(K, D)>,
    pub changed: Bits,
    /// The changed entries that have never been saved.
    pub fresh: Bits,
    /// The earliest part of the log that its entries need.
    pub oldest_part: u64,
}

struct Uncommitted<K> {
    /// By segment. `None` once entries have moved from under these marks.
    changed: Option<Vec<Bits>>,
    removed: Vec<K>,
}

/// Where an entry is, until the next insertion or removal.
#[derive(Clone, Copy)]
pub struct Slot {
    segment: usize,
    bucket: usize,
}

impl<K, D> Segment<K, D> {
    fn new(capacity: usize, oldest_part: u64) -> Self {
        let entries = HashTable::with_capacity(capacity);
        let buckets = if capacity == 0 { 0 } else { entries.num_buckets() };
        Self { entries, changed: Bits::new(buckets), fresh: Bits::new(buckets), oldest_part }
    }

    /// The hash table must never grow by itself, which would move entries from under their marks.
    fn is_full(&self) -> bool {
        self.entries.len() == self.entries.capacity()
    }

    #[inline]
    fn put(&mut self, hash: u64, entry: (K, D), (is_changed, is_fresh): (bool, bool)) -> usize {
        let entry = self.entries.insert_unique(hash, entry, |_| unreachable!("it has room"));
        let bucket = entry.bucket_index();
        self.changed.set(bucket, is_changed);
        self.fresh.set(bucket, is_fresh);
        bucket
    }

    #[inline]
    fn take(&mut self, bucket: usize) -> Option<((K, D), (bool, bool))> {
        let (entry, _) = self.entries.get_bucket_entry(bucket).ok()?.remove();
        Some((entry, (self.changed.take(bucket), self.fresh.take(bucket))))
    }
}

impl<K, D> Default for Table<K, D> {
    fn default() -> Self {
        let (segments, seeded) = (vec![Segment::new(0, 0)], KeyHasher::default());
        Self {
            segments,
            removed: Vec::new(),
            uncommitted: None,
            seeded,
            len: 0,
            lookups: Cell::new(0),
        }
    }
}

impl<K: Key + PartialEq + Clone, D> Table<K, D> {
    /// An empty one, with room for about so many entries.
    pub fn new(seed: u64, expected: usize) -> Self {
        let mut seeded = KeyHasher::default();
        seeded.write_number(seed);
        let count = if expected > MOST_IN_ONE_SEGMENT { SEGMENTS } else { 1 };
        let segments = (0..count).map(|_| Segment::new(expected / count, 0)).collect();
        Self { segments, seeded, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it is too large for the processor's caches, with a guess at its entries' contents if they have any.
    #[inline]
    pub fn is_large(&self, has_contents: bool) -> bool {
        self.len * (size_of::<(K, D)>() + usize::from(has_contents) * CONTENT_BYTES) > MOST_CACHED
    }

    #[inline(always)]
    pub fn hash(&self, key: &(impl Key + ?Sized)) -> u64 {
        let mut hasher = self.seeded.clone();
        key.write_key(&mut hasher);
        hasher.finish()
    }

    /// By bits that the segment's own table does not use.
    #[inline(always)]
    fn segment_of(&self, hash: u64) -> usize {
        (hash >> 40) as usize & (self.segments.len() - 1)
    }

    #[inline(always)]
    pub fn find<Q: PartialEq + ?Sized>(&self, hash: u64, key: &Q) -> Option<Slot>
    where
        K: Borrow<Q>,
    {
        self.lookups.set(self.lookups.get() + 1);
        let segment = self.segment_of(hash);
        let entries = &self.segments[segment].entries;
        let bucket = entries.find_bucket_index(hash, |(known, _)| known.borrow() == key)?;
        Some(Slot { segment, bucket })
    }

    /// Fetches the first entry that may be the key's. It reads none, so the fetches for several keys overlap.
    #[inline(always)]
    pub fn prefetch(&self, key: &K) {
        let hash = self.hash(key);
        prefetch::value(self.segments[self.segment_of(hash)].entries.iter_hash(hash).next());
    }

    #[inline(always)]
    pub fn entry(&self, slot: Slot) -> &(K, D) {
        self.segments[slot.segment].entries.get_bucket(slot.bucket).expect("it was found")
    }

    /// Marks the entry as changed.
    #[inline(always)]
    pub fn touch(&mut self, slot: Slot) -> &mut D {
        let segment = &mut self.segments[slot.segment];
        segment.changed.set(slot.bucket, true);
        &mut segment.entries.get_bucket_mut(slot.bucket).expect("it was found").1
    }

    /// Adds a key that it does not have.
    #[inline]
    pub fn insert(&mut self, hash: u64, key: K, data: D) -> Slot {
        self.len += 1;
        self.place(hash, (key, data), (true, true))
    }

    pub fn remove(&mut self, slot: Slot) -> D {
        let segment = &mut self.segments[slot.segment];
        let ((key, data), (_, is_fresh)) = segment.take(slot.bucket).expect("it was found");
        if segment.entries.num_buckets() > 16 * segment.entries.len().max(8) {
            self.resize(slot.segment);
        }
        if !is_fresh {
            self.removed.push(key);
        }
        self.len -= 1;
        data
    }

    pub fn iter(&self) -> impl Iterator<Item = &(K, D)> {
        self.segments.iter().flat_map(|segment| &segment.entries)
    }

    /// How many entries have changed or gone since they were saved.
    pub fn unsaved(&self) -> usize {
        self.segments.iter().map(|segment| segment.changed.count()).sum::<usize>()
            + self.removed.len()
    }

    /// Takes it that every entry has been saved as it is.
    pub fn mark_saved(&mut self) {
        let changed = self.segments.iter_mut().map(|segment| {
            segment.fresh.clear();
            std::mem::replace(&mut segment.changed, segment.fresh.clone())
        });
        let (changed, removed) = (Some(changed.collect()), std::mem::take(&mut self.removed));
        self.uncommitted = Some(Uncommitted { changed, removed });
    }

    /// A complete checkpoint has what was last saved.
    pub fn commit(&mut self) {
        self.uncommitted = None;
    }

    /// Whether a complete checkpoint is known to have this entry as it is or, given none, to lack the key.
    pub fn is_committed(&self, key: &K, slot: Option<Slot>) -> bool {
        let uncommitted = self.uncommitted.as_ref();
        let Some(Slot { segment, bucket }) = slot else {
            return !self.removed.contains(key)
                && uncommitted.is_none_or(|it| !it.removed.contains(key));
        };
        !self.segments[segment].changed.get(bucket)
            && uncommitted
                .is_none_or(|it| it.changed.as_ref().is_some_and(|it| !it[segment].get(bucket)))
    }

    /// Divides a lone segment.
    pub fn split(&mut self) {
        if let [whole] = &self.segments[..] {
            let (room, oldest_part) = (2 * whole.entries.len() / SEGMENTS, whole.oldest_part);
            let parts = (0..SEGMENTS).map(|_| Segment::new(room, oldest_part)).collect();
            let whole = std::mem::replace(&mut self.segments, parts).remove(0);
            self.take_in(whole);
        }
    }

    #[inline]
    fn place(&mut self, hash: u64, entry: (K, D), marks: (bool, bool)) -> Slot {
        while self.segments[self.segment_of(hash)].is_full() {
            self.resize(self.segment_of(hash));
        }
        let segment = self.segment_of(hash);
        Slot { segment, bucket: self.segments[segment].put(hash, entry, marks) }
    }

    /// Leaves the segment half full at most.
    #[inline(never)]
    fn resize(&mut self, at: usize) {
        let (len, oldest_part) = (self.segments[at].entries.len(), self.segments[at].oldest_part);
        if len >= MOST_IN_ONE_SEGMENT && self.segments.len() == 1 {
            return self.split();
        }
        let resized = Segment::new((2 * len).max(3), oldest_part);
        let former = std::mem::replace(&mut self.segments[at], resized);
        self.take_in(former);
    }

    fn take_in(&mut self, mut former: Segment<K, D>) {
        self.uncommitted.iter_mut().for_each(|uncommitted| uncommitted.changed = None);
        for bucket in 0..former.entries.num_buckets() {
            if let Some((entry, marks)) = former.take(bucket) {
                self.place(self.hash(&entry.0), entry, marks);
            }
        }
    }
}
