//! The cells of one row, by RFC 4180. A quote is special only at the start of a cell.

use std::borrow::Cow;

use memchr::memchr;

/// Most cells end before a call of `memchr` would have begun to search.
const SHORT_CELL_BYTES: usize = 16;

pub struct Cells<'a> {
    /// `None` after the last cell.
    rest: Option<&'a str>,
    /// ASCII.
    delimiter: u8,
}

impl<'a> Cells<'a> {
    #[inline]
    pub fn new(row: &'a str, delimiter: u8) -> Self {
        Self { rest: Some(row), delimiter }
    }

    /// `text` follows the opening quote.
    fn quoted(&mut self, mut text: &'a str) -> Result<Cow<'a, str>, &'static str> {
        let mut unescaped = String::new();
        loop {
            let quote = memchr(b'"', text.as_bytes()).ok_or("a quote is not closed")?;
            match text.as_bytes().get(quote + 1) {
                Some(b'"') => {
                    unescaped.reserve(text.len());
                    unescaped.push_str(&text[..=quote]);
                    text = &text[quote + 2..];
                    continue;
                }
                Some(&next) if next == self.delimiter => self.rest = Some(&text[quote + 2..]),
                Some(_) => return Err("text follows a closing quote; write a quote as two"),
                None => {}
            }
            let last = &text[..quote];
            return Ok(if unescaped.is_empty() { last.into() } else { (unescaped + last).into() });
        }
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Result<Cow<'a, str>, &'static str>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let rest = self.rest.take()?;
        if let Some(text) = rest.strip_prefix('"') {
            return Some(self.quoted(text));
        }
        let (near, far) = rest.as_bytes().split_at(rest.len().min(SHORT_CELL_BYTES));
        let end = (near.iter().position(|&byte| byte == self.delimiter))
            .or_else(|| memchr(self.delimiter, far).map(|at| near.len() + at));
        self.rest = end.map(|end| &rest[end + 1..]);
        Some(Ok(rest[..end.unwrap_or(rest.len())].into()))
    }
}
