//! Reads any serde value from the self-describing form.

use std::any::type_name;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, UnitDeserializer};
use serde::de::{self, DeserializeSeed, Error as _, Visitor};

use super::tag;
use crate::codec::decoder::Decoder;
use crate::codec::error::Error;

type Outcome<T> = Result<T, Error>;

/// `serde_json::value::RawValue` is written as a struct of this name, but read as a newtype.
const RAW_JSON: &str = "$serde_json::private::RawValue";

impl<'de> Decoder<'de> {
    /// Takes the next byte if it is this tag.
    pub(crate) fn take_tag(&mut self, tag: u8) -> bool {
        self.rest().first() == Some(&tag) && self.byte().is_ok()
    }

    /// Passes the mark of a redacted value, which matters only where one is shown.
    pub(super) fn unmarked(&mut self) -> &mut Self {
        self.take_tag(tag::REDACTED);
        self
    }

    pub(crate) fn skip_self_describing(&mut self) -> Outcome<()> {
        match self.unmarked().byte()? {
            tag::SOME => self.nested(Self::skip_self_describing),
            tag::LIST | tag::MAP => self.nested(|input| {
                while !input.take_tag(tag::END) {
                    input.skip_self_describing()?;
                }
                Ok(())
            }),
            tag => self.scalar(tag, de::IgnoredAny).map(drop),
        }
    }

    /// Looks through the fields of a struct. If it lacks one and has another, that may be a rename.
    fn check_for_rename(mut self, owner: &str, fields: &[&str]) -> Outcome<()> {
        let mut saved = Vec::new();
        while !self.take_tag(tag::END) {
            let name = leading_text(self.rest());
            self.skip_self_describing()?;
            saved.extend(name.filter(|_| leading_text(self.rest()) != Some(owner)));
            self.skip_self_describing()?;
        }
        let lost = saved.iter().find(|name| !fields.contains(name));
        let gained = fields.iter().find(|name| !saved.contains(name));
        let Some((lost, gained)) = lost.zip(gained) else { return Ok(()) };
        Err(Error::custom(format_args!(
            "`{owner}` has lost `{lost}` and gained `{gained}`, which may be a rename. If so, give it \
             `#[serde(alias = \"{lost}\")]`, and if not, make the two changes in separate builds"
        )))
    }

    /// Reads the parts of a list or map, all of which must be wanted.
    fn parts<T>(
        &mut self,
        owner: &'static str,
        read: impl FnOnce(Parts<'_, 'de>) -> Outcome<T>,
    ) -> Outcome<T> {
        self.nested(|input| {
            let value = read(Parts { input, owner, key: &[] })?;
            if input.take_tag(tag::END) { Ok(value) } else { Err(Error::custom("items are left")) }
        })
    }

    /// Kept out of `deserialize_any`, whose frame is on the stack once for each level.
    fn scalar<V: Visitor<'de>>(&mut self, tag: u8, visitor: V) -> Outcome<V::Value> {
        match tag {
            tag::UNIT => visitor.visit_unit(),
            tag::FALSE => visitor.visit_bool(false),
            tag::TRUE => visitor.visit_bool(true),
            tag::NONE => visitor.visit_none(),
            tag::U64 => visitor.visit_u64(self.unsigned()?),
            tag::I64 => visitor.visit_i64(self.signed()?),
            tag::U128 => visitor.visit_u128(self.wide_unsigned()?),
            tag::I128 => visitor.visit_i128(self.wide_signed()?),
            tag::F32 => visitor.visit_f32(f32::from_le_bytes(self.fixed()?)),
            tag::F64 => visitor.visit_f64(f64::from_le_bytes(self.fixed()?)),
            tag::CHAR => visitor.visit_char(self.char()?),
            tag::TEXT => visitor.visit_borrowed_str(self.text()?),
            tag::BYTES => visitor.visit_borrowed_bytes(self.bytes()?),
            _ => Err(Error::malformed("a tag is unknown")),
        }
    }
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.byte()? {
            tag::SOME => self.nested(|input| visitor.visit_some(input)),
            tag::LIST => self.parts("", |items| visitor.visit_seq(items)),
            tag::MAP => self.parts("", |entries| visitor.visit_map(entries)),
            tag => self.scalar(tag, visitor),
        }
    }

    /// As in JSON, a value that was written bare may be read as an `Option`.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.rest().first() {
            None | Some(&(tag::NONE | tag::SOME | tag::UNIT)) => self.deserialize_any(visitor),
            Some(_) => self.nested(|input| visitor.visit_some(input)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Outcome<V::Value> {
        if name == RAW_JSON {
            return self.deserialize_any(visitor);
        }
        self.nested(|input| visitor.visit_newtype_struct(input))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &[&str],
        visitor: V,
    ) -> Outcome<V::Value> {
        if self.take_tag(tag::MAP) {
            if self.may_drop_fields {
                self.beside(self.rest()).check_for_rename(name, fields)?;
            }
            return self.parts(name, |fields| visitor.visit_map(fields));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Outcome<V::Value> {
        match self.byte()? {
            tag::TEXT => visitor.visit_enum(BorrowedStrDeserializer::new(self.text()?)),
            tag::MAP => {
                self.parts("", |entry| visitor.visit_enum(MapAccessDeserializer::new(entry)))
            }
            _ => Err(Error::custom("expected a variant")),
        }
    }

    /// What was written and is not read would be lost without a word.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Outcome<V::Value> {
        Err(Error::custom("it ignores a value"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier
    }
}

/// The rest of a list or map.
struct Parts<'a, 'de> {
    input: &'a mut Decoder<'de>,
    /// The name of the struct, if it is one.
    owner: &'static str,
    /// The bytes from the latest key on.
    key: &'de [u8],
}

/// The text that `bytes` begin with, if they do.
fn leading_text(bytes: &[u8]) -> Option<&str> {
    Decoder::new(bytes.strip_prefix(&[tag::TEXT])?).text().ok()
}

impl<'de> de::SeqAccess<'de> for Parts<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        if self.input.rest().first() == Some(&tag::END) {
            return Ok(None);
        }
        seed.deserialize(self.input.unmarked()).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.key = self.input.rest();
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        seed.deserialize(self.input.unmarked())
    }

    fn next_value<V: de::Deserialize<'de>>(&mut self) -> Outcome<V> {
        if self.owner.is_empty() || type_name::<V>() != type_name::<de::IgnoredAny>() {
            return V::deserialize(self.input.unmarked());
        }
        // A struct with `#[serde(tag)]` writes its own name as a field, and loses nothing by ignoring it.
        if leading_text(self.input.rest()) == Some(self.owner) && self.input.take_tag(tag::TEXT) {
            return V::deserialize(BorrowedStrDeserializer::new(self.input.text()?));
        } else if self.input.may_drop_fields {
            self.input.skip_self_describing()?;
            return V::deserialize(UnitDeserializer::new());
        }
        let field = leading_text(self.key).unwrap_or_default();
        Err(Error::custom(format_args!("`{}` ignores its field `{field}`", self.owner)))
    }
}
