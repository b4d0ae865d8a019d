//! A destination with transactions, which fails in every way that a real one can.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use storm_local::{Advance, Batch, DeadLetter, Publisher, Shard, WriteError, Writer};
use tokio::time::sleep;

use crate::support::*;

/// A tuple that stands for a number.
pub trait Numbered: Tuple {
    fn number(&self) -> u64;
}

#[tuple]
pub struct Row {
    pub key: u64,
    pub number: u64,
}

impl Numbered for Row {
    fn number(&self) -> u64 {
        self.number
    }
}

impl Numbered for u64 {
    fn number(&self) -> u64 {
        *self
    }
}

impl<T: Numbered> Numbered for DeadLetter<T> {
    fn number(&self) -> u64 {
        self.tuple.number()
    }
}

/// Clones share their tables.
#[derive(Clone)]
pub struct Database<T = Row>(Arc<Mutex<Tables>>, PhantomData<fn(T)>);

pub struct Tables {
    pub rows: Vec<u64>,
    pub markers: BTreeMap<String, Vec<u8>>,
    pub is_down: bool,
    /// The share of calls whose request is lost or late, or whose answer is lost.
    pub unreliability: f64,
    pub refuses: fn(u64, &mut fastrand::Rng) -> Option<Fault>,
    pub unencodable: fn(u64) -> bool,
    random: fastrand::Rng,
}

impl<T> Database<T> {
    pub fn new(seed: u64) -> Self {
        let tables = Tables {
            rows: Vec::new(),
            markers: BTreeMap::new(),
            is_down: false,
            unreliability: 0.0,
            refuses: |_, _| None,
            unencodable: |_| false,
            random: fastrand::Rng::with_seed(seed),
        };
        Self(Arc::new(Mutex::new(tables)), PhantomData)
    }

    pub fn lock(&self) -> MutexGuard<'_, Tables> {
        self.0.lock()
    }

    pub fn rows(&self) -> Vec<u64> {
        self.lock().rows.clone()
    }

    /// The same tables, for tuples of another type.
    pub fn retyped<U>(&self) -> Database<U> {
        Database(self.0.clone(), PhantomData)
    }

    fn has_mishap(&self) -> bool {
        let mut tables = self.lock();
        tables.random.f64() < tables.unreliability / 3.0
    }

    /// One way of the trip.
    async fn travel(&self) -> Result<(), WriteError> {
        let time = ms(self.lock().random.u64(0..8));
        sleep(time).await;
        let is_down = self.lock().is_down;
        if is_down || self.has_mishap() { Err(outage("no answer")) } else { Ok(()) }
    }
}

fn outage(words: &str) -> WriteError {
    WriteError::Outage(Fault::transient(words))
}

impl Tables {
    fn insert(&mut self, rows: &[u64]) -> Result<(), WriteError> {
        let refusal = |(at, &row)| Some((at, (self.refuses)(row, &mut self.random)?));
        let mut faults: Vec<_> = rows.iter().enumerate().filter_map(refusal).collect();
        if faults.is_empty() {
            self.rows.extend(rows);
            Ok(())
        } else if self.random.bool() {
            Err(WriteError::Partial(faults))
        } else {
            Err(WriteError::Refused(faults.remove(0).1))
        }
    }
}

impl<T: Numbered> Writer for Database<T> {
    type Input = T;
    type Record = u64;

    fn encoder(&self) -> impl FnMut(T, &mut Vec<u8>) -> Result<u64, Fault> + Send + 'static {
        let unencodable = self.lock().unencodable;
        move |tuple, _| match tuple.number() {
            number if unencodable(number) => panic!("{number} does not encode"),
            number => Ok(number),
        }
    }

    async fn write(&mut self, batch: Batch<'_, u64>) -> Result<(), WriteError> {
        self.travel().await?;
        let mut tables = self.lock();
        let outcome = tables.insert(batch.records());
        if let Err(WriteError::Partial(faults)) = &outcome {
            let is_taken = |&(at, _): &(usize, &u64)| faults.iter().all(|fault| fault.0 != at);
            tables.rows.extend(batch.records().iter().enumerate().filter(is_taken).map(|it| it.1));
        }
        outcome
    }
}

impl<T: Numbered> Publisher for Database<T> {
    async fn marker(&mut self, shard: &Shard) -> Result<Option<Vec<u8>>, WriteError> {
        self.travel().await?;
        let marker = self.lock().markers.get(&shard.to_string()).cloned();
        self.travel().await.map(|()| marker)
    }

    async fn publish(
        &mut self,
        batch: Batch<'_, u64>,
        advance: Advance<'_>,
    ) -> Result<(), WriteError> {
        let (tables, rows) = (self.0.clone(), batch.records().to_vec());
        let (shard, from, to) =
            (advance.shard.to_string(), advance.from.map(Vec::from), advance.to.to_vec());
        let commit = move || {
            let mut tables = tables.lock();
            if tables.markers.get(&shard) != from.as_ref() {
                return Err(outage("the marker has changed"));
            }
            tables.insert(&rows).map(|()| _ = tables.markers.insert(shard, to))
        };
        self.travel().await?;
        if self.has_mishap() {
            let delay = ms(self.lock().random.u64(0..60));
            tokio::spawn(async move {
                sleep(delay).await;
                _ = commit();
            });
            return Err(WriteError::TooSlow(Fault::transient("no answer yet")));
        }
        commit()?;
        self.travel().await
    }

    async fn forget(&mut self, shard: &Shard) -> Result<(), Fault> {
        self.lock().markers.remove(&shard.to_string());
        Ok(())
    }
}
