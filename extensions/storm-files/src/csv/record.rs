//! Deserializes a row, as a map from its columns' names to its cells.

use std::borrow::Cow;
use std::slice;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde::forward_to_deserialize_any;
use storm_core::{Secrets, Tuple};

use super::cells::Cells;
use super::header::Header;
use super::value::{Error, Value};

/// An error goes on from "line 7".
#[inline]
pub fn parse<T: Tuple>(row: &str, header: Option<&Header>) -> Result<Option<T>, String> {
    let header = header.expect("a row before the header is a bad line");
    let (columns, cells) = (header.columns.iter(), Cells::new(row, header.delimiter));
    let mut record = Record { header, columns, cells, current: None };
    let tuple = T::deserialize(&mut record);
    tuple.map(Some).map_err(|error| explain::<T>(row, &record, &error))
}

#[cold]
fn explain<T: Tuple>(row: &str, record: &Record, error: &Error) -> String {
    let Header { delimiter, columns, .. } = record.header;
    // Cells that have slipped into other columns would make any other cause misleading.
    let cells: Vec<_> = match Cells::new(row, *delimiter).collect() {
        Ok(cells) => cells,
        Err(cause) => return format!("is not CSV: {cause}"),
    };
    if cells.len() < columns.len() || !cells[columns.len()..].iter().all(|cell| is_blank(cell)) {
        return format!(
            "has {} cells, and the header has {}; put quotes round a value that has {:?} or a line \
             break in it",
            cells.len(),
            columns.len(),
            char::from(*delimiter)
        );
    }
    let tuple = std::any::type_name::<T>();
    let tuple =
        if tuple.contains('<') { tuple } else { tuple.rsplit("::").next().unwrap_or(tuple) };
    let secrets = Secrets::of_input::<T>(cells.iter().map(|cell| cell.as_bytes()));
    let cause = match error {
        Error::Plain(cause) => cause.clone(),
        Error::Quoting(cause) => secrets.scrub(cause),
    };
    match record.current {
        Some(column) => format!("is not a valid `{tuple}`: in `{column}`, {cause}"),
        None => format!("is not a valid `{tuple}`: {cause}"),
    }
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

struct Record<'a> {
    header: &'a Header,
    columns: slice::Iter<'a, Cow<'static, str>>,
    cells: Cells<'a>,
    /// The column whose name has been given, and whose value has not been taken.
    current: Option<&'a str>,
}

/// `explain` finds out in what way.
fn misshapen() -> Error {
    Error::Plain("its cells do not fit the header".into())
}

impl<'de> MapAccess<'de> for Record<'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let Some(column) = self.columns.next() else {
            let is_whole = self.cells.all(|cell| cell.is_ok_and(|cell| is_blank(&cell)));
            return if is_whole { Ok(None) } else { Err(misshapen()) };
        };
        self.current = Some(column);
        seed.deserialize(BorrowedStrDeserializer::new(column)).map(Some)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let Some(Ok(text)) = self.cells.next() else { return Err(misshapen()) };
        let has_decimal_comma = self.header.has_decimal_comma;
        let value = seed.deserialize(Value { text, has_decimal_comma })?;
        self.current = None;
        Ok(value)
    }
}

impl<'de> Deserializer<'de> for &mut Record<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Error> {
        Err(Error::Plain("columns are taken by name, so use a struct with named fields".into()))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct seq map struct enum identifier ignored_any
    }
}
