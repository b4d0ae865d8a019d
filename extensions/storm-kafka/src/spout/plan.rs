use std::time::SystemTime;

use crate::{Kafka, Topics};

/// What to read, and how.
#[derive(Clone)]
pub struct Plan {
    pub kafka: Kafka,
    pub topics: Topics,
    pub group: String,
    pub start: Start,
    pub is_bounded: bool,
    pub commits: bool,
    pub ignores_group_offsets: bool,
    pub reads_headers: bool,
    pub skips_lost_records: bool,
    /// Whether checkpoints keep its places. It is known once the task opens.
    pub is_stateful: bool,
}

/// Where to start in a topic for which the group has no offsets.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Earliest,
    Latest,
    Time(SystemTime),
    /// Nowhere: that is an error.
    Committed,
}

impl Plan {
    /// Whether a partition with no place in a checkpoint starts at the group's offset.
    pub fn starts_from_group(&self) -> bool {
        self.commits && !self.ignores_group_offsets
    }

    /// If not, the tasks divide the partitions among themselves.
    pub fn joins_group(&self) -> bool {
        self.commits && !self.is_bounded && !self.is_stateful
    }
}
