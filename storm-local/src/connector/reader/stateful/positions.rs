//! The positions that a task saves, and how those of all former tasks are merged.
//!
//! Only a reader knows which task reads a partition, or whether any does. So the first task saves
//! again all that it inherited, and each task saves what it has read itself. Each position has the
//! generation in which it was read, and in a merge the latest wins.
//!
//! ```json
//! {"version":1,"losses":null,"partitions":{"orders/0":{"read_in":7,"position":1250}}}
//! ```
//!
//! `losses` are those that a run has yet to end with. If the spout makes watermarks, a partition
//! also has the `latest` event time that it has emitted.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, HashSet};
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use storm_core::{Fault, Timestamp};

use crate::connector::reader::context::{Losses, ReaderContext};
use crate::connector::reader::traits::Records;

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
pub struct Saved<P> {
    partitions: BTreeMap<String, Entry<P>>,
    losses: Option<Losses>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry<P> {
    /// `None` if this is only where the partition was to start.
    read_in: Option<u64>,
    pub position: P,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest: Option<Timestamp>,
}

pub struct Positions<B> {
    generation: u64,
    /// The JSON of each partition's name and entry, so that a save encodes only those that moved.
    members: BTreeMap<String, Vec<u8>>,
    /// The partitions of which another task may save an older position.
    known_elsewhere: HashSet<String>,
    records: PhantomData<fn() -> B>,
}

impl<B: Records> Positions<B> {
    pub fn new(generation: u64) -> Self {
        let (members, known_elsewhere) = Default::default();
        Self { generation, members, known_elsewhere, records: PhantomData }
    }

    /// Returns the position of every partition that the former tasks knew.
    pub fn inherit(
        &mut self,
        saved: &[impl AsRef<[u8]>],
        ctx: &ReaderContext,
    ) -> Result<BTreeMap<String, Entry<B::Position>>, Fault> {
        let mut saved = decode_all::<B::Position>(saved)?;
        let (is_first, mut positions) = (ctx.task_index() == 0, BTreeMap::new());
        if is_first {
            saved.iter_mut().filter_map(|it| it.losses.take()).for_each(|it| ctx.add_losses(it));
        }
        for (name, entry) in merge(saved)? {
            self.known_elsewhere.insert(name.clone());
            if !B::is_gone(&entry.position) {
                if is_first {
                    self.set(name.clone(), &entry)?;
                }
                positions.insert(name, entry);
            }
        }
        Ok(positions)
    }

    /// Keeps where a partition is to start, unless it was inherited. Returns whether it did.
    pub fn pin(&mut self, name: &str, position: &B::Position) -> Result<bool, Fault> {
        let is_new = self.known_elsewhere.insert(name.to_owned());
        if is_new {
            self.set(name.to_owned(), &Entry { read_in: None, position, latest: None })?;
        }
        Ok(is_new)
    }

    pub fn advance(
        &mut self,
        name: String,
        position: &B::Position,
        latest: Timestamp,
    ) -> Result<(), Fault> {
        if B::is_gone(position) && !self.known_elsewhere.contains(&name) {
            self.members.remove(&name);
            return Ok(());
        }
        let latest = (latest > Timestamp::MIN).then_some(latest);
        self.set(name, &Entry { read_in: Some(self.generation), position, latest })
    }

    pub fn encode(&self, losses: Option<Losses>) -> Result<Vec<u8>, Fault> {
        let members: Vec<_> = self.members.values().map(Vec::as_slice).collect();
        if members.is_empty() && losses.is_none() {
            return Ok(Vec::new());
        }
        let losses = serde_json::to_string(&losses)?;
        let start = format!(r#"{{"version":{VERSION},"losses":{losses},"partitions":{{"#);
        Ok([start.as_bytes(), &members.join(&b','), b"}}"].concat())
    }

    fn set(&mut self, name: String, entry: &Entry<impl Serialize>) -> Result<(), Fault> {
        let mut member = serde_json::to_vec(&name)?;
        member.push(b':');
        serde_json::to_writer(&mut member, entry).map_err(|error| {
            Fault::new(format_args!("the position of `{name}` cannot be saved as JSON: {error}"))
        })?;
        self.members.insert(name, member);
        Ok(())
    }
}

fn merge<P: PartialEq>(saved: Vec<Saved<P>>) -> Result<BTreeMap<String, Entry<P>>, Fault> {
    let mut merged = BTreeMap::<_, Entry<P>>::new();
    for (name, entry) in saved.into_iter().flat_map(|task| task.partitions) {
        match merged.entry(name) {
            Slot::Vacant(slot) => _ = slot.insert(entry),
            Slot::Occupied(mut slot) if entry.read_in > slot.get().read_in => {
                slot.insert(entry);
            }
            Slot::Occupied(slot) => {
                let is_tie = entry.read_in.is_some() && entry.read_in == slot.get().read_in;
                if is_tie && entry.position != slot.get().position {
                    return Err(Fault::new(format_args!(
                        "two of its tasks were reading `{}`, so there is no one position to go \
                             on from; its reader must give each partition to one task",
                        slot.key()
                    )));
                }
            }
        }
    }
    Ok(merged)
}

pub fn decode_all<P: for<'de> Deserialize<'de>>(
    saved: &[impl AsRef<[u8]>],
) -> Result<Vec<Saved<P>>, Fault> {
    saved.iter().map(AsRef::as_ref).filter(|bytes| !bytes.is_empty()).map(decode).collect()
}

fn decode<P: for<'de> Deserialize<'de>>(bytes: &[u8]) -> Result<Saved<P>, Fault> {
    let foreign = |error| {
        Fault::new(format_args!(
            "the checkpoint holds positions of another kind of source ({error}); put that spout \
             back, or discard its state"
        ))
    };
    match serde_json::from_slice::<Header>(bytes).map_err(foreign)?.version {
        VERSION => serde_json::from_slice(bytes).map_err(foreign),
        other => Err(Fault::new(format_args!(
            "its saved positions are of version {other}, and this program reads version \
             {VERSION}; run the program that saved them, or a newer one"
        ))),
    }
}
