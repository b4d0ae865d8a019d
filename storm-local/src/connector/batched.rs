use std::future::ready;
use std::marker::PhantomData;
use std::time::Duration;

use storm_core::{Fault, Tuple, catch_panic};

use super::sink::{Batch, Sink, WriteError, Writer};

/// A batch of large tuples is full at this many bytes.
const MOST_BYTES: usize = 32 << 20;

/// A [`Sink`] that gives each batch to a closure, and acks its tuples when that returns.
///
/// A batch is written when it has `max_size` tuples or 32 MB, before its first tuple is `max_age`
/// old, and at the end of the input. A [transient](Fault::transient) error is an outage: the same
/// batch is tried again until it succeeds. After any other error or a panic, each half is tried
/// alone, down to single tuples, so that only those at fault fail.
///
/// In a stateful topology a batch is also written at each checkpoint, and a tuple that keeps failing
/// goes to this bolt's `dead_letters`. A restart writes again all that came after the last checkpoint.
///
/// ```
/// # use std::time::Duration;
/// # use storm_local::Batched;
/// let sink = Batched::new(500, Duration::from_millis(200), |rows: &[String]| {
///     println!("writing {} rows", rows.len());
///     Ok(())
/// });
/// ```
#[derive(Clone)]
pub struct Batched<T: Tuple, W: FnMut(&[T]) -> Result<(), Fault> + Send + 'static> {
    sink: Sink<Closure<T, W>>,
}

impl<T: Tuple, W: FnMut(&[T]) -> Result<(), Fault> + Send + 'static> Batched<T, W> {
    /// A sink that calls `write` with up to `max_size` tuples. A tuple may be written twice, so
    /// `write` should be atomic or idempotent.
    pub fn new(max_size: usize, max_age: Duration, write: W) -> Self {
        let sink = Sink::new(Closure(write, PhantomData));
        Self { sink: sink.batch(max_size, max_age).max_bytes(MOST_BYTES) }
    }
}

crate::forward_to_sink!(Batched<T, W> where W: FnMut(&[T]) -> Result<(), Fault> + Send + 'static);

#[derive(Clone)]
struct Closure<T, W>(W, PhantomData<fn(T)>);

impl<T: Tuple, W: FnMut(&[T]) -> Result<(), Fault> + Send + 'static> Writer for Closure<T, W> {
    type Input = T;
    type Record = T;

    fn encoder(&self) -> impl FnMut(T, &mut Vec<u8>) -> Result<T, Fault> + Send + 'static {
        |tuple, _| Ok(tuple)
    }

    // An `async fn` would hold the batch, and so need tuples to be `Sync`.
    fn write(
        &mut self,
        batch: Batch<'_, T>,
    ) -> impl Future<Output = Result<(), WriteError>> + Send {
        ready(catch_panic(|| (self.0)(batch.records())).map_err(|fault| match fault {
            _ if fault.is_transient() => WriteError::Outage(fault),
            _ => WriteError::Refused(fault),
        }))
    }
}
