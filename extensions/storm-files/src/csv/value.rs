//! Deserializes one cell, as the type that its field asks for.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::de::{self, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

/// An error quotes this many characters of a cell.
const QUOTED_CHARS: usize = 80;

#[derive(Debug)]
pub enum Error {
    Plain(String),
    /// It may have a cell's text in it.
    Quoting(String),
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Plain(cause) | Self::Quoting(cause)) = self;
        f.write_str(cause)
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<C: Display>(cause: C) -> Self {
        Self::Quoting(cause.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Plain(format!(
            "the header has no column `{field}`; rename the column, or the field with \
             `#[serde(rename = \"..\")]`"
        ))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::Plain(format!("the header has two columns for `{field}`; rename one"))
    }
}

pub struct Value<'a> {
    pub text: Cow<'a, str>,
    pub has_decimal_comma: bool,
}

impl Value<'_> {
    #[inline]
    fn integer<N: FromStr<Err: Display>>(&self) -> Result<N, Error> {
        let number = self.text.parse().or_else(|_| self.text.trim().parse());
        number.map_err(|cause| self.is_no(type_name::<N>(), &cause))
    }

    #[inline]
    fn float<N: FromStr>(&self) -> Result<N, Error> {
        if !self.has_decimal_comma
            && let Ok(number) = self.text.parse()
        {
            return Ok(number);
        }
        let text = self.text.trim();
        let (number, remedy) = if self.has_decimal_comma {
            // Its point would part the thousands.
            let number = (!text.contains('.')).then(|| text.replace(',', ".").parse().ok());
            (number.flatten(), "write it as `1234,5`, since `decimal_comma` is set")
        } else {
            (text.parse().ok(), "write it as `1234.5`, or use `decimal_comma` for `1234,5`")
        };
        number.ok_or_else(|| self.is_no(type_name::<N>(), &remedy))
    }

    /// A list or a struct is written as JSON.
    fn nested(&self) -> Result<serde_json::Value, Error> {
        serde_json::from_str(&self.text).map_err(|cause| self.is_no("JSON", &cause))
    }

    #[cold]
    fn is_no(&self, kind: &str, why: &dyn Display) -> Error {
        if self.text.trim().is_empty() {
            return Error::Plain(
                "the cell is empty; to allow that, make the field an `Option`".into(),
            );
        }
        let text = String::from_iter(self.text.chars().take(QUOTED_CHARS));
        Error::Quoting(format!("{text:?} is no `{kind}`: {why}"))
    }
}

macro_rules! numbers {
    ($($method:ident: $parse:ident => $visit:ident,)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.$parse()?)
        }
    )*};
}

macro_rules! nested {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            self.nested()?.$method($($argument,)* visitor).map_err(de::Error::custom)
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'de> {
    type Error = Error;

    /// For a type that takes several kinds, as a flattened or untagged one does. A cell is a number
    /// only if nothing of it would be lost, so `007` is text.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let text = &*self.text;
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let is_number = matches!(digits, [b'0'] | [b'0', b'.' | b',', ..] | [b'1'..=b'9', ..]);
        if !is_number {
            match text {
                "true" | "TRUE" | "false" | "FALSE" => self.deserialize_bool(visitor),
                _ => self.deserialize_str(visitor),
            }
        } else if let Ok(number) = text.parse() {
            visitor.visit_u64(number)
        } else if let Ok(number) = text.parse() {
            visitor.visit_i64(number)
        } else if let (true, Ok(number)) = (text.contains(['.', ',']), self.float()) {
            visitor.visit_f64(number)
        } else {
            self.deserialize_str(visitor)
        }
    }

    numbers! {
        deserialize_i8: integer => visit_i8,
        deserialize_i16: integer => visit_i16,
        deserialize_i32: integer => visit_i32,
        deserialize_i64: integer => visit_i64,
        deserialize_i128: integer => visit_i128,
        deserialize_u8: integer => visit_u8,
        deserialize_u16: integer => visit_u16,
        deserialize_u32: integer => visit_u32,
        deserialize_u64: integer => visit_u64,
        deserialize_u128: integer => visit_u128,
        deserialize_f32: float => visit_f32,
        deserialize_f64: float => visit_f64,
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text.trim_ascii() {
            text if text.eq_ignore_ascii_case("true") || text == "1" => visitor.visit_bool(true),
            text if text.eq_ignore_ascii_case("false") || text == "0" => visitor.visit_bool(false),
            _ => Err(self.is_no("bool", &"write true, false, 1 or 0")),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text {
            Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
            // Unescaping took room for the rest of the row.
            Cow::Owned(text) => visitor.visit_str(&text),
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.text.trim().is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.text.trim().into_deserializer())
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    nested! {
        deserialize_seq();
        deserialize_map();
        deserialize_tuple(length: usize);
        deserialize_tuple_struct(name: &'static str, length: usize);
        deserialize_struct(name: &'static str, fields: &'static [&'static str]);
    }

    forward_to_deserialize_any! {
        bytes byte_buf unit unit_struct identifier
    }
}
