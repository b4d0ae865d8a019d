//! Where the model's events come from, and where its rows go.

use std::io;
use std::path::Path;

use crate::digest::Tally;
use crate::file::{Decode, EventFile};
use crate::row::Row;

/// Visits the events of one kind, in order of time.
pub fn each<T: Decode>(file: &Path, mut visit: impl FnMut(T)) -> io::Result<()> {
    let mut file = EventFile::open(file)?;
    (0..file.blocks()).try_for_each(|block| file.read(block, &mut visit))
}

pub(crate) trait Rows {
    fn put(&mut self, row: impl Row);
}

impl Rows for Tally {
    fn put(&mut self, row: impl Row) {
        self.add(&row);
    }
}

impl Rows for Vec<String> {
    fn put(&mut self, row: impl Row) {
        self.push(row.line());
    }
}
