//! Finds where a file's rows end, and which of them are data.

use std::sync::Arc;

use memchr::{memchr2, memchr3};

use super::cells::Cells;
use super::header::{DELIMITERS, Header, Wanted};

pub struct Rows {
    wanted: Wanted,
    /// Those that the file may have: one, after a `sep=` line or the header.
    delimiters: Vec<u8>,
    /// LF, or CR as Excel for Mac writes it. The first row's ending decides.
    ending: Option<u8>,
    header: Option<Arc<Header>>,
    search: Search,
}

/// How far the search for a row's end has come. Positions count from the start of the row.
#[derive(Default)]
struct Search {
    searched: usize,
    is_quoted: bool,
    /// Where a quote would be the second of a pair, or begin the row.
    reopens_at: usize,
    quoted_breaks: u32,
}

pub enum Row {
    Data,
    NoData,
    /// It names none of the fields.
    BeforeHeader,
}

impl Rows {
    pub fn new(wanted: Wanted) -> Self {
        let (delimiters, search) = (DELIMITERS.into(), Search::default());
        Self { wanted, delimiters, ending: None, header: None, search }
    }

    pub fn header(&self) -> Option<&Arc<Header>> {
        self.header.as_ref()
    }

    pub fn fields(&self) -> &'static [&'static str] {
        self.wanted.fields
    }

    pub fn ending(&self) -> u8 {
        self.ending.unwrap_or(b'\n')
    }

    /// How many lines have ended inside the row.
    pub fn quoted_breaks(&self) -> u32 {
        self.search.quoted_breaks
    }

    pub fn begin_row(&mut self) {
        self.search = Search::default();
    }

    /// The position of the line break that ends the row which `text` begins with. If there is none
    /// yet, call it again with more text.
    #[inline]
    pub fn end_of(&mut self, text: &[u8], is_last: bool) -> Option<usize> {
        let search = &mut self.search;
        loop {
            let rest = &text[search.searched..];
            let found = match self.ending {
                Some(ending) => memchr2(b'"', ending, rest),
                None => memchr3(b'"', b'\n', b'\r', rest),
            };
            let Some(at) = found.map(|at| search.searched + at) else {
                search.searched = text.len();
                return None;
            };
            match (text[at], search.is_quoted) {
                (b'"', true) => (search.is_quoted, search.reopens_at) = (false, at + 1),
                (b'"', false) => {
                    search.is_quoted =
                        at == search.reopens_at || self.delimiters.contains(&text[at - 1]);
                }
                (byte, true) => {
                    search.quoted_breaks += u32::from(byte == self.ending.unwrap_or(b'\n'));
                }
                (b'\r', false) if self.ending.is_none() => match text.get(at + 1) {
                    Some(b'\n') => {}
                    None if !is_last => return None,
                    _ => return Some(self.ends_with(b'\r', at)),
                },
                (byte, false) => return Some(self.ends_with(byte, at)),
            }
            search.searched = at + 1;
        }
    }

    #[inline]
    pub fn classify(&mut self, row: &str) -> Row {
        let is_filler =
            |byte| matches!(byte, b' ' | b'"' | b'\r') || self.delimiters.contains(&byte);
        // `""` is how a lone empty value is written, and `""""` is a quote.
        if row.bytes().all(is_filler) && !self.holds_a_value(row) {
            return Row::NoData;
        }
        let Some(header) = &self.header else { return self.before_header(row) };
        let is_again =
            header.columns.len() > 1 && row.strip_prefix('\u{feff}').unwrap_or(row) == header.text;
        if is_again { Row::NoData } else { Row::Data }
    }

    #[cold]
    fn holds_a_value(&self, row: &str) -> bool {
        let Some(header) = &self.header else { return false };
        let mut cells = Cells::new(row, header.delimiter);
        (header.columns.len() == 1 && row == "\"\"")
            || cells.any(|cell| !cell.is_ok_and(|cell| cell.trim().is_empty()))
    }

    #[cold]
    fn before_header(&mut self, row: &str) -> Row {
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] =
            row.trim_matches('"').as_bytes()
        {
            self.delimiters = vec![*delimiter];
            return Row::NoData;
        }
        let Some(header) = Header::parse(row, &self.delimiters, self.wanted) else {
            return Row::BeforeHeader;
        };
        (self.delimiters, self.header) = (vec![header.delimiter], Some(Arc::new(header)));
        Row::NoData
    }

    fn ends_with(&mut self, ending: u8, at: usize) -> usize {
        self.ending = Some(ending);
        at
    }
}
