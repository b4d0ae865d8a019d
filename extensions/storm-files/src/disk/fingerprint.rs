//! Knows a file by its content, under any name and after it has been copied or compressed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::stamp::{Stamp, race, revision};
use crate::compression::{self, Stream};

pub const HEAD_BYTES: u64 = 1_024;
const TAIL_BYTES: u64 = 4_096;

/// Stands for the first `length` bytes of a file, by both their ends. The head alone would not tell
/// apart logs that begin with the same banner.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub length: u64,
    pub head_xxh3: u64,
    /// Version 1 of the position file has none.
    pub tail_xxh3: Option<u64>,
}

impl Fingerprint {
    fn new(length: u64, head: &[u8], tail: &[u8]) -> Self {
        Self { length, head_xxh3: xxh3_64(head), tail_xxh3: Some(xxh3_64(tail)) }
    }

    pub fn of_nothing() -> Self {
        Self::new(0, &[], &[])
    }

    fn admits(self, found: Self) -> bool {
        self == found || self == Self { tail_xxh3: None, ..found }
    }
}

/// An open file. Its readers each have their own position, and must be on one thread at a time.
#[derive(Clone)]
pub struct Handle(Arc<File>);

impl Handle {
    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(File::open(path)?)))
    }

    /// Opens the very file that was seen at `path`.
    pub fn open(path: &Path, seen: Stamp) -> io::Result<Self> {
        let handle = Self::at(path)?;
        if seen.id.may_be(handle.stamp()?.id) { Ok(handle) } else { Err(race()) }
    }

    pub fn stamp(&self) -> io::Result<Stamp> {
        Ok(Stamp::of(&self.0.metadata()?))
    }

    pub fn revision(&self) -> io::Result<Option<u64>> {
        Ok(revision(&self.0.metadata()?))
    }

    pub fn bytes_from(&self, position: u64) -> impl Read + Send + use<> {
        At { file: self.0.clone(), position }
    }

    pub fn is_packed(&self) -> io::Result<bool> {
        compression::is_packed(self.bytes_from(0))
    }

    pub fn unpacked(&self) -> io::Result<Stream> {
        compression::unpack(self.bytes_from(0))
    }

    /// What it holds once decompressed, from `position` on.
    pub fn content_from(&self, position: u64) -> io::Result<Stream> {
        if self.is_packed()? {
            return compression::skip(self.unpacked()?, position);
        }
        Ok(Box::new(self.bytes_from(position)))
    }

    /// Of its first `length` bytes, or all if it has fewer.
    pub fn fingerprint(&self, length: u64) -> io::Result<Fingerprint> {
        let length = length.min(self.stamp()?.size);
        let part = |from: u64, to: u64| {
            let mut bytes = Vec::with_capacity((to - from) as usize);
            self.bytes_from(from).take(to - from).read_to_end(&mut bytes).map(|_| bytes)
        };
        let head = part(0, length.min(HEAD_BYTES))?;
        Ok(Fingerprint::new(length, &head, &part(length.saturating_sub(TAIL_BYTES), length)?))
    }

    pub fn begins_with(&self, start: Fingerprint) -> io::Result<bool> {
        Ok(start.admits(self.fingerprint(start.length)?))
    }

    /// As [`fingerprint`](Self::fingerprint), of what it holds once decompressed. Also says whether
    /// that is all of it. Damaged or unfinished data counts as far as it goes.
    pub fn content_fingerprint(&self, length: u64) -> io::Result<(Fingerprint, bool)> {
        if !self.is_packed()? {
            return Ok((self.fingerprint(length)?, self.stamp()?.size <= length));
        }
        let (mut content, mut head, mut tail) = (self.unpacked()?.take(length), vec![], vec![]);
        let mut is_sound = content.by_ref().take(HEAD_BYTES).read_to_end(&mut head).is_ok();
        tail.clone_from(&head);
        while is_sound {
            let read = content.by_ref().take(64 << 10).read_to_end(&mut tail);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES as usize));
            is_sound = read.is_ok();
            if matches!(read, Ok(0)) {
                break;
            }
        }
        let fingerprint = Fingerprint::new(length - content.limit(), &head, &tail);
        Ok((fingerprint, is_sound && matches!(content.get_mut().read(&mut [0]), Ok(0))))
    }

    /// If its content begins with `start`, whether that is all of it.
    pub fn content_after(&self, start: Fingerprint) -> io::Result<Option<bool>> {
        // The head settles most cases, without decompressing the rest.
        if self.content_fingerprint(start.length.min(HEAD_BYTES))?.0.head_xxh3 != start.head_xxh3 {
            return Ok(None);
        }
        let (found, is_all) = self.content_fingerprint(start.length)?;
        Ok(start.admits(found).then_some(is_all))
    }
}

struct At {
    file: Arc<File>,
    position: u64,
}

impl Read for At {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.position))?;
        let length = self.file.read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}
