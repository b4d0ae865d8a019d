use std::fmt;

use serde::{Deserialize, Serialize};

/// Names one task of a topology, for as long as it runs.
///
/// Ids count from 1, through the components in the order that they were declared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId(u32);

impl TaskId {
    #[inline]
    pub(crate) fn new(number: u32) -> Self {
        Self(number)
    }

    /// The id as a number.
    #[inline]
    pub fn number(self) -> u32 {
        self.0
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
