//! What every stored file is wrapped in.
//!
//! ```text
//! "STORMCKP" | version: u32 | header, in postcard | payload | XXH3-64 of all that
//! ```
//!
//! The two numbers are little-endian. Any later version must keep them where they are.

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

const MAGIC: &[u8; 8] = b"STORMCKP";
pub const VERSION: u32 = 1;

/// Why a file cannot be used.
pub enum Flaw {
    Damaged(&'static str),
    Version(u32),
}

/// The chunks of a file. The payload is not copied.
pub fn seal(header: &impl Serialize, payload: Vec<Bytes>) -> Vec<Bytes> {
    let start = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    let start = postcard::to_extend(header, start).expect("headers are plain data");
    let mut chunks = vec![Bytes::from(start)];
    chunks.extend(payload);
    let mut checksum = Xxh3Default::new();
    chunks.iter().for_each(|chunk| checksum.update(chunk));
    chunks.push(Bytes::copy_from_slice(&checksum.digest().to_le_bytes()));
    chunks
}

/// A file's header and payload.
pub fn open<H: DeserializeOwned>(file: &Bytes) -> Result<(H, Bytes), Flaw> {
    let too_short = || Flaw::Damaged("is cut short");
    let (content, checksum) = file.split_last_chunk().ok_or_else(too_short)?;
    if xxh3_64(content) != u64::from_le_bytes(*checksum) {
        return Err(Flaw::Damaged("does not match its checksum"));
    }
    let rest = content.strip_prefix(MAGIC).ok_or(Flaw::Damaged("is not a checkpoint's file"))?;
    let (version, rest) = rest.split_first_chunk().ok_or_else(too_short)?;
    let version = u32::from_le_bytes(*version);
    if version != VERSION {
        return Err(Flaw::Version(version));
    }
    let (header, payload) =
        postcard::take_from_bytes(rest).map_err(|_| Flaw::Damaged("cannot be decoded"))?;
    Ok((header, file.slice_ref(payload)))
}
