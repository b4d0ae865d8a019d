//! A spout for stateful topologies.

use std::time::Duration;

use storm_core::prelude::*;
use storm_macros::spout;

/// Emits the numbers below an end, and goes on from its checkpoint.
#[derive(Clone)]
pub struct Counting {
    end: u64,
    pace: Option<(u64, Duration)>,
}

#[spout]
impl Counting {
    /// As fast as it may.
    pub fn below(end: u64) -> Self {
        Self { end, pace: None }
    }

    /// Pauses after every `count` numbers.
    pub fn paced(self, count: u64, pause: Duration) -> Self {
        Self { pace: Some((count, pause)), ..self }
    }

    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
        if **next >= self.end {
            return Next::Done;
        }
        out.emit(**next);
        **next += 1;
        match self.pace {
            Some((count, pause)) if next.is_multiple_of(count) => Next::Sleep(pause),
            _ => Next::Ready,
        }
    }
}
