use std::time::{Duration, Instant};

use storm_core::catch_panic;
use storm_core::{Blocking, Bolt, Context, Execute, Fault, Input, Source, Tracked, Tuple};

/// Age is checked this many times per `max_age`.
const CHECKS_PER_AGE: u32 = 4;

/// A batch of large tuples is full at this many bytes.
const MOST_BYTES: usize = 32 << 20;

/// A sink that writes its input in batches, and acks each tuple only after its write.
///
/// A batch is written when it has `max_size` tuples or 32 MB, before its first tuple is `max_age`
/// old, and at the end of the input. If the write fails, each half is tried alone, down to single
/// tuples, so that only those at fault fail. A [transient](Fault::transient) error fails the whole
/// batch at once.
///
/// ```
/// # use std::time::Duration;
/// # use storm_local::Batched;
/// let sink = Batched::new(500, Duration::from_millis(200), |rows: &[String]| {
///     println!("writing {} rows", rows.len());
///     Ok(())
/// });
/// ```
pub struct Batched<T, W> {
    max_size: usize,
    max_age: Duration,
    write: W,
    tuples: Vec<T>,
    receipts: Vec<Tracked<()>>,
    bytes: usize,
    began: Option<Instant>,
}

impl<T, W: FnMut(&[T]) -> Result<(), Fault>> Batched<T, W> {
    /// A sink that calls `write` with up to `max_size` tuples. A tuple may be written twice, so
    /// `write` should be atomic or idempotent.
    pub fn new(max_size: usize, max_age: Duration, write: W) -> Self {
        Self {
            max_size,
            max_age,
            write,
            tuples: Vec::new(),
            receipts: Vec::new(),
            bytes: 0,
            began: None,
        }
    }

    fn check_period(&self) -> Duration {
        (self.max_age / CHECKS_PER_AGE).max(Duration::from_millis(1))
    }

    fn write_all(&mut self) {
        (self.bytes, self.began) = (0, None);
        let mut receipts = self.receipts.drain(..);
        // A stack, so that parts are written, and their receipts taken, in order.
        let mut parts = vec![&self.tuples[..]];
        while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
            match catch_panic(|| (self.write)(part)) {
                Ok(()) => receipts.by_ref().take(part.len()).for_each(Tracked::ack),
                Err(fault) if part.len() == 1 || fault.is_transient() => {
                    receipts
                        .by_ref()
                        .take(part.len())
                        .for_each(|receipt| receipt.fail_with(fault.clone()));
                }
                Err(_) => {
                    // Shows progress, as the search may outlast the timeout that one write fits in.
                    receipts.as_slice()[0].reset_timeout();
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
            }
        }
        self.tuples.clear();
    }
}

impl<T, W: Clone> Clone for Batched<T, W> {
    fn clone(&self) -> Self {
        let Self { max_size, max_age, .. } = *self;
        Self {
            max_size,
            max_age,
            write: self.write.clone(),
            tuples: Vec::new(),
            receipts: Vec::new(),
            bytes: 0,
            began: None,
        }
    }
}

impl<T: Tuple, W: FnMut(&[T]) -> Result<(), Fault> + Send + 'static> Bolt for Batched<T, W> {
    type Outputs = ();
    type Mode = Blocking;

    fn tick_period(&self) -> Option<Duration> {
        Some(self.check_period())
    }

    fn tick(&mut self, (): &mut (), ctx: &Context) -> Result<(), Fault> {
        let age_at_next_check = |began| (ctx.now() - began) + self.check_period();
        if self.began.map(age_at_next_check).is_some_and(|age| age > self.max_age) {
            self.write_all();
        }
        Ok(())
    }

    fn flush(&mut self, (): &mut (), _: &Context) -> Result<(), Fault> {
        self.write_all();
        Ok(())
    }
}

impl<T: Tuple, W: FnMut(&[T]) -> Result<(), Fault> + Send + 'static> Execute<T> for Batched<T, W> {
    fn execute(
        &mut self,
        input: Input<'_, T>,
        (): &mut (),
        _: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let (tuple, receipt) = input.track_as_queued().into_parts();
        self.began.get_or_insert_with(|| ctx.now());
        self.bytes += size_of::<T>() + tuple.heap_bytes();
        self.tuples.push(tuple);
        self.receipts.push(receipt);
        if self.tuples.len() >= self.max_size || self.bytes >= MOST_BYTES {
            self.write_all();
        }
        Ok(())
    }
}
