//! The parts that one worker's tasks added to one state's logs at one barrier.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::envelope::{self, Flaw};
use super::names::FileId;

/// By the index of the task that saved each.
pub type Parts = BTreeMap<usize, Bytes>;
/// The same before they are stored, each in chunks.
pub type NewParts = BTreeMap<usize, Vec<Bytes>>;

#[derive(Serialize, Deserialize)]
struct Header {
    id: FileId,
    store_id: u64,
    /// Each part's task and length. The parts follow, end to end.
    parts: Vec<(usize, usize)>,
}

pub fn encode(store_id: u64, id: FileId, parts: NewParts) -> Vec<Bytes> {
    let lengths = parts.iter().map(|(&task, part)| (task, part.iter().map(Bytes::len).sum()));
    let header = Header { id, store_id, parts: lengths.collect() };
    envelope::seal(&header, parts.into_values().flatten().collect())
}

/// The parts are slices of `file`.
pub fn decode(store_id: u64, id: FileId, file: &Bytes) -> Result<Parts, Flaw> {
    let (header, mut payload) = envelope::open::<Header>(file)?;
    if (header.store_id, header.id) != (store_id, id) {
        return Err(Flaw::Damaged("belongs to another checkpoint"));
    }
    let split = |(task, length)| {
        let part = (length <= payload.len()).then(|| payload.split_to(length));
        Ok((task, part.ok_or(Flaw::Damaged("is cut short"))?))
    };
    header.parts.into_iter().map(split).collect()
}
