//! Serializes a tuple as one row. A struct, map, pair or list has a cell for each part, and anything
//! else is one cell. What is nested in a cell is written there as JSON.

use std::borrow::Cow;
use std::fmt::Display;
use std::ptr;

use serde::ser::{self, Impossible, Serialize, Serializer};

use super::dialect::Dialect;

/// A column's name. A pair's or a list's cells have none.
pub type Column = Option<Cow<'static, str>>;

pub enum Columns<'a> {
    /// The row must have these.
    Known(&'a [Column]),
    Found(Vec<Column>),
}

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("it has other columns")]
    OtherColumns,
    /// Never returned from [`write`].
    #[error("it has parts")]
    Nested,
    #[error("a tuple cannot be written: {0}")]
    Serde(Box<str>),
}

impl ser::Error for Unfit {
    fn custom<M: Display>(message: M) -> Self {
        Self::Serde(message.to_string().into())
    }
}

type Written = Result<(), Unfit>;

#[inline]
pub fn write<'a>(
    tuple: &impl Serialize,
    columns: Columns<'a>,
    dialect: Dialect,
    out: &mut Vec<u8>,
) -> Result<Columns<'a>, Unfit> {
    let start = out.len();
    let mut row = Row { out, dialect, columns, cells: 0, has_parts: false };
    row.value(tuple)?;
    if row.cells == 0 {
        row.column(None)?;
    }
    if matches!(row.columns, Columns::Known(names) if names.len() != row.cells) {
        return Err(Unfit::OtherColumns);
    }
    // Readers pass over a blank line.
    row.out.extend_from_slice(if row.out.len() == start { b"\"\"\n" } else { b"\n" });
    Ok(row.columns)
}

struct Row<'a, 'o> {
    out: &'o mut Vec<u8>,
    dialect: Dialect,
    columns: Columns<'a>,
    cells: usize,
    /// Whether the tuple itself has been opened, so that any other value with parts is nested.
    has_parts: bool,
}

impl Row<'_, '_> {
    /// Begins the next cell.
    #[inline(always)]
    fn column(&mut self, name: Column) -> Written {
        match &mut self.columns {
            Columns::Known(names)
                if names.get(self.cells).is_some_and(|known| is_same(known, &name)) => {}
            Columns::Known(_) => return Err(Unfit::OtherColumns),
            Columns::Found(names) => names.push(name),
        }
        if self.cells > 0 {
            self.out.push(self.dialect.delimiter);
        }
        self.cells += 1;
        Ok(())
    }

    #[inline]
    fn value(&mut self, value: &(impl Serialize + ?Sized)) -> Written {
        match value.serialize(&mut *self) {
            Err(Unfit::Nested) => {
                self.serialize_str(&serde_json::to_string(value).map_err(refused)?)
            }
            written => written,
        }
    }

    #[inline]
    fn open(&mut self) -> Result<&mut Self, Unfit> {
        if std::mem::replace(&mut self.has_parts, true) { Err(Unfit::Nested) } else { Ok(self) }
    }
}

/// A field's name is the very same string in every row.
#[inline(always)]
fn is_same(known: &Column, name: &Column) -> bool {
    known.as_deref().map(ptr::from_ref) == name.as_deref().map(ptr::from_ref) || known == name
}

fn refused(error: serde_json::Error) -> Unfit {
    ser::Error::custom(error)
}

/// Implements methods that differ only in their parameters.
macro_rules! methods {
    (|$row:ident, $value:pat_param| -> $output:ty $body:block $($method:ident($($type:ty),*))*) => {$(
        methods!(@one $method $row $value, $output, $body, $($type),*);
    )*};
    (@one $method:ident $row:ident $value:pat_param, $output:ty, $body:block, $first:ty $(, $rest:ty)*) => {
        #[inline]
        fn $method(self, $value: $first $(, _: $rest)*) -> Result<$output, Unfit> {
            let $row = self;
            $body
        }
    };
}

type Name = &'static str;

impl Serializer for &mut Row<'_, '_> {
    type Ok = ();
    type Error = Unfit;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<(), Unfit>;
    type SerializeStructVariant = Impossible<(), Unfit>;

    methods! {
        |row, value| -> () { serde_json::to_writer(&mut *row.out, &value).map_err(refused) }
        serialize_bool(bool) serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    methods! {
        |row, _| -> Self { row.open() }
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_tuple_struct(Name, usize) serialize_struct(Name, usize)
    }

    methods! {
        |_row, _| -> Impossible<(), Unfit> { Err(Unfit::Nested) }
        serialize_tuple_variant(Name, u32, Name, usize) serialize_struct_variant(Name, u32, Name, usize)
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Written {
        self.dialect.write_text(text, self.out);
        Ok(())
    }

    fn serialize_char(self, letter: char) -> Written {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    fn serialize_bytes(self, _: &[u8]) -> Written {
        Err(Unfit::Nested)
    }

    fn serialize_none(self) -> Written {
        Ok(())
    }

    fn serialize_some<V: Serialize + ?Sized>(self, value: &V) -> Written {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Written {
        Ok(())
    }

    fn serialize_unit_struct(self, _: Name) -> Written {
        Ok(())
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Written {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<V: Serialize + ?Sized>(self, _: Name, value: &V) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<V>(self, _: Name, _: u32, _: Name, _: &V) -> Written
    where
        V: Serialize + ?Sized,
    {
        Err(Unfit::Nested)
    }
}

macro_rules! positional {
    ($($trait:ident::$method:ident)*) => {$(
        impl ser::$trait for &mut Row<'_, '_> {
            type Ok = ();
            type Error = Unfit;

            fn $method<V: Serialize + ?Sized>(&mut self, value: &V) -> Written {
                self.column(None).and_then(|()| self.value(value))
            }

            fn end(self) -> Written {
                Ok(())
            }
        }
    )*};
}

positional! {
    SerializeSeq::serialize_element
    SerializeTuple::serialize_element
    SerializeTupleStruct::serialize_field
}

impl ser::SerializeStruct for &mut Row<'_, '_> {
    type Ok = ();
    type Error = Unfit;

    #[inline]
    fn serialize_field<V: Serialize + ?Sized>(&mut self, name: Name, value: &V) -> Written {
        self.column(Some(name.into())).and_then(|()| self.value(value))
    }

    fn skip_field(&mut self, name: Name) -> Written {
        self.column(Some(name.into()))
    }

    fn end(self) -> Written {
        Ok(())
    }
}

impl ser::SerializeMap for &mut Row<'_, '_> {
    type Ok = ();
    type Error = Unfit;

    fn serialize_key<K: Serialize + ?Sized>(&mut self, key: &K) -> Written {
        match serde_json::to_value(key).map_err(refused)? {
            serde_json::Value::String(name) => self.column(Some(name.into())),
            other => self.column(Some(other.to_string().into())),
        }
    }

    fn serialize_value<V: Serialize + ?Sized>(&mut self, value: &V) -> Written {
        self.value(value)
    }

    fn end(self) -> Written {
        Ok(())
    }
}
