//! A destination whose faults a test chooses.

use std::io::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use storm_local::{Batch, WriteError, Writer};
use tokio::time::{Instant, sleep};

use crate::support::*;

pub const UNENCODABLE: u64 = u64::MAX;
pub const PANICKING: u64 = u64::MAX - 1;

/// Is given a write's rows, and the time since the store was opened.
type Judge = dyn FnMut(&[u64], Duration) -> Result<(), WriteError> + Send;

#[derive(Clone)]
pub struct Store {
    /// The rows that each write stored.
    pub batches: Log<Vec<u64>>,
    latency: Duration,
    judge: Arc<Mutex<Judge>>,
    /// Until this time a row takes a second, and a write of more than so many times out.
    slowness: (Duration, usize),
    opened: Option<Instant>,
}

pub fn down(is_down: bool) -> Result<(), WriteError> {
    if is_down { Err(WriteError::Outage(Fault::new("the store is down"))) } else { Ok(()) }
}

pub fn refused(is_refused: bool) -> Result<(), WriteError> {
    if is_refused { Err(WriteError::Refused(Fault::permanent("a bad row"))) } else { Ok(()) }
}

impl Store {
    pub fn new(
        latency: Duration,
        judge: impl FnMut(&[u64], Duration) -> Result<(), WriteError> + Send + 'static,
    ) -> Self {
        let (judge, slowness) = (Arc::new(Mutex::new(judge)), (Duration::ZERO, 0));
        Self { batches: Log::new(), latency, judge, slowness, opened: None }
    }

    pub fn slow_until(self, time: Duration, most_rows: usize) -> Self {
        Self { slowness: (time, most_rows), ..self }
    }

    pub fn rows(&self) -> Vec<u64> {
        self.batches.all().concat()
    }
}

impl Writer for Store {
    type Input = u64;
    type Record = u64;

    async fn open(&mut self, _: &Context) -> Result<(), Fault> {
        self.opened = Some(Instant::now());
        Ok(())
    }

    fn encoder(&self) -> impl FnMut(u64, &mut Vec<u8>) -> Result<u64, Fault> + Send + 'static {
        |row, bytes| {
            write!(bytes, "{row}")?;
            assert_ne!(row, PANICKING);
            if row == UNENCODABLE { Err(Fault::permanent("too large")) } else { Ok(row) }
        }
    }

    async fn write(&mut self, batch: Batch<'_, u64>) -> Result<(), WriteError> {
        let (rows, opened) = (batch.records(), self.opened.unwrap());
        assert!(batch.iter().all(|(row, bytes)| row.to_string().as_bytes() == bytes));
        assert_eq!(batch.bytes(), String::from_iter(rows.iter().map(u64::to_string)).as_bytes());
        if let (until, most_rows) = self.slowness
            && opened.elapsed() < until
        {
            sleep(secs(rows.len().min(most_rows) as u64)).await;
            if rows.len() > most_rows {
                return Err(WriteError::TooSlow(Fault::new("no answer")));
            }
        }
        if !self.latency.is_zero() {
            sleep(self.latency).await;
        }
        let outcome = self.judge.lock()(rows, opened.elapsed());
        let is_stored = |at: &usize| match &outcome {
            Err(WriteError::Partial(faults)) => faults.iter().all(|(failed, _)| failed != at),
            whole => whole.is_ok(),
        };
        let stored = Vec::from_iter((0..rows.len()).filter(is_stored).map(|at| rows[at]));
        if !stored.is_empty() {
            self.batches.push(stored);
        }
        outcome
    }
}
