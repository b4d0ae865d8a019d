//! Decodes bytes and cuts them into lines, however they are divided among reads.
//!
//! Decoding is strict: a replacement character or a guessed encoding would change results unseen.

use std::collections::VecDeque;
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use memchr::{memchr, memchr_iter};

use super::block::{Cut, Flaw, MAX_LINE_BYTES, Place, Span, encoded_len};

/// A line that is known to be bad is reported after this much, without waiting for its end.
const BAD_LINE_BYTES: usize = 64 << 10;

pub struct Splitter {
    decoder: Decoder,
    wrap: Option<usize>,
    /// The start of a line whose end has not been read yet, and where that is.
    text: String,
    place: Place,
    /// By position in the text.
    flaws: VecDeque<(usize, Flaw)>,
    /// The start of a bad line that has been reported, while the rest of it is passed over.
    skipping: Option<Place>,
}

impl Splitter {
    /// For a whole input: UTF-8, unless a byte order mark says UTF-16.
    pub fn new(wrap: Option<usize>) -> Self {
        let (text, flaws) = Default::default();
        Self {
            decoder: UTF_8.new_decoder(),
            wrap,
            text,
            place: Place::START,
            flaws,
            skipping: None,
        }
    }

    /// For the rest of a file that begins with `head`. Also returns the byte to read from.
    pub fn resume(wrap: Option<usize>, head: &[u8], place: Place) -> (Self, u64) {
        if place.offset == 0 {
            return (Self::new(wrap), 0);
        }
        let (encoding, mark) = Encoding::for_bom(head).unwrap_or((UTF_8, 0));
        let decoder = encoding.new_decoder_without_bom_handling();
        (Self { decoder, place, ..Self::new(wrap) }, place.offset + mark as u64)
    }

    /// Where the first unfinished line begins.
    pub fn place(&self) -> Place {
        self.skipping.unwrap_or(self.place)
    }

    /// Returns the lines that `bytes` complete. The last bytes also end the last line.
    pub fn push(&mut self, bytes: &[u8], is_last: bool) -> Cut {
        // Only new text is searched, so a giant line takes linear time.
        let mut searched = self.text.len();
        self.decode(bytes, is_last);
        self.skip_bad_line();
        let (mut spans, mut begin, mut lines) = (Vec::new(), 0_usize, 0_u32);
        loop {
            let newline = memchr(b'\n', &self.text.as_bytes()[searched..]).map(|at| searched + at);
            let end = newline.unwrap_or(self.text.len());
            while let Some(gap) =
                self.wrap.and_then(|width| self.gap(searched.max(begin.saturating_add(width))..end))
            {
                spans.push(self.span(begin..gap, lines));
                begin = gap;
            }
            let is_hopeless = newline.is_none() && end - begin > self.longest_wait();
            if newline.is_none() && !is_hopeless && (!is_last || begin == end) {
                break;
            }
            let has_return = self.text[begin..end].ends_with('\r');
            spans.push(self.span(begin..end - usize::from(has_return), lines));
            if is_hopeless {
                self.skipping = Some(self.place_of(begin, lines));
            }
            begin = newline.map_or(end, |newline| newline + 1);
            (searched, lines) = (begin, lines + 1);
        }
        let (start, text) = (self.place, self.take(begin, lines));
        let encoding = self.decoder.encoding();
        Cut { text, spans, encoding, start, lines: lines.into(), end: self.place() }
    }

    fn decode(&mut self, mut bytes: &[u8], is_last: bool) {
        let Self { decoder, text, flaws, .. } = self;
        loop {
            let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
            text.reserve(room.expect("one read is far too small to overflow"));
            let old = text.len();
            let (result, read) = decoder.decode_to_string_without_replacement(bytes, text, is_last);
            flaws.extend(memchr_iter(0, &text.as_bytes()[old..]).map(|at| (old + at, Flaw::Nul)));
            let DecoderResult::Malformed(length, _) = result else { return };
            flaws.push_back((text.len(), Flaw::Malformed));
            // A stand-in as long as what it replaces keeps the offsets true.
            let stand_ins = u64::from(length).div_ceil(encoded_len("?", decoder.encoding()));
            text.extend((0..stand_ins).map(|_| '?'));
            bytes = &bytes[read..];
        }
    }

    fn skip_bad_line(&mut self) {
        if self.skipping.is_some() {
            let newline = memchr(b'\n', self.text.as_bytes());
            self.take(newline.map_or(self.text.len(), |at| at + 1), 0);
            self.skipping.take_if(|_| newline.is_some());
        }
    }

    /// The first whitespace in a part of the text.
    #[inline]
    fn gap(&self, within: Range<usize>) -> Option<usize> {
        let from = (!within.is_empty()).then(|| self.text.ceil_char_boundary(within.start))?;
        self.text[from..within.end].find(char::is_whitespace).map(|at| from + at)
    }

    fn longest_line(&self) -> usize {
        if self.wrap.is_some() { usize::MAX } else { MAX_LINE_BYTES }
    }

    /// How much of an unfinished line is kept. One more byte allows for a carriage return.
    fn longest_wait(&self) -> usize {
        if self.flaws.is_empty() { self.longest_line().saturating_add(1) } else { BAD_LINE_BYTES }
    }

    #[inline]
    fn span(&mut self, range: Range<usize>, lines_before: u32) -> Span {
        let mut flaw = None;
        while let Some((_, found)) = self.flaws.pop_front_if(|(at, _)| *at < range.end) {
            flaw.get_or_insert(found);
        }
        if range.len() > self.longest_line() {
            let end = self.text.floor_char_boundary(range.start + BAD_LINE_BYTES);
            return Span { range: range.start..end, lines_before, flaw: Some(Flaw::TooLong) };
        }
        Span { range, lines_before, flaw }
    }

    fn place_of(&self, position: usize, lines_before: u32) -> Place {
        let length = encoded_len(&self.text[..position], self.decoder.encoding());
        Place {
            offset: self.place.offset + length,
            line: self.place.line + u64::from(lines_before),
        }
    }

    /// Takes the text up to `position`, in which so many lines end.
    fn take(&mut self, position: usize, lines: u32) -> String {
        if position == 0 {
            return String::new();
        }
        self.place = self.place_of(position, lines);
        self.flaws.retain(|(at, _)| *at >= position);
        self.flaws.iter_mut().for_each(|(at, _)| *at -= position);
        let rest = self.text.split_off(position);
        std::mem::replace(&mut self.text, rest)
    }
}
