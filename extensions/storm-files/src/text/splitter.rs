//! Cuts text into lines or rows, however its bytes are divided among reads.

use std::io::{self, Read};
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr_iter};

use super::block::{Cut, Flaw, MAX_LINE_BYTES, Place, Span};
use super::decoded::Decoded;
use crate::csv::{Row, Rows, Wanted};

/// Binary data is reported after this much, without waiting for the end of its line.
const BAD_LINE_BYTES: usize = 64 << 10;

/// How an input's text is decoded and cut.
#[derive(Clone, Copy, Default)]
pub struct Format {
    pub wrap: Option<usize>,
    pub is_lossy: bool,
    pub csv: Option<Wanted>,
}

pub struct Splitter {
    /// The start of a line whose end has not been read yet.
    decoded: Decoded,
    wrap: Option<usize>,
    rows: Option<Rows>,
    /// Whether it is passing over the rest of a bad line that has been reported.
    is_skipping: bool,
}

impl Splitter {
    /// For a whole input: UTF-8, unless a byte order mark says UTF-16.
    pub fn new(format: Format) -> Self {
        let decoded = Decoded::new(UTF_8.new_decoder(), Place::START, format.is_lossy);
        Self { decoded, wrap: format.wrap, rows: format.csv.map(Rows::new), is_skipping: false }
    }

    /// For the rest of a file, whose start gives the encoding and the header. Also returns the byte
    /// to read from.
    pub fn resume(format: Format, start: impl Read, place: Place) -> io::Result<(Self, u64)> {
        let (mut this, mut start) = (Self::new(format), start.take(place.offset));
        if place.offset == 0 {
            return Ok((this, 0));
        }
        let mut bytes = Vec::new();
        start.get_mut().take(3).read_to_end(&mut bytes)?;
        let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        let from = place.offset + mark as u64;
        start.set_limit(from.saturating_sub(bytes.len() as u64));
        bytes.truncate(from.try_into().unwrap_or(usize::MAX));
        while this.rows.as_ref().is_some_and(|rows| rows.header().is_none()) {
            // The place is where a row ends, which may take the end of the bytes to tell.
            let is_last = bytes.is_empty();
            this.push(&bytes, is_last);
            if is_last {
                break;
            }
            bytes.clear();
            start.by_ref().take(4_096).read_to_end(&mut bytes)?;
        }
        this.rows.iter_mut().for_each(Rows::begin_row);
        let decoder = encoding.new_decoder_without_bom_handling();
        this.decoded = Decoded::new(decoder, place, format.is_lossy);
        this.is_skipping = place.is_skipping;
        Ok((this, from))
    }

    /// Where the first unfinished line begins, or how far a bad one has been passed over.
    pub fn place(&self) -> Place {
        Place { is_skipping: self.is_skipping, ..self.decoded.place }
    }

    pub fn is_inside_a_line(&self) -> bool {
        !self.decoded.text.is_empty()
    }

    /// Returns the lines that `bytes` complete. The last bytes also end the last line.
    pub fn push(&mut self, bytes: &[u8], is_last: bool) -> Cut {
        // Only new text is searched, so a giant line takes linear time.
        let mut searched = self.decoded.text.len();
        self.decoded.push(bytes, is_last);
        self.skip_bad_line();
        let mut spans = self.plain_lines(searched);
        let mut begin = spans.last().map_or(0, |span| self.after(span));
        let mut lines = spans.len() as u32;
        searched = searched.max(begin);
        loop {
            let text = self.decoded.text.as_bytes();
            let newline = match &mut self.rows {
                None => memchr(b'\n', &text[searched..]).map(|at| searched + at),
                Some(rows) => rows.end_of(&text[begin..], is_last).map(|at| begin + at),
            };
            let end = newline.unwrap_or(text.len());
            while let Some(gap) =
                self.wrap.and_then(|width| self.gap(searched.max(begin.saturating_add(width))..end))
            {
                spans.push(self.span(begin..gap, lines));
                begin = gap;
            }
            let is_hopeless = newline.is_none() && self.is_hopeless(end - begin);
            if newline.is_none() && !is_hopeless && (!is_last || begin == end) {
                break;
            }
            let has_return = self.decoded.text[begin..end].ends_with('\r');
            let span = self.span(begin..end - usize::from(has_return), lines);
            self.is_skipping |= is_hopeless;
            match &mut self.rows {
                None => spans.push(span),
                Some(rows) => {
                    lines += rows.quoted_breaks();
                    spans.extend(as_row(span, &self.decoded.text, rows));
                }
            }
            begin = newline.map_or(end, |newline| newline + 1);
            (searched, lines) = (begin, lines + 1);
        }
        let (start, encoding) = (self.decoded.place, self.decoded.encoding());
        let (text, malformed) = self.decoded.take(begin, lines);
        let header = self.rows.as_ref().and_then(Rows::header).cloned();
        let fields = self.rows.as_ref().map_or(&[][..], Rows::fields);
        let (lines, end, bytes_read) = (lines.into(), self.place(), bytes.len());
        Cut { text, spans, malformed, encoding, header, fields, start, lines, end, bytes_read }
    }

    /// The lines up to the first that needs more than its end found. That is usually all of them,
    /// and this loop is the whole cost of a short line.
    fn plain_lines(&self, searched: usize) -> Vec<Span> {
        if self.rows.is_some() || self.decoded.has_flaws() {
            return Vec::new();
        }
        let (text, longest) = (self.decoded.text.as_bytes(), self.wrap.unwrap_or(MAX_LINE_BYTES));
        let newlines = || memchr_iter(b'\n', &text[searched..]);
        let (mut spans, mut begin) = (Vec::with_capacity(newlines().count()), 0);
        for newline in newlines().map(|at| searched + at) {
            if newline - begin > longest {
                break;
            }
            let end = newline - usize::from(newline > begin && text[newline - 1] == b'\r');
            spans.push(Span { range: begin..end, lines_before: spans.len() as u32, flaw: None });
            begin = newline + 1;
        }
        spans
    }

    /// Where the line after a whole one begins.
    fn after(&self, span: &Span) -> usize {
        span.range.end + 1 + usize::from(self.decoded.text.as_bytes()[span.range.end] == b'\r')
    }

    fn skip_bad_line(&mut self) {
        if self.is_skipping {
            let ending = self.rows.as_ref().map_or(b'\n', Rows::ending);
            let newline = memchr(ending, self.decoded.text.as_bytes());
            self.decoded.take(newline.map_or(self.decoded.text.len(), |at| at + 1), 0);
            self.is_skipping = newline.is_none();
        }
    }

    /// The first whitespace in a part of the text.
    #[inline]
    fn gap(&self, within: Range<usize>) -> Option<usize> {
        let text = &self.decoded.text;
        let from = (!within.is_empty()).then(|| text.ceil_char_boundary(within.start))?;
        text[from..within.end].find(char::is_whitespace).map(|at| from + at)
    }

    fn longest_line(&self) -> usize {
        if self.wrap.is_some() { usize::MAX } else { MAX_LINE_BYTES }
    }

    /// Whether to give up on an unfinished line. One more byte allows for a carriage return.
    fn is_hopeless(&self, length: usize) -> bool {
        length > self.longest_line().saturating_add(1)
            || (length > BAD_LINE_BYTES && self.decoded.is_binary(BAD_LINE_BYTES))
    }

    #[inline]
    fn span(&mut self, range: Range<usize>, lines_before: u32) -> Span {
        let flaw = self.decoded.flaw_before(range.end);
        if range.len() > self.longest_line() {
            let end = self.decoded.text.floor_char_boundary(range.start + BAD_LINE_BYTES);
            return Span { range: range.start..end, lines_before, flaw: Some(Flaw::TooLong) };
        }
        Span { range, lines_before, flaw }
    }
}

/// Leaves out a header, and what else is no data.
#[inline]
fn as_row(span: Span, text: &str, rows: &mut Rows) -> Option<Span> {
    rows.begin_row();
    if span.flaw.is_some() {
        return Some(span);
    }
    match rows.classify(&text[span.range.clone()]) {
        Row::Data => Some(span),
        Row::NoData => None,
        Row::BeforeHeader => Some(Span { flaw: Some(Flaw::NoHeader), ..span }),
    }
}
