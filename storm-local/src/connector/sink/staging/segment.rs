//! The tuples that one task took between two checkpoints, and the form in which they are saved: a
//! byte for the version, a [`Header`] and a schema in postcard, and the tuples in their codec.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use storm_core::codec::{self, Schema};
use storm_core::{Context, Fault, Tuple, catch_panic};

const VERSION: u8 = 1;

/// The way out when a sink's state no longer suits it.
pub const START_ANEW: &str =
    "give the sink another name, and pass the old one to `Checkpoints::discard`";

pub struct Segment {
    header: Header,
    /// Present if the tuples come from a checkpoint.
    schema: Option<Schema>,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Header {
    /// That of its shard.
    index: usize,
    /// The generation in which the shard's numbers began at 0. They begin again after a time with
    /// fewer tasks, or at least once, and a marker from before then counts for nothing.
    series: u64,
    start: u64,
    end: u64,
}

impl Segment {
    pub fn first(index: usize, series: u64) -> Self {
        Self { header: Header { index, series, start: 0, end: 0 }, schema: None, bytes: Vec::new() }
    }

    /// It has room for about as many tuples.
    pub fn successor(&self) -> Self {
        let header = Header { start: self.header.end, ..self.header };
        Self { header, schema: None, bytes: Vec::with_capacity(self.bytes.len() * 9 / 8) }
    }

    /// This task's share of what all the former tasks saved. That of its own shard is last.
    pub fn inherited(saved: &[impl AsRef<[u8]>], ctx: &Context) -> Result<Vec<Self>, Fault> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Fault::new(format_args!(
                "its saved state cannot be read: {cause}; run the program that saved it, or \
                 {START_ANEW}"
            ))
        };
        let mut segments = Vec::new();
        for (&version, rest) in saved.iter().filter_map(|bytes| bytes.as_ref().split_first()) {
            if version != VERSION {
                return Err(unreadable(&format_args!("it has version {version}, not {VERSION}")));
            }
            let ((header, schema), bytes) = postcard::take_from_bytes::<(Header, _)>(rest)
                .map_err(|error| unreadable(&error))?;
            if header.index % ctx.task_count() == ctx.task_index() {
                segments.push(Self { header, schema, bytes: bytes.to_vec() });
            }
        }
        segments.sort_by_key(|segment| std::cmp::Reverse(segment.index()));
        Ok(segments)
    }

    pub fn to_bytes(&self, schema: &Schema) -> Vec<u8> {
        let front = (self.header, (self.len() > 0).then_some(schema));
        let mut bytes = postcard::to_extend(&front, vec![VERSION]).expect("it is plain data");
        bytes.extend_from_slice(&self.bytes);
        bytes
    }

    pub fn index(&self) -> usize {
        self.header.index
    }

    pub fn series(&self) -> u64 {
        self.header.series
    }

    /// The numbers of its tuples.
    pub fn positions(&self) -> Range<u64> {
        self.header.start..self.header.end
    }

    pub fn len(&self) -> u64 {
        self.header.end - self.header.start
    }

    #[inline]
    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Adds the tuple, unless it cannot be encoded or `verify` cannot read it back.
    #[inline]
    pub fn push<T: Tuple>(&mut self, tuple: &T, verify: Option<Decode<T>>) -> Result<(), Fault> {
        let start = self.bytes.len();
        let pushed = catch_panic(|| {
            codec::encode(tuple, &mut self.bytes)?;
            Ok(verify.map_or(Ok(()), |decode| decode(&mut &self.bytes[start..]).map(drop))?)
        });
        pushed.inspect_err(|_| self.bytes.truncate(start))?;
        self.header.end += 1;
        Ok(())
    }

    pub fn is_of<T: Tuple>(&self) -> bool {
        self.schema.as_ref().is_none_or(|schema| *schema == codec::schema_of::<T>())
    }

    pub fn tuples<T: Tuple>(&self) -> Tuples<'_, T> {
        let fits = self.is_of::<T>();
        Tuples { rest: &self.bytes, next: self.header.start, fits, tuples: PhantomData }
    }
}

/// How much output a sink has had by some checkpoint: the series and the end of each shard that has any.
#[derive(PartialEq)]
pub struct Progress(BTreeMap<usize, (u64, u64)>);

impl Progress {
    /// It takes what a component's tasks saved. That of a spout, which is JSON, counts for nothing.
    pub fn of(saved: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let header =
            |bytes: &[u8]| postcard::from_bytes::<Header>(bytes.strip_prefix(&[VERSION])?).ok();
        let headers = saved.into_iter().filter_map(|bytes| header(bytes.as_ref()));
        Self(headers.filter(|it| it.end > 0).map(|it| (it.index, (it.series, it.end))).collect())
    }

    pub fn tuples(&self) -> u64 {
        self.0.values().map(|(_, end)| end).sum()
    }
}

pub type Decode<T> = fn(&mut &[u8]) -> Result<T, codec::Error>;

/// Reads a segment's tuples, only ever forwards.
pub struct Tuples<'a, T> {
    rest: &'a [u8],
    next: u64,
    /// Tuples of a former type do no harm until one is needed.
    fits: bool,
    tuples: PhantomData<fn() -> T>,
}

impl<T: Tuple> Tuples<'_, T> {
    #[inline]
    pub fn at(&mut self, position: u64) -> Result<T, Fault> {
        if !self.fits {
            return Err(other_type(&"they were saved as another"));
        }
        loop {
            let tuple = codec::decode(&mut self.rest).map_err(|error| other_type(&error))?;
            self.next += 1;
            if self.next > position {
                return Ok(tuple);
            }
        }
    }
}

#[cold]
fn other_type(cause: &dyn std::fmt::Display) -> Fault {
    Fault::new(format_args!(
        "the checkpoint has tuples for it to write that are not of its type: {cause}; run the former \
         program and stop that cleanly, or to drop them, {START_ANEW}"
    ))
}
