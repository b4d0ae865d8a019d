//! Writes the bytes that `serde_json` would, but refuses a float that is not finite.
//!
//! Structs and plain text are written here, where a field's name is checked for escapes at compile
//! time, and text many bytes at once. All else is left to `serde_json`.

use std::fmt::Display;

use serde::ser::{self, Impossible, Serialize, SerializeStruct, Serializer};

use super::finite;

#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub enum Stop {
    /// Nothing of this value has been written, and it is `serde_json`'s to write.
    Deferred,
    /// The caller finds out why, by a slower way.
    Failed,
}

impl ser::Error for Stop {
    fn custom<M: Display>(_: M) -> Self {
        Self::Failed
    }
}

type Written = Result<(), Stop>;
type Name = &'static str;
type Never = Impossible<(), Stop>;

#[inline]
pub fn write(value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) -> Written {
    match value.serialize(Plain(out)) {
        Err(Stop::Deferred) => finite::write(value, out).map_err(|_| Stop::Failed),
        written => written,
    }
}

struct Plain<'a>(&'a mut Vec<u8>);

impl Plain<'_> {
    #[inline]
    fn scalar(self, value: impl Serialize) -> Written {
        serde_json::to_writer(self.0, &value).map_err(|_| Stop::Failed)
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) $(: $is_valid:ident)?)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Written {
            $(if !value.$is_valid() {
                return Err(Stop::Failed);
            })?
            self.scalar(value)
        }
    )*};
}

macro_rules! deferred {
    ($($method:ident($($type:ty),*) -> $output:ty;)*) => {$(
        #[inline]
        fn $method(self, $(_: $type),*) -> Result<$output, Stop> {
            Err(Stop::Deferred)
        }
    )*};
}

impl<'a> Serializer for Plain<'a> {
    type Ok = ();
    type Error = Stop;
    type SerializeStruct = Object<'a>;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStructVariant = Never;

    scalars! {
        serialize_f32(f32): is_finite
        serialize_f64(f64): is_finite
        serialize_bool(bool) serialize_char(char) serialize_i128(i128) serialize_u128(u128)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
    }

    deferred! {
        serialize_bytes(&[u8]) -> ();
        serialize_unit() -> ();
        serialize_unit_struct(Name) -> ();
        serialize_seq(Option<usize>) -> Never;
        serialize_map(Option<usize>) -> Never;
        serialize_tuple(usize) -> Never;
        serialize_tuple_struct(Name, usize) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }

    #[inline(always)]
    fn serialize_str(self, text: &str) -> Written {
        let is_escaped = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
        // With no early exit, the compiler tests many bytes at once.
        if text.as_bytes().iter().fold(false, |found, &byte| found | is_escaped(byte)) {
            return self.scalar(text);
        }
        self.0.push(b'"');
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(b'"');
        Ok(())
    }

    #[inline]
    fn serialize_struct(self, name: Name, _: usize) -> Result<Object<'a>, Stop> {
        // `serde_json` gives its raw values and exact numbers such names.
        if name.starts_with('$') {
            return Err(Stop::Deferred);
        }
        self.0.push(b'{');
        Ok(Object { out: self.0, is_empty: true })
    }

    #[inline]
    fn serialize_none(self) -> Written {
        self.scalar(())
    }

    #[inline]
    fn serialize_some<V: Serialize + ?Sized>(self, value: &V) -> Written {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Written {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<V: Serialize + ?Sized>(self, _: Name, value: &V) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<V>(self, _: Name, _: u32, _: Name, _: &V) -> Written
    where
        V: Serialize + ?Sized,
    {
        Err(Stop::Deferred)
    }

    fn collect_str<V: Display + ?Sized>(self, _: &V) -> Written {
        Err(Stop::Deferred)
    }
}

struct Object<'a> {
    out: &'a mut Vec<u8>,
    is_empty: bool,
}

impl SerializeStruct for Object<'_> {
    type Ok = ();
    type Error = Stop;

    #[inline(always)]
    fn serialize_field<V: Serialize + ?Sized>(&mut self, name: Name, value: &V) -> Written {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(b',');
        }
        Plain(self.out).serialize_str(name)?;
        self.out.push(b':');
        write(value, self.out)
    }

    #[inline]
    fn end(self) -> Written {
        self.out.push(b'}');
        Ok(())
    }
}
