//! The columns of a file.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};

use super::dialect::Dialect;
use super::row::Column;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Header {
    pub names: Vec<Column>,
    dialect: Dialect,
    bytes: Vec<u8>,
}

impl Header {
    pub fn new(names: Vec<Column>, dialect: Dialect) -> Self {
        let mut bytes = if dialect.has_mark { BYTE_ORDER_MARK.to_vec() } else { Vec::new() };
        for (at, name) in names.iter().flatten().enumerate() {
            dialect.write_text(name, &mut bytes);
            bytes.push(if at + 1 < names.len() { dialect.delimiter } else { b'\n' });
        }
        Self { names, dialect, bytes }
    }

    /// What a file begins with.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether the file has these columns, however it quotes them, or no more than a torn header.
    pub fn fits(&self, file: &mut File) -> io::Result<bool> {
        let mut start = Vec::new();
        file.rewind()?;
        file.take(self.bytes.len() as u64).read_to_end(&mut start)?;
        if self.bytes.starts_with(&start) || self.names.iter().all(Option::is_none) {
            return Ok(true);
        }
        file.rewind()?;
        let first_row = |text: &mut dyn Read| {
            self.dialect.reader().from_reader(text).into_byte_records().next().transpose()
        };
        Ok(first_row(file)? == first_row(&mut &self.bytes[..])?)
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.bytes);
        f.write_str(String::from_utf8_lossy(line).trim_end())
    }
}
