//! State that is saved whole: a spout's position, and the bytes of a connector's loop.

use std::any::Any;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use crate::checkpoint::snapshot::{Snapshot, StateSpec};
use crate::codec::decoder::Decoder;
use crate::codec::{Error, Schema};

/// The byte before a saved position.
pub const POSITION_VERSION: u8 = 1;

/// A `Position` of any type.
pub trait AnyPosition: Any {
    fn schema(&self) -> Schema;
    /// Replaces the bytes with its own.
    fn encode(&self, bytes: &mut Vec<u8>) -> Result<(), Error>;
    fn decode(&mut self, input: &mut Decoder<'_>) -> Result<(), Error>;
}

/// What follows the version in a saved position.
pub fn position_bytes(part: &[u8]) -> Result<&[u8], Error> {
    let bytes = part.strip_prefix(&[POSITION_VERSION]);
    bytes.ok_or_else(|| Error::malformed("a later release wrote them"))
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
        Snapshot { spec: self.spec.clone(), keeps: 0, part: vec![part.into()] }
    }

    pub fn unchanged(&self) -> Snapshot {
        Snapshot { spec: self.spec.clone(), keeps: self.stored.iter().count(), part: Vec::new() }
    }
}
