//! The lines that one read completed, and where they are in their file.

use std::fmt;
use std::ops::{Not, Range};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use serde::{Deserialize, Serialize};
use storm_core::catch_panic;

use crate::csv::Header;
use crate::input::Input;

/// A longer line is a bad line, so that a file with no line ends cannot use up the memory.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// Makes a tuple of a line, or passes over it. An error goes on from "line 7".
pub type Parse<T> = Arc<dyn Fn(&str, Option<&Header>) -> Result<Option<T>, String> + Send + Sync>;

/// Lines cross to the spout a read at a time; one by one, the channel would be the bottleneck.
pub struct Block {
    pub source: Input,
    pub cut: Cut,
    /// Where each span begins, if that is not where its text does, as in UTF-16.
    offsets: Vec<u64>,
}

pub struct Cut {
    pub text: String,
    pub spans: Vec<Span>,
    /// In the order of the text.
    pub malformed: Vec<Malformed>,
    pub encoding: &'static Encoding,
    pub header: Option<Arc<Header>>,
    /// What a header is to name.
    pub fields: &'static [&'static str],
    /// Where the text begins.
    pub start: Place,
    /// How many lines end in it.
    pub lines: u64,
    /// Where to go on from once all its lines are done with.
    pub end: Place,
    pub bytes_read: usize,
}

/// A line without its ending, a piece of a wrapped line, or a row of CSV.
pub struct Span {
    pub range: Range<usize>,
    /// How many of the block's lines end before it.
    pub lines_before: u32,
    pub flaw: Option<Flaw>,
}

#[derive(Clone, Copy)]
pub enum Flaw {
    Malformed,
    Nul,
    TooLong,
    /// A row that comes before any header.
    NoHeader,
}

/// Bytes that did not decode. The text has as many `?` as keep its offsets true.
pub struct Malformed {
    pub stand_in: Range<usize>,
    pub bytes: [u8; 4],
    pub length: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// In bytes once decompressed, not counting a byte order mark.
    pub offset: u64,
    /// From 1.
    pub line: u64,
    /// It is inside a bad line that has been given out already, and `line` is the next one's.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_skipping: bool,
}

impl Place {
    pub const START: Self = Self { offset: 0, line: 1, is_skipping: false };
}

/// How many bytes of the file `text` was decoded from.
pub fn encoded_len(text: &str, encoding: &'static Encoding) -> u64 {
    (if encoding == UTF_8 { text.len() } else { 2 * text.encode_utf16().count() }) as u64
}

impl Block {
    pub fn new(source: Input, cut: Cut) -> Self {
        let (mut offsets, mut counted, mut offset) = (Vec::new(), 0, 0);
        if cut.encoding != UTF_8 {
            offsets.extend(cut.spans.iter().map(|span| {
                offset += encoded_len(&cut.text[counted..span.range.start], cut.encoding);
                counted = span.range.start;
                offset
            }));
        }
        Self { source, cut, offsets }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.cut.spans.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.cut.text.len() + size_of_val(&*self.cut.spans) + size_of_val(&*self.cut.malformed)
    }

    #[inline]
    pub fn text(&self, at: usize) -> &str {
        &self.cut.text[self.cut.spans[at].range.clone()]
    }

    /// The bytes of a line as its file has them, unless all of them decode.
    pub fn undecodable(&self, at: usize) -> Option<Vec<u8>> {
        let Cut { text, spans, malformed, encoding, .. } = &self.cut;
        let Range { mut start, end } = spans[at].range;
        let first = malformed.partition_point(|it| it.stand_in.start < start);
        let mut bytes = Vec::new();
        for bad in malformed[first..].iter().take_while(|it| it.stand_in.end <= end) {
            encode(&text[start..bad.stand_in.start], encoding, &mut bytes);
            bytes.extend(&bad.bytes[..bad.length.into()]);
            start = bad.stand_in.end;
        }
        (!bytes.is_empty()).then(|| {
            encode(&text[start..end], encoding, &mut bytes);
            bytes
        })
    }

    /// How many of its lines end before the span `at`, which may be one past the last.
    pub fn lines_before(&self, at: usize) -> u64 {
        self.cut.spans.get(at).map_or(self.cut.lines, |span| span.lines_before.into())
    }

    pub fn line_number(&self, at: usize) -> u64 {
        self.cut.start.line + self.lines_before(at)
    }

    /// Where to resume so as to read the span `at` next, or the next block.
    pub fn place(&self, at: usize) -> Place {
        let Cut { spans, start, end, .. } = &self.cut;
        spans.get(at).map_or(*end, |span| Place {
            offset: start.offset + self.offsets.get(at).map_or(span.range.start as u64, |it| *it),
            line: self.line_number(at),
            is_skipping: false,
        })
    }

    /// Makes a tuple of a line, unless `parse` passes over it. An error names the file and line.
    #[inline(always)]
    pub fn parse<T>(&self, at: usize, parse: &Parse<T>) -> Result<Option<T>, String> {
        let (span, header) = (&self.cut.spans[at], self.cut.header.as_deref());
        let parsed = if span.flaw.is_none() && self.cut.malformed.is_empty() {
            parse(&self.cut.text[span.range.clone()], header)
        } else {
            self.parse_flawed(at, parse)
        };
        parsed.map_err(|why| self.blame(at, &why))
    }

    /// The tuple of each line that has one. The task parses the others again, and deals with their
    /// errors and panics.
    pub fn tuples<T>(&self, parse: &Parse<T>) -> impl Iterator<Item = Option<T>> {
        let tuple = |at| catch_panic(|| Ok(self.parse(at, parse).ok().flatten()));
        (0..self.len()).map(move |at| tuple(at).unwrap_or(None))
    }

    /// Malformed bytes are no flaw if decoding is lossy.
    #[cold]
    fn parse_flawed<T>(&self, at: usize, parse: &Parse<T>) -> Result<Option<T>, String> {
        let Cut { spans, encoding, header, .. } = &self.cut;
        match (spans[at].flaw, self.undecodable(at)) {
            (Some(flaw), _) => Err(self.explain(flaw)),
            (None, Some(bytes)) => {
                parse(&encoding.decode_without_bom_handling(&bytes).0, header.as_deref())
            }
            (None, None) => parse(self.text(at), header.as_deref()),
        }
    }

    #[cold]
    fn blame(&self, at: usize, why: &dyn fmt::Display) -> String {
        self.source.cannot_read(format_args!("line {} {why}", self.line_number(at)))
    }

    #[cold]
    fn explain(&self, flaw: Flaw) -> String {
        match flaw {
            Flaw::Malformed => format!(
                "is not valid {}; convert it from its real encoding, as in \
                 `iconv -f WINDOWS-1252 -t UTF-8`, or decode it with `lossy`",
                self.cut.encoding.name()
            ),
            // UTF-16 without its mark often passes as UTF-8, with a NUL after each letter.
            Flaw::Nul => "has a NUL character, so this is binary data, UTF-32, or UTF-16 without \
                          a byte order mark; save it as UTF-8 text"
                .into(),
            Flaw::TooLong => {
                let remedy = match self.cut.header {
                    Some(_) => "look for a quote that is not closed",
                    None => "lines must end in LF or CRLF",
                };
                format!("is longer than {} MiB; {remedy}", MAX_LINE_BYTES >> 20)
            }
            Flaw::NoHeader => format!(
                "comes before any header; begin the file with a row that names the columns `{}`, \
                 with commas, semicolons, tabs or bars between them",
                self.cut.fields.join("`, `")
            ),
        }
    }
}

/// encoding_rs decodes UTF-16, but does not encode it.
fn encode(text: &str, encoding: &'static Encoding, bytes: &mut Vec<u8>) {
    if encoding == UTF_8 {
        return bytes.extend(text.as_bytes());
    }
    let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    bytes.extend(text.encode_utf16().flat_map(to_bytes));
}
