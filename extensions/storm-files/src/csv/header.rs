//! The header row, which gives the delimiter, and the field that each column fills.

use std::borrow::Cow;

use serde::de::{self, Deserializer, Visitor, value};
use serde::forward_to_deserialize_any;
use storm_core::Tuple;

use super::cells::Cells;

/// Among those that fit a header equally well, the last is taken.
pub const DELIMITERS: [u8; 4] = *b"|\t;,";

/// What a spout wants of a file.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The tuple's fields as serde names them. None for a map, which takes any columns.
    pub fields: &'static [&'static str],
    pub has_decimal_comma: bool,
}

pub struct Header {
    /// The row itself, which comes again where files have been joined.
    pub text: String,
    pub delimiter: u8,
    /// Each column's field, or else its own name. Columns with no name at the end are left out.
    pub columns: Vec<Cow<'static, str>>,
    pub has_decimal_comma: bool,
}

impl Wanted {
    pub fn of<T: Tuple>() -> Self {
        let mut fields = &[][..];
        _ = T::deserialize(FieldNames(&mut fields));
        Self { fields, has_decimal_comma: false }
    }
}

impl Header {
    /// Returns `None` if the row names none of the fields.
    pub fn parse(text: &str, delimiters: &[u8], wanted: Wanted) -> Option<Self> {
        let Wanted { fields, has_decimal_comma } = wanted;
        let readings = delimiters.iter().filter_map(|&delimiter| {
            let names: Vec<_> = Cells::new(text, delimiter).collect::<Result<_, _>>().ok()?;
            let width = names.iter().rposition(|name| !name.trim().is_empty())? + 1;
            let columns = names[..width].iter().map(|name| column(name.trim(), &names, fields));
            let (text, columns) = (text.into(), columns.collect());
            Some(Self { text, delimiter, columns, has_decimal_comma })
        });
        let known = |it: &Self| it.columns.iter().filter(|name| fields.contains(&&***name)).count();
        let best = readings.max_by_key(|header| (known(header), header.columns.len()))?;
        (fields.is_empty() || known(&best) > 0).then_some(best)
    }
}

/// `Unit Price` fills `unit_price`, unless another column has that very name.
fn column(name: &str, all: &[Cow<str>], fields: &[&'static str]) -> Cow<'static, str> {
    let is_unfilled = |field: &str| all.iter().all(|other| other.trim() != field);
    let is_alike = |field: &str| letters(field).eq(letters(name)) && is_unfilled(field);
    let exact = fields.iter().find(|field| **field == name);
    let field = exact.or_else(|| fields.iter().find(|field| is_alike(field)));
    field.map_or_else(|| name.to_owned().into(), |field| Cow::Borrowed(*field))
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    let is_gap = |it: &char| it.is_whitespace() || matches!(it, '_' | '-' | '\u{feff}');
    name.chars().filter(move |it| !is_gap(it)).flat_map(char::to_lowercase)
}

/// Learns a struct's fields by letting it begin to deserialize.
struct FieldNames<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for FieldNames<'_> {
    type Error = value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("there is no data"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
