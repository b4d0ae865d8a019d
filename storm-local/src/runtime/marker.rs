//! Markers follow the data down every forward edge, in the same queues.
//!
//! The tasks that one process has of one component speak with one voice: the last of them to pass a
//! marker sends it to each receiving task. So the number of markers is linear in the number of tasks.
//! A receiver acts on a marker once it has come from every such sender.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use storm_core::End;
use storm_core::engine::Watermark;

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub enum Marker {
    /// With the number of its round.
    Flush(u64),
    /// With the number of its checkpoint.
    Barrier(u64),
    /// With whether the `finish` of a bolt on its way has used state up.
    Finish(End, bool),
    /// It is not aligned: a receiver merges the latest from each sender.
    Watermark(Watermark),
}

/// The tasks that one worker has of one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MarkerSender {
    pub component: usize,
    /// Zero if every worker is in this process.
    pub worker: usize,
}

/// Finds the moment when a marker has come from each of several parties.
pub struct Alignment<Party> {
    parties: usize,
    latest_round: u64,
    flushed: BTreeSet<Party>,
    at_barrier: BTreeSet<Party>,
    finished: BTreeSet<Party>,
    is_state_used_up: bool,
}

impl<Party: Ord> Alignment<Party> {
    pub fn new(parties: usize) -> Self {
        let (flushed, at_barrier, finished) = Default::default();
        Self { parties, latest_round: 0, flushed, at_barrier, finished, is_state_used_up: false }
    }

    /// Returns each marker once: when the last party brings it.
    pub fn arrive(&mut self, mut marker: Marker, from: Party) -> Option<Marker> {
        let arrived = match marker {
            // A later round takes over from one that lost its markers with a worker.
            Marker::Flush(round) if round < self.latest_round => return None,
            Marker::Flush(round) => {
                if round > self.latest_round {
                    self.latest_round = round;
                    self.flushed.clear();
                }
                &mut self.flushed
            }
            Marker::Barrier(_) => {
                // One begins only when the last has been through the whole graph.
                if self.at_barrier.len() == self.parties {
                    self.at_barrier.clear();
                }
                &mut self.at_barrier
            }
            Marker::Watermark(_) => unreachable!("those go to a `Frontier`"),
            Marker::Finish(_, ref mut is_used_up) => {
                self.is_state_used_up |= *is_used_up;
                *is_used_up = self.is_state_used_up;
                &mut self.finished
            }
        };
        (arrived.insert(from) && arrived.len() == self.parties).then_some(marker)
    }
}

/// The watermark of several parties together.
pub struct Frontier<Party> {
    parties: usize,
    latest: BTreeMap<Party, Watermark>,
    merged: Watermark,
}

impl<Party: Ord> Frontier<Party> {
    pub fn new(parties: usize) -> Self {
        Self { parties, latest: BTreeMap::new(), merged: Watermark::START }
    }

    /// Returns theirs together, if that has changed.
    pub fn arrive(&mut self, watermark: Watermark, from: Party) -> Option<Watermark> {
        self.latest.insert(from, watermark);
        let all = self.latest.values().copied();
        let merged = all.reduce(Watermark::merge).filter(|_| self.latest.len() == self.parties)?;
        (std::mem::replace(&mut self.merged, merged) != merged).then_some(merged)
    }
}
