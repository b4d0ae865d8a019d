//! What differs between a file of JSON Lines and one of CSV.

use std::fs::File;
use std::io;

use super::append::Tail;
use super::csv::Dialect;
use super::json_lines;

#[derive(Clone, Copy)]
pub enum Format {
    JsonLines,
    Csv(Dialect),
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::JsonLines => "jsonl",
            Self::Csv(_) => "csv",
        }
    }

    /// How the file ends. Its first `checked` bytes were whole records when it was last seen.
    pub fn tail(self, file: &mut File, checked: u64) -> io::Result<Tail> {
        match self {
            Self::JsonLines => json_lines::tail(file),
            Self::Csv(dialect) => dialect.tail(file, checked),
        }
    }
}
