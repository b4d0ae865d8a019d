//! The lines that one read completed, and where they are in their file.

use std::fmt;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use crate::Input;

/// A longer line is a bad line, so that a file with no line ends cannot use up the memory.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// Lines cross to the spout a read at a time; one by one, the channel would be the bottleneck.
pub struct Block {
    /// The input's position among those of the task.
    pub input: usize,
    /// What it was read from, which is not that input if a file has been rotated.
    pub source: Input,
    pub identity: Identity,
    pub bytes_read: usize,
    pub cut: Cut,
}

pub struct Cut {
    pub text: String,
    pub spans: Vec<Span>,
    pub encoding: &'static Encoding,
    /// Where the text begins.
    pub start: Place,
    /// How many lines end in it.
    pub lines: u64,
    /// Where to go on from once all its lines are done with.
    pub end: Place,
}

/// A line without its ending, or a piece of a wrapped line.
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
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// In bytes, not counting a byte order mark.
    pub offset: u64,
    /// From 1.
    pub line: u64,
}

/// Tells a file from those that take its name. Inodes alone would not, since they are reused.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub inode: u64,
    pub head_bytes: usize,
    pub head_xxh3: u64,
}

/// A place in a particular file.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub identity: Identity,
}

impl Place {
    pub const START: Self = Self { offset: 0, line: 1 };
}

/// How many bytes of the file `text` was decoded from.
pub fn encoded_len(text: &str, encoding: &'static Encoding) -> u64 {
    (if encoding == UTF_8 { text.len() } else { 2 * text.encode_utf16().count() }) as u64
}

impl Block {
    pub fn len(&self) -> usize {
        self.cut.spans.len()
    }

    #[inline]
    pub fn text(&self, at: usize) -> &str {
        &self.cut.text[self.cut.spans[at].range.clone()]
    }

    /// How many of its lines end before the span `at`, which may be one past the last.
    pub fn lines_before(&self, at: usize) -> u64 {
        self.cut.spans.get(at).map_or(self.cut.lines, |span| span.lines_before.into())
    }

    pub fn line_number(&self, at: usize) -> u64 {
        self.cut.start.line + self.lines_before(at)
    }

    /// Where to resume so as to read the span `at` next, or the next block.
    pub fn mark(&self, at: usize) -> Mark {
        let Cut { text, spans, encoding, start, end, .. } = &self.cut;
        let place = spans.get(at).map_or(*end, |span| Place {
            offset: start.offset + encoded_len(&text[..span.range.start], encoding),
            line: self.line_number(at),
        });
        Mark { place, identity: self.identity }
    }

    /// Makes a tuple of a line, unless `parse` passes over it. An error names the file and line.
    #[inline]
    pub fn parse<T>(
        &self,
        at: usize,
        parse: fn(&str) -> Result<Option<T>, String>,
    ) -> Result<Option<T>, String> {
        match self.cut.spans[at].flaw {
            None => parse(self.text(at)).map_err(|why| self.blame(at, &why)),
            Some(flaw) => Err(self.blame(at, &self.explain(flaw))),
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
                 `iconv -f WINDOWS-1252 -t UTF-8`",
                self.cut.encoding.name()
            ),
            // UTF-16 without its mark often passes as UTF-8, with a NUL after each letter.
            Flaw::Nul => "has a NUL character, so this is binary data, UTF-32, or UTF-16 without \
                          a byte order mark; save it as UTF-8 text"
                .into(),
            Flaw::TooLong => {
                format!("is longer than {} MiB; lines must end in LF or CRLF", MAX_LINE_BYTES >> 20)
            }
        }
    }
}
