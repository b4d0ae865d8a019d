//! The file of events: blocks of one size, so that several tasks can share it.
//!
//! ```text
//! block = count: u32, count × event, zeros up to 65,536 bytes
//! event = kind: u8, length: u16, that many bytes of fields
//! field = a number or time: u64 | a text: length: u16, UTF-8
//! ```
//!
//! Numbers are little-endian, and fields are in the order of their struct.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use storm_core::Timestamp;
use storm_stream::Side;

use crate::event::{Auction, Bid, Person};

const BLOCK_BYTES: usize = 1 << 16;
const COUNT_BYTES: usize = size_of::<u32>();

pub(crate) const PERSON: u8 = 0;
pub(crate) const AUCTION: u8 = 1;
pub(crate) const BID: u8 = 2;

/// What can be read from the file: one kind of event, or a [`Side`] for two.
pub trait Decode: Sized {
    /// Whether it is made from events of this kind. The others are skipped.
    fn is_kind(kind: u8) -> bool;

    /// `None` if the bytes are not such an event.
    fn decode(kind: u8, fields: &[u8]) -> Option<Self>;
}

macro_rules! decode {
    ($kind:ident => $event:ident { $($number:ident: $form:ident),*; $($text:ident),* }) => {
        impl Decode for $event {
            #[inline]
            fn is_kind(kind: u8) -> bool {
                kind == $kind
            }

            #[inline(always)]
            fn decode(_: u8, fields: &[u8]) -> Option<Self> {
                let mut fields = Cursor(fields);
                $(let $number = fields.$form()?;)*
                let [$($text),*] = fields.texts()?;
                Some(Self { $($number,)* $($text: $text.into()),* })
            }
        }
    };
}

decode!(PERSON => Person { id: number, at: time; name, email, card, city, state, extra });
decode!(AUCTION => Auction {
    id: number, at: time, expires: time, seller: number, category: number, initial_bid: number,
    reserve: number; item, description, extra
});
decode!(BID => Bid { auction: number, bidder: number, price: number, at: time; channel, url, extra });

impl<L: Decode, R: Decode> Decode for Side<L, R> {
    #[inline]
    fn is_kind(kind: u8) -> bool {
        L::is_kind(kind) || R::is_kind(kind)
    }

    #[inline(always)]
    fn decode(kind: u8, fields: &[u8]) -> Option<Self> {
        if L::is_kind(kind) {
            L::decode(kind, fields).map(Side::Left)
        } else {
            R::decode(kind, fields).map(Side::Right)
        }
    }
}

/// The bytes that are still to be read.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }

    #[inline]
    fn number(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[inline]
    fn time(&mut self) -> Option<Timestamp> {
        self.array().map(i64::from_le_bytes).map(Timestamp::from_millis)
    }

    #[inline]
    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.array().map(u16::from_le_bytes)?;
        self.0.split_off(..usize::from(length))
    }

    /// One check of UTF-8 is cheaper than several, and covers them all if their lengths are under 128.
    #[inline(always)]
    fn texts<const N: usize>(mut self) -> Option<[&'a str; N]> {
        let (all, length) = (simdutf8::basic::from_utf8(self.0).unwrap_or_default(), self.0.len());
        let mut texts = [""; N];
        for text in &mut texts {
            let (bytes, end) = (self.bytes()?, length - self.0.len());
            *text = all.get(end - bytes.len()..end).or_else(|| str::from_utf8(bytes).ok())?;
        }
        Some(texts)
    }

    #[inline]
    fn each_event<T: Decode>(mut self, mut take: impl FnMut(T)) -> Option<()> {
        for _ in 0..self.array().map(u32::from_le_bytes)? {
            let ([kind], fields) = (self.array()?, self.bytes()?);
            if T::is_kind(kind) {
                take(T::decode(kind, fields)?);
            } else if kind > BID {
                return None;
            }
        }
        Some(())
    }
}

/// An open file of events. Its errors name it.
pub struct EventFile {
    path: PathBuf,
    file: File,
    blocks: u64,
    block: Box<[u8]>,
}

impl EventFile {
    /// Opens one that a [`Load`](crate::Load) has written.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        let length = file.metadata().map_err(|cause| unreadable(path, cause))?.len();
        if length % BLOCK_BYTES as u64 != 0 {
            return Err(unreadable(path, "it ends in part of a block"));
        }
        let (blocks, block) = (length / BLOCK_BYTES as u64, vec![0; BLOCK_BYTES].into());
        Ok(Self { path: path.into(), file, blocks, block })
    }

    /// How many blocks it has.
    pub fn blocks(&self) -> u64 {
        self.blocks
    }

    /// Hands over each `T` of one block, in order of time.
    pub fn read<T: Decode>(&mut self, index: u64, take: impl FnMut(T)) -> io::Result<()> {
        let read = self.file.read_exact_at(&mut self.block, index * BLOCK_BYTES as u64);
        read.map_err(|cause| unreadable(&self.path, cause))?;
        let decoded = Cursor(&self.block).each_event(take);
        decoded.ok_or_else(|| unreadable(&self.path, format!("block {index} is malformed")))
    }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> io::Error {
    let path = path.display();
    io::Error::other(format!(
        "cannot read `{path}`: {cause}; `nexmark generate` writes such a file"
    ))
}

/// Packs events into blocks.
pub(crate) struct BlockWriter {
    file: File,
    count: u32,
    block: Vec<u8>,
}

impl BlockWriter {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create(path)?, count: 0, block: vec![0; COUNT_BYTES] })
    }

    pub fn push(&mut self, kind: u8, numbers: &[u64], texts: &[&str]) -> io::Result<()> {
        let length = size_of_val(numbers) + texts.iter().map(|it| 2 + it.len()).sum::<usize>();
        if self.block.len() + 3 + length > BLOCK_BYTES {
            self.end_block()?;
        }
        let prefix = |length| u16::try_from(length).expect("events are small").to_le_bytes();
        self.count += 1;
        self.block.push(kind);
        self.block.extend(prefix(length));
        self.block.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        for text in texts {
            self.block.extend(prefix(text.len()));
            self.block.extend(text.as_bytes());
        }
        Ok(())
    }

    pub fn end_block(&mut self) -> io::Result<()> {
        self.block[..COUNT_BYTES].copy_from_slice(&std::mem::take(&mut self.count).to_le_bytes());
        self.block.resize(BLOCK_BYTES, 0);
        self.file.write_all(&self.block)?;
        self.block.truncate(COUNT_BYTES);
        Ok(())
    }
}
