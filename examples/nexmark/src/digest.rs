//! Two numbers that stand for a query's whole answer, and cost little to compute in any language.

use std::iter::Sum;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::row::{Column, Row};

/// It does not depend on the order of the rows. Of rows that replace one another, only the last counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    /// How many rows there are.
    pub rows: u64,
    /// The wrapping sum of their hashes.
    pub sum: u64,
}

impl Digest {
    /// Adds a row that replaces none.
    #[inline]
    pub fn add(&mut self, row: &impl Row) {
        let mut hash = 1;
        row.each_column(&mut |column| hash = mix(hash, column));
        (self.rows, self.sum) = (self.rows + 1, self.sum.wrapping_add(hash));
    }
}

impl Sum for Digest {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let add = |a: Self, b: Self| Self { rows: a.rows + b.rows, sum: a.sum.wrapping_add(b.sum) };
        parts.fold(Self::default(), add)
    }
}

#[inline]
fn mix(hash: u64, column: Column<'_>) -> u64 {
    let hash = (hash ^ number_of(column)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    hash ^ (hash >> 32)
}

/// Of a text it takes the length, the first byte and the last four, which tell all channels apart.
#[inline]
fn number_of(column: Column<'_>) -> u64 {
    let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
    match column {
        Column::Number(number) => number,
        Column::Time(time) => time.millis().cast_unsigned(),
        Column::Text(text) => match text.as_bytes() {
            [] => 0,
            all @ [first, ..] => {
                let last = &all[all.len().saturating_sub(4)..];
                last.iter().fold(append(all.len() as u64, first), append)
            }
        },
    }
}

/// Which earlier row a row replaces.
#[derive(Clone, Copy)]
pub(crate) struct Upsert {
    /// So many of its first columns are its key.
    pub key_columns: usize,
    /// Whether it has keys for each auction, which is then its first column.
    pub is_by_auction: bool,
}

/// The digests of the tasks of one run. They are not state, so they hold only if it never rolls back.
#[derive(Clone)]
pub struct Digests {
    sample: u64,
    /// In the order of their first rows.
    tasks: Arc<Mutex<Vec<Arc<Published>>>>,
}

/// It has cache lines of its own, since one task writes it for each row.
#[repr(align(128))]
struct Published {
    first_row_at: Instant,
    rows: AtomicU64,
    sum: AtomicU64,
}

impl Digests {
    /// To keep the last row of each key costs q17, q18 and q19 as much as their own work. So they
    /// check only the auctions whose ids are multiples of `sample`, and 1 checks all.
    pub fn new(sample: u64) -> Self {
        Self { sample, tasks: Arc::default() }
    }

    /// That of all the tasks, once the run has ended.
    pub fn total(&self) -> Digest {
        let tasks = self.tasks.lock();
        tasks
            .iter()
            .map(|it| Digest { rows: it.rows.load(Relaxed), sum: it.sum.load(Relaxed) })
            .sum()
    }

    /// When the first row came.
    pub fn first_row_at(&self) -> Option<Instant> {
        self.tasks.lock().first().map(|task| task.first_row_at)
    }

    /// For one task. Clone it before its first row.
    pub(crate) fn tally(&self, upsert: Option<Upsert>) -> Tally {
        let (digest, hashes, published) = Default::default();
        Tally { all: self.clone(), upsert, digest, hashes, published }
    }

    #[cold]
    fn join(&self) -> Arc<Published> {
        let (mut tasks, (rows, sum)) = (self.tasks.lock(), Default::default());
        tasks.push_mut(Arc::new(Published { first_row_at: Instant::now(), rows, sum })).clone()
    }
}

#[derive(Clone)]
pub(crate) struct Tally {
    all: Digests,
    upsert: Option<Upsert>,
    digest: Digest,
    /// From that of each key to that of its last row.
    hashes: HashMap<u64, u64>,
    published: Option<Arc<Published>>,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, row: &impl Row) {
        match self.upsert {
            None => self.digest.add(row),
            Some(upsert) => self.replace(row, upsert),
        }
        let published = self.published.get_or_insert_with(|| self.all.join());
        published.rows.store(self.digest.rows, Relaxed);
        published.sum.store(self.digest.sum, Relaxed);
    }

    #[inline]
    fn replace(&mut self, row: &impl Row, upsert: Upsert) {
        let mut first = None;
        row.each_column(&mut |column| _ = first.get_or_insert_with(|| number_of(column)));
        if upsert.is_by_auction && first.is_some_and(|id| !id.is_multiple_of(self.all.sample)) {
            return;
        }
        let (mut hash, mut key, mut columns) = (1, 0, 0);
        row.each_column(&mut |column| {
            (hash, columns) = (mix(hash, column), columns + 1);
            if columns == upsert.key_columns {
                key = hash;
            }
        });
        let former = self.hashes.insert(key, hash).unwrap_or(0);
        self.digest.rows = self.hashes.len() as u64;
        self.digest.sum = self.digest.sum.wrapping_add(hash).wrapping_sub(former);
    }
}
