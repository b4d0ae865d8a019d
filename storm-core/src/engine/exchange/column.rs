//! The few operations on tuples that must be compiled for their type.
//!
//! Routing calls these once per batch. So all the rest is compiled once, however many tuple types a
//! program has.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::vec::IntoIter;

use super::choices::{Choices, NOWHERE};
use super::room::{self, with_room};
use crate::{AnyTuple, Tuple, codec};

/// One stream's emits, before they are routed. This is a `Vec<T>`.
pub trait Column: Any + Send {
    fn count(&self) -> usize;
    fn at(&self, index: usize) -> &dyn AnyTuple;
    fn copy(&self) -> Box<dyn Column>;
    /// Drops all but the first few.
    fn keep(&mut self, count: usize);
    /// Moves in the tuples of a column of the same type.
    fn absorb(&mut self, other: &mut dyn Column);
    fn buckets(&self, channels: usize) -> Box<dyn Buckets>;
}

/// One stream's tuples that are gathering in each channel to a bolt. This is a `Vec<Vec<T>>`.
pub trait Buckets: Send {
    fn tuple_size(&self) -> usize;
    fn count(&self, channel: usize) -> usize;
    /// The memory that a channel's tuples take, less the first `skipped`.
    fn bytes_after(&self, channel: usize, skipped: usize) -> usize;
    /// Gives each channel its count of neighbouring tuples. An empty one gets room for `batch`.
    fn deal(&mut self, column: &mut dyn Column, counts: &[usize], batch: usize);
    /// Sends each tuple to the channels chosen for it. An empty one gets room for `batch`.
    fn scatter(&mut self, column: &mut dyn Column, choices: &Choices, batch: usize);
    fn take(&mut self, channel: usize) -> Box<dyn Received>;
}

/// One stream's tuples in a batch. This is a `vec::IntoIter<T>`.
pub trait Received: Any + Send {
    fn count(&self) -> usize;
    /// Takes the next tuple without executing it.
    fn skip_one(&mut self) -> Box<dyn AnyTuple>;
    /// Copies of the next few.
    fn copy(&self, count: usize) -> Box<dyn Column>;
    /// Appends tuples until one brings `out` to `enough` bytes, and returns how many.
    fn encode(
        &self,
        tuples: Range<usize>,
        out: &mut Vec<u8>,
        enough: usize,
    ) -> Result<usize, codec::Error>;
}

#[inline]
pub fn typed<T: Tuple>(column: &mut dyn Column) -> &mut Vec<T> {
    (column as &mut dyn Any).downcast_mut().expect("edges are typed")
}

impl<T: Tuple> Column for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn at(&self, index: usize) -> &dyn AnyTuple {
        &self[index]
    }

    fn copy(&self) -> Box<dyn Column> {
        Box::new(self.clone())
    }

    fn keep(&mut self, count: usize) {
        self.truncate(count);
    }

    fn absorb(&mut self, other: &mut dyn Column) {
        self.append(typed(other));
    }

    fn buckets(&self, channels: usize) -> Box<dyn Buckets> {
        Box::new(vec![Self::new(); channels])
    }
}

impl<T: Tuple> Buckets for Vec<Vec<T>> {
    fn tuple_size(&self) -> usize {
        size_of::<T>()
    }

    fn count(&self, channel: usize) -> usize {
        self[channel].len()
    }

    fn bytes_after(&self, channel: usize, skipped: usize) -> usize {
        self[channel][skipped..].iter().map(|tuple| size_of::<T>() + tuple.heap_bytes()).sum()
    }

    fn deal(&mut self, column: &mut dyn Column, counts: &[usize], batch: usize) {
        let tuples = typed::<T>(column);
        let total = tuples.len();
        // From the back, so that the first channel can have the buffer itself.
        for (bucket, &count) in self.iter_mut().zip(counts).rev().filter(|&(_, &count)| count > 0) {
            let kept = tuples.len() - count;
            if kept == 0 && bucket.is_empty() && count * 4 >= total {
                *bucket = std::mem::take(tuples);
                continue;
            }
            if bucket.capacity() == 0 {
                *bucket = with_room(count.max(batch));
            }
            bucket.extend(tuples.drain(kept..));
        }
    }

    fn scatter(&mut self, column: &mut dyn Column, choices: &Choices, batch: usize) {
        let (column, buckets) = (typed::<T>(column), &mut self[..]);
        if !choices.extras.is_empty() {
            return scatter_copies(column, choices, buckets, batch);
        }
        let mut tuples = std::mem::take(column).into_iter();
        let mut firsts = choices.firsts[..tuples.len()].iter();
        // `try_for_each` moves each tuple whole, where `next` would take it apart.
        tuples.try_for_each(|tuple| firsts.next().map(|&at| put(buckets, at, tuple, batch)));
        *column = reclaim(tuples);
    }

    fn take(&mut self, channel: usize) -> Box<dyn Received> {
        Box::new(std::mem::take(&mut self[channel]).into_iter())
    }
}

impl<T: Tuple> Received for IntoIter<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn skip_one(&mut self) -> Box<dyn AnyTuple> {
        Box::new(self.next().expect("the labels count it"))
    }

    fn copy(&self, count: usize) -> Box<dyn Column> {
        Box::new(self.as_slice()[..count].to_vec())
    }

    fn encode(
        &self,
        tuples: Range<usize>,
        out: &mut Vec<u8>,
        enough: usize,
    ) -> Result<usize, codec::Error> {
        let (tuples, mut count) = (&self.as_slice()[tuples], 0);
        while count < tuples.len() && out.len() < enough {
            codec::encode(&tuples[count], out)?;
            count += 1;
        }
        Ok(count)
    }
}

/// The buffer of an iterator that has ended.
fn reclaim<T>(emptied: IntoIter<T>) -> Vec<T> {
    // Through an adapter, `collect` reuses the allocation however little is left in it.
    #[expect(clippy::map_identity)]
    emptied.map(std::convert::identity).collect()
}

#[inline(never)]
fn scatter_copies<T: Clone>(
    column: &mut Vec<T>,
    choices: &Choices,
    buckets: &mut [Vec<T>],
    batch: usize,
) {
    let mut extras = &choices.extras[..];
    for (at, tuple) in column.drain(..).enumerate() {
        while let [(of, position), rest @ ..] = extras
            && *of == at
        {
            put(buckets, *position, tuple.clone(), batch);
            extras = rest;
        }
        put(buckets, choices.firsts[at], tuple, batch);
    }
}

#[inline(always)]
fn put<T>(buckets: &mut [Vec<T>], position: usize, tuple: T, batch: usize) {
    let targets = buckets.len();
    match buckets.get_mut(position) {
        Some(bucket) => room::push(bucket, ManuallyDrop::new(tuple), batch),
        None if position == NOWHERE => {}
        None => no_such_target(position, targets),
    }
}

#[cold]
fn no_such_target(position: usize, targets: usize) -> ! {
    panic!(
        "the grouping chose position {position} of {targets} targets; `Chosen::add` takes a \
         position in `Subscription::targets`, not a task id"
    )
}
