//! Writes any serde value in the self-describing form.
//!
//! It claims to be human-readable, as does the reader. Serde's buffer for `untagged` and `flatten`
//! always makes that claim, so a type that wrote its compact form could not be read through it.

use serde::ser::{self, Serialize};

use super::tag;
use crate::codec::encoder::Encoder;
use crate::codec::error::Error;

type Outcome<T = ()> = Result<T, Error>;

/// A list or map that is being written.
pub struct Open<'a, 'b> {
    out: &'a mut Encoder<'b>,
    /// Two, if it is inside the map that names its variant.
    levels: u8,
}

impl<'b> Encoder<'b> {
    fn open(&mut self, tag: u8, levels: u8) -> Outcome<Open<'_, 'b>> {
        self.enter()?;
        self.byte(tag);
        Ok(Open { out: self, levels })
    }

    fn open_variant(&mut self, name: &str) -> Outcome<Open<'_, 'b>> {
        let map = self.open(tag::MAP, 1)?;
        name.serialize(&mut *map.out)?;
        Ok(map)
    }
}

impl Open<'_, '_> {
    fn close(self) -> Outcome {
        for _ in 0..self.levels {
            self.out.byte(tag::END);
            self.out.leave();
        }
        Ok(())
    }
}

macro_rules! scalars {
    ($($($method:ident($type:ty))+ => $tag:ident, |$value:ident| $write:ident($written:expr);)*) => {
        $($(fn $method(self, $value: $type) -> Outcome {
            self.byte(tag::$tag);
            self.$write($written);
            Ok(())
        })+)*
    };
}

impl<'a, 'b> ser::Serializer for &'a mut Encoder<'b> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Open<'a, 'b>;
    type SerializeTuple = Open<'a, 'b>;
    type SerializeTupleStruct = Open<'a, 'b>;
    type SerializeTupleVariant = Open<'a, 'b>;
    type SerializeMap = Open<'a, 'b>;
    type SerializeStruct = Open<'a, 'b>;
    type SerializeStructVariant = Open<'a, 'b>;

    scalars! {
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) => U64, |n| unsigned(n.into());
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) => I64, |n| signed(n.into());
        serialize_u64(u64) => U64, |n| unsigned(n);
        serialize_i64(i64) => I64, |n| signed(n);
        serialize_u128(u128) => U128, |n| wide_unsigned(n);
        serialize_i128(i128) => I128, |n| wide_signed(n);
        serialize_f32(f32) => F32, |n| fixed(n.to_le_bytes());
        serialize_f64(f64) => F64, |n| fixed(n.to_le_bytes());
        serialize_char(char) => CHAR, |character| unsigned(character.into());
        serialize_str(&str) => TEXT, |text| bytes(text.as_bytes());
        serialize_bytes(&[u8]) => BYTES, |bytes| bytes(bytes);
    }

    fn serialize_bool(self, value: bool) -> Outcome {
        self.byte(if value { tag::TRUE } else { tag::FALSE });
        Ok(())
    }

    fn serialize_none(self) -> Outcome {
        self.byte(tag::NONE);
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        self.byte(tag::SOME);
        self.nested(|out| value.serialize(out))
    }

    fn serialize_unit(self) -> Outcome {
        self.byte(tag::UNIT);
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Outcome {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Outcome {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        self.nested(|out| value.serialize(out))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Outcome {
        let map = self.open_variant(name)?;
        map.out.marking_redacted(|out| value.serialize(out))?;
        map.close()
    }

    fn serialize_seq(self, _: Option<usize>) -> Outcome<Open<'a, 'b>> {
        self.open(tag::LIST, 1)
    }

    fn serialize_tuple(self, _: usize) -> Outcome<Open<'a, 'b>> {
        self.open(tag::LIST, 1)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Outcome<Open<'a, 'b>> {
        self.open(tag::LIST, 1)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        _: usize,
    ) -> Outcome<Open<'a, 'b>> {
        self.open_variant(name)?.out.open(tag::LIST, 2)
    }

    fn serialize_map(self, _: Option<usize>) -> Outcome<Open<'a, 'b>> {
        self.open(tag::MAP, 1)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Outcome<Open<'a, 'b>> {
        self.open(tag::MAP, 1)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        _: usize,
    ) -> Outcome<Open<'a, 'b>> {
        self.open_variant(name)?.out.open(tag::MAP, 2)
    }
}

macro_rules! write_parts {
    ($($name:ident: $($method:ident($($key:ident)?)),+;)*) => {$(
        impl ser::$name for Open<'_, '_> {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($key: &'static str,)?
                value: &T,
            ) -> Outcome {
                $($key.serialize(&mut *self.out)?;)?
                self.out.marking_redacted(|out| value.serialize(out))
            })+

            fn end(self) -> Outcome {
                self.close()
            }
        }
    )*};
}

write_parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}
