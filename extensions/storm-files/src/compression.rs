//! Tells compressed data by its first bytes, whatever its name, and decompresses it.

use std::io::{self, ErrorKind, Read};

use flate2::read::MultiGzDecoder;

pub type Stream = Box<dyn Read + Send>;

/// What rotation adds to the name of a file that it compresses.
pub const SUFFIXES: [&str; 3] = [".gz", ".zst", ".zstd"];

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Zstd,
    /// What it is, and the remedy.
    Other(&'static str),
}

const MAGIC: [(&[u8], Packing); 8] = [
    (b"\x1f\x8b", Packing::Gzip),
    (b"\x28\xb5\x2f\xfd", Packing::Zstd),
    // A skippable frame, which `pzstd` begins with.
    (b"\x50\x2a\x4d\x18", Packing::Zstd),
    (b"\xfd7zXZ\0", Packing::Other("compressed with xz; unpack it, or use gzip or zstd")),
    (b"BZh91AY&SY", Packing::Other("compressed with bzip2; unpack it, or use gzip or zstd")),
    (b"\x04\x22\x4d\x18", Packing::Other("compressed with LZ4; unpack it, or use gzip or zstd")),
    (b"PK\x03\x04", Packing::Other("a zip archive or a workbook; unpack it, or save it as CSV")),
    (
        b"\xd0\xcf\x11\xe0",
        Packing::Other("an Excel workbook or a document; save it as CSV or text"),
    ),
];

pub fn is_packed(raw: impl Read) -> io::Result<bool> {
    Ok(sniff(raw)?.0.is_some())
}

/// The content of `raw`, which need not be compressed.
pub fn unpack(mut raw: impl Read + Send + 'static) -> io::Result<Stream> {
    let (packing, head) = sniff(&mut raw)?;
    let raw = io::Cursor::new(head).chain(raw);
    match packing {
        None => Ok(Box::new(raw)),
        Some(Packing::Gzip) => Ok(Box::new(Named("gzip", MultiGzDecoder::new(raw)))),
        #[cfg(feature = "zstd")]
        Some(Packing::Zstd) => Ok(Box::new(Named("zstd", zstd::Decoder::new(raw)?))),
        #[cfg(not(feature = "zstd"))]
        Some(Packing::Zstd) => Err(io::Error::other(
            "it is compressed with zstd; turn on the feature `zstd` of storm-files",
        )),
        Some(Packing::Other(what)) => Err(io::Error::other(format!("it is {what}"))),
    }
}

/// What follows the first so many bytes.
pub fn skip(mut content: Stream, length: u64) -> io::Result<Stream> {
    io::copy(&mut content.by_ref().take(length), &mut io::sink()).map(|_| content)
}

/// Reads no more than it takes to tell, since a pipe may have no more for a long time.
#[expect(clippy::unbuffered_bytes, reason = "most inputs are told by their first byte")]
fn sniff(raw: impl Read) -> io::Result<(Option<Packing>, Vec<u8>)> {
    let mut head = Vec::new();
    for byte in raw.bytes() {
        head.push(byte?);
        match MAGIC.iter().find(|(magic, _)| magic.starts_with(&head)) {
            Some((magic, packing)) if *magic == head => return Ok((Some(*packing), head)),
            Some(_) => {}
            None => break,
        }
    }
    Ok((None, head))
}

/// Says which format a decoder's error is about.
struct Named<R>(&'static str, R);

impl<R: Read> Read for Named<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|error| match error.kind() {
            _ if error.raw_os_error().is_some() => error,
            ErrorKind::UnexpectedEof => io::Error::other(format!(
                "its {} data is cut short; finish writing it, or copy it again",
                self.0
            )),
            _ => io::Error::other(format!("its {} data is damaged ({error})", self.0)),
        })
    }
}
