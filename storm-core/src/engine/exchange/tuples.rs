//! The few operations on tuples that must be compiled for their type.
//!
//! Routing and acking call these once per batch. So all the rest is compiled once, however many
//! tuple types a program has.

use std::any::Any;

use super::divide::{Choices, NOWHERE};
use super::pool;
use crate::{AnyTuple, Tuple, codec};

/// A stream's emits, before they are routed. This is a `Vec<T>`.
pub trait Staged: Any + Send {
    fn count(&self) -> usize;
    fn copy(&self) -> Box<dyn Staged>;
    fn copy_last(&self) -> Box<dyn AnyTuple>;
    fn discard(&mut self);
    fn buckets(&self, lanes: usize) -> Box<dyn Buckets>;
}

/// The tuples that are gathering in each lane of an edge. This is a `Vec<Vec<T>>`.
pub trait Buckets: Send {
    fn tuple_bytes(&self) -> usize;
    fn count(&self, lane: usize) -> usize;
    fn reserve(&mut self, lane: usize, tuples: usize);
    /// Gives each lane its count of neighbouring tuples.
    fn deal(&mut self, staged: &mut dyn Staged, counts: &[usize]);
    /// Sends each tuple to the lanes chosen for it.
    fn scatter(&mut self, staged: &mut dyn Staged, choices: &Choices);
    /// Empties a lane into a `vec::IntoIter<T>`.
    fn take(&mut self, lane: usize) -> Box<dyn Any + Send>;
    /// Empties a lane into pieces that each end with the tuple that brings them to `bytes`.
    fn encode(&mut self, lane: usize, bytes: usize) -> Result<Vec<Encoded>, codec::Error>;
}

/// Tuples on their way to another worker.
pub struct Encoded {
    pub count: usize,
    pub bytes: Vec<u8>,
}

impl Encoded {
    /// This runs on the receiving task's thread, which is the one that will free the tuples.
    pub fn decode<T: Tuple>(&self) -> Result<Vec<T>, codec::Error> {
        let mut source = &self.bytes[..];
        let mut tuples = pool::take(self.count);
        for _ in 0..self.count {
            tuples.push(codec::decode(&mut source)?);
        }
        if source.is_empty() { Ok(tuples) } else { Err(codec::Error::malformed("some are left")) }
    }
}

#[inline]
pub fn typed<T: Tuple>(staged: &mut dyn Staged) -> &mut Vec<T> {
    (staged as &mut dyn Any).downcast_mut().expect("links are typed")
}

impl<T: Tuple> Staged for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn copy(&self) -> Box<dyn Staged> {
        Box::new(self.clone())
    }

    fn copy_last(&self) -> Box<dyn AnyTuple> {
        self[self.len() - 1].to_boxed()
    }

    fn discard(&mut self) {
        self.clear();
    }

    fn buckets(&self, lanes: usize) -> Box<dyn Buckets> {
        Box::new(vec![Self::new(); lanes])
    }
}

impl<T: Tuple> Buckets for Vec<Vec<T>> {
    fn tuple_bytes(&self) -> usize {
        size_of::<T>()
    }

    fn count(&self, lane: usize) -> usize {
        self[lane].len()
    }

    fn reserve(&mut self, lane: usize, tuples: usize) {
        self[lane] = pool::take(tuples);
    }

    fn deal(&mut self, staged: &mut dyn Staged, counts: &[usize]) {
        let staged = typed::<T>(staged);
        let total = staged.len();
        for (lane, &count) in self.iter_mut().zip(counts).rev().filter(|&(_, &count)| count > 0) {
            let kept = staged.len() - count;
            if kept == 0 && lane.is_empty() {
                *lane = std::mem::replace(staged, pool::take(total));
                continue;
            }
            if lane.is_empty() {
                *lane = pool::take(count);
            }
            lane.extend(staged.drain(kept..));
        }
    }

    fn scatter(&mut self, staged: &mut dyn Staged, choices: &Choices) {
        let (staged, lanes) = (typed::<T>(staged), &mut self[..]);
        if !choices.extras.is_empty() {
            return scatter_copies(staged, choices, lanes);
        }
        let mut tuples = std::mem::take(staged).into_iter();
        let mut firsts = choices.firsts[..tuples.len()].iter();
        // `try_for_each` moves each tuple whole, where `next` would take it apart.
        tuples.try_for_each(|tuple| firsts.next().map(|&lane| put(lanes, lane, tuple)));
        *staged = pool::reclaim(tuples);
    }

    fn take(&mut self, lane: usize) -> Box<dyn Any + Send> {
        Box::new(std::mem::take(&mut self[lane]).into_iter())
    }

    fn encode(&mut self, lane: usize, most: usize) -> Result<Vec<Encoded>, codec::Error> {
        let (tuples, mut pieces) = (std::mem::take(&mut self[lane]), Vec::new());
        let mut rest = &tuples[..];
        while !rest.is_empty() {
            let guess = (size_of_val(rest) / 2).min(most).next_power_of_two();
            let (mut count, mut bytes) = (0, Vec::with_capacity(guess));
            while count < rest.len() && bytes.len() < most {
                if let Err(error) = codec::encode(&rest[count], &mut bytes) {
                    if error.is_too_deep() {
                        // The run ends, and dropping such a tuple could overflow the stack.
                        std::mem::forget(tuples);
                    }
                    return Err(error);
                }
                count += 1;
            }
            rest = &rest[count..];
            pieces.push(Encoded { count, bytes });
        }
        Ok(pieces)
    }
}

#[inline(never)]
fn scatter_copies<T: Clone>(staged: &mut Vec<T>, choices: &Choices, lanes: &mut [Vec<T>]) {
    let (mut extras, mut at) = (&choices.extras[..], 0);
    for tuple in staged.drain(..) {
        while let [(of, lane), rest @ ..] = extras
            && *of == at
        {
            put(lanes, *lane, tuple.clone());
            extras = rest;
        }
        put(lanes, choices.firsts[at], tuple);
        at += 1;
    }
}

#[inline(always)]
fn put<T>(lanes: &mut [Vec<T>], position: usize, tuple: T) {
    match lanes.get_mut(position) {
        // With nothing here that could unwind, the tuple need not pass through the stack.
        Some(lane) if lane.len() < lane.capacity() => lane.push(tuple),
        None if position == NOWHERE => {}
        _ => put_slowly(lanes, position, tuple),
    }
}

#[cold]
#[inline(never)]
fn put_slowly<T>(lanes: &mut [Vec<T>], position: usize, tuple: T) {
    let targets = lanes.len();
    lanes.get_mut(position).unwrap_or_else(|| no_such_target(position, targets)).push(tuple);
}

#[cold]
fn no_such_target(position: usize, targets: usize) -> ! {
    panic!(
        "the grouping chose position {position} of {targets} targets; `Chosen::add` takes a \
         position in `Subscription::targets`, not a task id"
    )
}
