//! Tuples as rows of a table.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use storm_core::{Tuple, catch_panic};

use super::cell::{Cell, Store};
use super::held::Held;
use super::table::{Table, no_column};
use super::target::Target;
use super::visit::{Stop, Visited, Visitor, visit};
use crate::error::Error;

/// Bytes. Escaped, it is still well within what the server takes in one message.
const LARGEST_ROW: usize = 64 << 20;

/// Goes through a batch, with one row at hand.
pub struct Rows<'a, T> {
    rest: std::slice::Iter<'a, Held<T>>,
    pub row: Row<'a>,
    /// The positions of the columns that must have a value.
    required: Vec<usize>,
}

pub struct Row<'a> {
    pub table: &'a Table,
    first_table: &'a Table,
    /// The position of each cell's column. It is empty past the last row.
    pub columns: Vec<usize>,
    pub cells: Vec<Cell>,
    pub store: Store,
    /// Whether a field that is left out may be sent as `NULL`, if its column has no default. Rows
    /// then have the same columns, and go in one statement.
    fills_gaps: bool,
    is_map: bool,
}

impl<'a, T: Tuple> Rows<'a, T> {
    pub fn new(
        tuples: &'a [Held<T>],
        table: &'a Table,
        first_table: &'a Table,
        target: &Target,
    ) -> Result<Self, Error> {
        let position = |name| table.position(name).ok_or_else(|| Error::Outage(no_column(name)));
        let required = target.required().map(position).collect::<Result<_, _>>()?;
        let (columns, cells, store) = Default::default();
        let fills_gaps = target.key.is_none() && table.takes_copy;
        let row = Row { table, first_table, columns, cells, store, fills_gaps, is_map: false };
        let mut rows = Self { rest: tuples.iter(), row, required };
        rows.advance().map(|()| rows)
    }

    pub fn advance(&mut self) -> Result<(), Error> {
        let Some(tuple) = self.rest.next() else {
            self.row.columns.clear();
            return Ok(());
        };
        // A panic in the user's `Serialize` fails that tuple, and not the run.
        let read = catch_panic(|| Ok(self.row.read(&*tuple.get())));
        read.map_err(|panic| Error::Row(format!("the tuple does not encode: {panic}")))??;
        // Null keys would be merged in a batch, though they are distinct to an index.
        match self.required.iter().find(|&&column| !self.row.has_value(column)) {
            Some(&column) => Err(Error::Row(format!(
                "a row has no `{}`; give its key and version a value",
                self.row.table.columns[column].name
            ))),
            None => Ok(()),
        }
    }
}

impl Row<'_> {
    /// The text of each cell.
    pub fn texts(&self) -> impl Iterator<Item = Option<Cow<'_, str>>> {
        self.cells.iter().map(|cell| self.store.text_of(cell))
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|&column| self.table.columns[column].name == name)
    }

    fn has_value(&self, column: usize) -> bool {
        let at = self.columns.iter().position(|&it| it == column);
        at.is_some_and(|at| !matches!(self.cells[at], Cell::Null))
    }

    fn read(&mut self, tuple: &impl Serialize) -> Result<(), Error> {
        self.cells.clear();
        self.store.clear();
        match visit(tuple, self) {
            Ok(()) if !self.cells.is_empty() => {}
            Err(Stop::Failed(error)) => return Err(*error),
            _ => {
                let words = "the tuple is not a row; use a struct with named fields";
                return Err(Error::Row(words.into()));
            }
        }
        self.columns.truncate(self.cells.len());
        if self.store.text.len() + self.store.bytes.len() > LARGEST_ROW {
            return Err(Error::Row("a row is over the limit of 64 MiB; send less".into()));
        } else if self.is_map {
            self.sort();
        }
        Ok(())
    }

    /// A map has its fields in any order. Of two with one name, the last is kept.
    fn sort(&mut self) {
        let cells: BTreeMap<_, _> = self.columns.drain(..).zip(self.cells.drain(..)).collect();
        (self.columns, self.cells) = cells.into_iter().unzip();
    }

    /// The next field is most likely the one that the last row had there.
    #[inline]
    fn find(&self, name: &str) -> Option<usize> {
        let likely = self.columns.get(self.cells.len()).copied();
        likely
            .filter(|&it| self.table.columns[it].name == name)
            .or_else(|| self.table.position(name))
    }

    #[inline]
    fn push(&mut self, column: usize, cell: Cell) {
        match self.columns.get_mut(self.cells.len()) {
            Some(slot) => *slot = column,
            None => self.columns.push(column),
        }
        self.cells.push(cell);
    }
}

impl Visitor for Row<'_> {
    fn fields(&mut self, is_map: bool) -> Visited {
        self.is_map = is_map;
        Ok(())
    }

    #[inline]
    fn field<V: Serialize + ?Sized>(&mut self, name: &str, value: &V) -> Visited {
        let column = self.find(name).ok_or_else(|| {
            // A map may have any key. It is the table's fault only if it used to have that column.
            let is_stray = self.is_map && self.first_table.position(name).is_none();
            if is_stray { Error::Row(no_column(name)) } else { Error::Outage(no_column(name)) }
        })?;
        let cell = self.store.add(value, &self.table.columns[column].sql_type.kind);
        self.push(column, cell.map_err(|cause| Error::Row(format!("in `{name}`: {cause}")))?);
        Ok(())
    }

    fn skipped(&mut self, name: &str) {
        let is_gap = |&column: &usize| self.fills_gaps && !self.table.columns[column].has_default;
        if let Some(column) = self.find(name).filter(is_gap) {
            self.push(column, Cell::Null);
        }
    }
}
