//! How cells are written, and how a file of them ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use csv::{ByteRecord, ReaderBuilder, Terminator};
use storm_core::Fault;

use crate::sink::append::Tail;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    pub has_mark: bool,
    pub is_verbatim: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { delimiter: b',', has_mark: false, is_verbatim: false }
    }
}

impl Dialect {
    /// A delimiter must not occur in a number, which is never quoted.
    pub fn check(self) -> Result<(), Fault> {
        let is_mark = self.delimiter.is_ascii_punctuation() && !b"\"+-.".contains(&self.delimiter);
        if is_mark || b"\t \x1f".contains(&self.delimiter) {
            return Ok(());
        }
        let delimiter = self.delimiter.escape_ascii();
        Err(Fault::new(format_args!(
            "`{delimiter}` cannot be a delimiter; use `,`, `;`, `|` or a tab"
        )))
    }

    /// Text that looks like a number is quoted, and so is none at all, which tells it from a `None`.
    #[inline]
    pub fn write_text(self, text: &str, out: &mut Vec<u8>) {
        let bytes = text.as_bytes();
        let is_number = matches!(bytes.first(), Some(b'0'..=b'9' | b'-' | b'+' | b'.'))
            && text.parse::<f64>().is_ok();
        let is_guarded = !self.is_verbatim && is_formula(text, is_number);
        if !(is_guarded || is_number || text.is_empty() || self.has_special(bytes)) {
            return out.extend_from_slice(bytes);
        }
        out.extend_from_slice(if is_guarded { b"\"'" } else { b"\"" });
        let mut copied = 0;
        for quote in memchr::memchr_iter(b'"', bytes) {
            // The quote is copied again with what follows it.
            out.extend_from_slice(&bytes[copied..=quote]);
            copied = quote;
        }
        out.extend_from_slice(&bytes[copied..]);
        out.push(b'"');
    }

    /// A spreadsheet that splits at another of the usual delimiters must not find a formula either.
    #[inline]
    fn has_special(self, text: &[u8]) -> bool {
        let is_special = |byte: u8| {
            (byte == self.delimiter)
                | (byte == b'"')
                | (byte == b',')
                | (byte == b';')
                | (byte < b' ')
        };
        // With no early exit, the compiler tests many bytes at once.
        text.iter().fold(false, |found, &byte| found | is_special(byte))
    }

    pub fn reader(self) -> ReaderBuilder {
        let mut reader = ReaderBuilder::new();
        reader.delimiter(self.delimiter).has_headers(false).flexible(true);
        reader
    }

    /// A line break may be inside quotes, so the end of a file alone does not show how it ends.
    pub fn tail(self, file: &mut File, checked: u64) -> io::Result<Tail> {
        let length = file.metadata()?.len();
        file.seek(SeekFrom::Start(if checked <= length { checked.saturating_sub(1) } else { 0 }))?;
        let (quotes, last) = count_quotes(file)?;
        let has_ending = last.is_none_or(|byte| byte == b'\n');
        if has_ending && quotes.is_multiple_of(2) {
            return Ok(Tail::Whole);
        }
        // One more byte is a row of its own only if the last row is whole.
        file.rewind()?;
        let mut rows =
            self.reader().terminator(Terminator::Any(b'\n')).from_reader(file.chain(&b"x"[..]));
        let (mut row, mut tail) = (ByteRecord::new(), Tail::Whole);
        while rows.read_byte_record(&mut row)? {
            let start = row.position().map_or(0, |position| position.byte());
            tail = if has_ending && row == vec!["x"] { Tail::Whole } else { Tail::Torn(start) };
        }
        Ok(tail)
    }
}

/// A negative number in text, such as a decimal type's, is harmless.
#[inline]
fn is_formula(text: &str, is_number: bool) -> bool {
    match text.trim_start_matches(' ').as_bytes() {
        [b'-', b'0'..=b'9' | b'.', ..] => !is_number,
        [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r' | b'\n', ..] => true,
        _ => false,
    }
}

/// Also returns the last byte.
fn count_quotes(file: &File) -> io::Result<(usize, Option<u8>)> {
    let (mut rest, mut quotes, mut last) = (BufReader::with_capacity(64 << 10, file), 0, None);
    while let chunk @ [.., end] = rest.fill_buf()? {
        (quotes, last) = (quotes + memchr::memchr_iter(b'"', chunk).count(), Some(*end));
        let length = chunk.len();
        rest.consume(length);
    }
    Ok((quotes, last))
}
