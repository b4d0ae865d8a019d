//! What a task shows of its part in checkpoints.

use std::collections::{BTreeMap, VecDeque};

use storm_core::engine::{SavedState, Snapshot};

use crate::metrics::StateSize;

#[derive(Default)]
pub struct SaveRecord {
    /// The last barrier that it has saved for, in this attempt.
    pub barrier: u64,
    /// `None` with no store, and until it has a log of its own.
    pub size: Option<StateSize>,
    /// By state: the size of each part of its log, oldest first.
    logs: BTreeMap<String, VecDeque<u64>>,
}

impl SaveRecord {
    /// The task at `index` of `count` carries on its logs, unless that count has changed.
    pub fn note_restore(&mut self, states: &[SavedState], (index, count): (usize, usize)) {
        for state in states.iter().filter(|state| state.logs.len() == count) {
            let parts = state.logs[index].iter().map(|part| part.len() as u64);
            self.logs.insert(state.spec.name.clone(), parts.collect());
            self.measure(0);
        }
    }

    pub fn note_snapshots(&mut self, snapshots: &[Snapshot]) {
        let mut former = std::mem::take(&mut self.logs);
        for snapshot @ Snapshot { spec, keeps, .. } in snapshots {
            let mut log = former.remove(&spec.name).unwrap_or_default();
            log.drain(..log.len().saturating_sub(*keeps));
            log.extend(Some(snapshot.size() as u64).filter(|&size| size > 0));
            self.logs.insert(spec.name.clone(), log);
        }
        if !snapshots.is_empty() {
            self.measure(snapshots.iter().map(|snapshot| snapshot.size() as u64).sum());
        }
    }

    fn measure(&mut self, written: u64) {
        self.size = Some(StateSize { stored: self.logs.values().flatten().sum(), written });
    }
}
