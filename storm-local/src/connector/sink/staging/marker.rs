//! What the destination keeps of a shard: a byte for the version, and a [`Marker`] in postcard.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use storm_core::Fault;

use super::segment::{START_ANEW, Segment};
use crate::connector::sink::publisher::Shard;
use crate::connector::sink::tries::Refusal;

const VERSION: u8 = 1;
/// A marker is rewritten with each batch, so it keeps only this many bytes of refusals' causes.
const MOST_WORDS: usize = 16 << 10;
const FORGOTTEN: &str = "the destination refused it, with so many others that its words were not \
                         kept through a restart";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Marker {
    series: u64,
    /// That of the run which wrote it.
    pub generation: u64,
    /// Every tuple with a lower number has been published or refused.
    pub published: u64,
    /// Those of the latest segment, whose dead letters may be in no checkpoint yet. In order.
    refused: Vec<Refused>,
}

/// Consecutive tuples that were refused alike.
#[derive(Clone, Serialize, Deserialize)]
struct Refused {
    first: u64,
    count: u64,
    tries: u32,
    /// Empty if there was no room for it.
    cause: String,
}

impl Marker {
    /// Reads what the destination has, and checks that it lies within the checkpoint's segment.
    pub fn locate(bytes: Option<&[u8]>, shard: &Shard, segment: &Segment) -> Result<Self, Fault> {
        let stored = bytes.map(|bytes| Self::from_bytes(bytes, shard)).transpose()?;
        let (series, Range { start, end }) = (segment.series(), segment.positions());
        let marker = stored.filter(|stored| stored.series >= series);
        let marker = marker.unwrap_or(Self { series, ..Self::default() });
        if marker.series > series || marker.published > end {
            return Err(Fault::new(format_args!(
                "its destination has output that the checkpoint knows nothing of (shard {shard}), so \
                 either a newer run has taken over, or the store was restored from a backup; use the \
                 latest store, or to write that output again, {START_ANEW}"
            )));
        } else if marker.published < start {
            return Err(Fault::new(format_args!(
                "its destination has {} of the {start} tuples that were published to it (shard \
                 {shard}), so it is another one, was restored from a backup, or has lost its \
                 markers; put it back, or to go on without them, {START_ANEW}",
                marker.published
            )));
        }
        Ok(marker)
    }

    fn from_bytes(bytes: &[u8], shard: &Shard) -> Result<Self, Fault> {
        let marker = bytes.strip_prefix(&[VERSION]).and_then(|it| postcard::from_bytes(it).ok());
        marker.ok_or_else(|| {
            Fault::new(format_args!(
                "the marker of shard {shard} in its destination is damaged, or newer than version \
                 {VERSION}; run the program that wrote it, or {START_ANEW}"
            ))
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, vec![VERSION]).expect("it is plain data")
    }

    /// The marker once all before `published` are dealt with, of which these were refused.
    pub fn advanced<'a>(
        &self,
        published: u64,
        refusals: impl Iterator<Item = (&'a u64, &'a Refusal)>,
        segment: &Segment,
        generation: u64,
    ) -> Self {
        let mut refused = self.refused.clone();
        refused.retain(|earlier| earlier.first >= segment.positions().start);
        let mut words: usize = refused.iter().map(|earlier| earlier.cause.len()).sum();
        for (&first, &Refusal { ref fault, tries }) in refusals {
            let cause = Some(fault.to_string()).filter(|it| words + it.len() <= MOST_WORDS);
            let cause = cause.unwrap_or_default();
            match refused.last_mut().filter(|last| last.first + last.count == first) {
                Some(last) if last.tries == tries && last.cause == cause => last.count += 1,
                _ => {
                    words += cause.len();
                    refused.push(Refused { first, count: 1, tries, cause });
                }
            }
        }
        Self { series: self.series, generation, published, refused }
    }

    /// Each refused tuple from `start` on, with its tries and its cause.
    pub fn refusals(&self, start: u64) -> impl Iterator<Item = (u64, u32, &str)> {
        self.refused.iter().flat_map(move |Refused { first, count, tries, cause }| {
            let cause = if cause.is_empty() { FORGOTTEN } else { cause };
            (start.max(*first)..first + count).map(move |position| (position, *tries, cause))
        })
    }
}
