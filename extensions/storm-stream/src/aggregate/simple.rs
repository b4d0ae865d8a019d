use storm_core::{Fault, Tuple};

use super::contract::Aggregate;
use super::order;

/// How many tuples there are.
#[derive(Clone, Copy, Debug)]
pub struct Count;

impl<T> Aggregate<T> for Count {
    type Acc = u64;
    type Output = u64;

    fn start(&self) -> u64 {
        0
    }

    #[inline]
    fn add(&self, count: &mut u64, _: T) {
        *count += 1;
    }

    #[inline]
    fn merge(&self, earlier: u64, later: u64) -> u64 {
        earlier + later
    }

    fn result(&self, count: u64) -> Result<u64, Fault> {
        Ok(count)
    }
}

/// A call that may be undone copies the accumulator, so that is kept short.
const CHUNK: usize = 8;

/// The tuples themselves: in order of time if they have one, and otherwise of arrival.
#[derive(Clone, Copy, Debug)]
pub struct Collect;

impl<T: Tuple> Aggregate<T> for Collect {
    type Acc = Vec<T>;
    type Output = Vec<T>;

    const GROWS: bool = true;

    fn start(&self) -> Vec<T> {
        Vec::new()
    }

    #[inline]
    fn add(&self, tuples: &mut Vec<T>, tuple: T) {
        tuples.push(tuple);
    }

    fn merge(&self, mut earlier: Vec<T>, later: Vec<T>) -> Vec<T> {
        earlier.extend(later);
        earlier
    }

    fn result(&self, mut tuples: Vec<T>) -> Result<Vec<T>, Fault> {
        if T::HAS_TIME {
            tuples.sort_by(order::compare);
        }
        Ok(tuples)
    }

    #[inline]
    fn is_full(&self, tuples: &Vec<T>) -> bool {
        tuples.len() >= CHUNK
    }
}
