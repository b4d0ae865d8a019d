//! Cuts text into sentences: one for each line, or several for a long line.

use std::mem;

/// A line is cut at the first whitespace after this many bytes. Queues are bounded in tuples, so
/// this is what bounds them in bytes.
pub const PIECE_BYTES: usize = 2048;

#[derive(Default)]
pub struct Cutter {
    /// The start of a sentence whose end has not been read yet.
    unfinished: String,
    lines: u64,
}

impl Cutter {
    /// How many lines have ended.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// Returns the sentences that `text` completes. The last text also ends the last line.
    pub fn cut(&mut self, text: &str, is_last: bool) -> Vec<String> {
        let mut sentences = Vec::new();
        let mut parts = text.split('\n');
        let tail = parts.next_back().unwrap_or_default();
        for part in parts {
            self.end_line(part, &mut sentences);
        }
        let tail = self.cut_pieces(tail, &mut sentences);
        self.unfinished.push_str(tail);
        if is_last && !self.unfinished.is_empty() {
            self.end_line("", &mut sentences);
        }
        sentences
    }

    fn end_line(&mut self, part: &str, sentences: &mut Vec<String>) {
        let rest = self.cut_pieces(part, sentences);
        sentences.push(self.finish_with(rest));
        self.lines += 1;
    }

    /// Takes whole pieces off the front of a part of a line, and returns the rest. Only new text is
    /// searched, so a giant word takes linear time.
    fn cut_pieces<'a>(&mut self, mut part: &'a str, sentences: &mut Vec<String>) -> &'a str {
        loop {
            let full = part.ceil_char_boundary(PIECE_BYTES.saturating_sub(self.unfinished.len()));
            let Some(gap) = part[full..].find(char::is_whitespace) else { return part };
            let (piece, rest) = part.split_at(full + gap);
            sentences.push(self.finish_with(piece));
            part = rest;
        }
    }

    fn finish_with(&mut self, end: &str) -> String {
        if self.unfinished.is_empty() { end.into() } else { mem::take(&mut self.unfinished) + end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_waits_for_its_end() {
        let mut cutter = Cutter::default();
        assert_eq!(cutter.cut("one\n\ntw", false), ["one", ""]);
        assert_eq!(cutter.cut("o\nthree", false), ["two"]);
        assert_eq!(cutter.cut("", true), ["three"]);
        assert_eq!(cutter.lines(), 4);
    }

    #[test]
    fn a_long_line_is_cut_between_words_into_small_pieces() {
        let line = "naïve\u{3000}".repeat(10_000);
        let mut cutter = Cutter::default();
        let pieces = cutter.cut(&line, true);
        assert!(pieces.iter().all(|piece| piece.len() < PIECE_BYTES + 16));
        assert!(pieces[1..].iter().all(|piece| piece.starts_with('\u{3000}')));
        assert_eq!((pieces.concat(), cutter.lines()), (line, 1));
    }
}
