//! State that is saved whole: a spout's position, and the bytes of a connector's loop.

use std::any::Any;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use crate::checkpoint::snapshot::{Snapshot, StateSpec};
use crate::codec::{Error, Schema};

/// A `Position` of any type.
pub trait AnyPosition: Any {
    fn schema(&self) -> Schema;
    /// Replaces the bytes with its own.
    fn encode(&self, bytes: &mut Vec<u8>) -> Result<(), Error>;
    fn decode(&mut self, bytes: &[u8]) -> Result<(), Error>;
}

/// A log of one part at most.
pub struct Whole {
    spec: Arc<StateSpec>,
    /// The digest of that part.
    stored: Option<u128>,
}

impl Whole {
    pub fn new(spec: Arc<StateSpec>, stored: Option<&[u8]>) -> Self {
        Self { spec, stored: stored.map(xxh3_128) }
    }

    pub fn save(&mut self, part: Vec<u8>) -> Snapshot {
        let digest = (!part.is_empty()).then(|| xxh3_128(&part));
        if std::mem::replace(&mut self.stored, digest) == digest {
            return self.unchanged();
        }
        Snapshot { spec: self.spec.clone(), keeps: 0, part }
    }

    pub fn unchanged(&self) -> Snapshot {
        Snapshot { spec: self.spec.clone(), keeps: self.stored.iter().count(), part: Vec::new() }
    }
}
