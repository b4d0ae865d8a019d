use serde::{Deserialize, Serialize};

use crate::id::Id;

/// How far a stream has been read. Checkpoints keep this.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub last_read: Id,
    /// How many entries there have been up to there, if that is known. Only this can tell a trim
    /// that stopped at the place from one that went past it.
    pub read: Option<u64>,
}

impl Place {
    /// The place once the entries with these ids, which are next, have been read too.
    pub fn after(self, mut ids: impl DoubleEndedIterator<Item = Id> + ExactSizeIterator) -> Self {
        let read = self.read.map(|read| read + ids.len() as u64);
        Self { last_read: ids.next_back().unwrap_or(self.last_read), read }
    }
}
