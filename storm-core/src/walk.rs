//! Goes through the values that serde would write, and writes none of them.

use std::fmt::Display;

use serde::ser::{self, Serialize, Serializer};
use serde_json::Error;

pub type Walked = Result<(), Error>;

/// What looks at the values. Whatever it leaves to a default compiles away.
#[allow(unused_variables)]
pub trait Inspect: Sized {
    /// An `f32` is shown as itself, and not as the `f64` that it widens to.
    fn float(&mut self, value: f64, shown: impl Display) -> Walked;

    /// Text, or any other scalar but a float or a byte.
    fn scalar(&mut self, value: impl Display) {}

    fn byte(&mut self, value: u8) {}

    /// A struct's field.
    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Walked {
        value.serialize(Walk(self))
    }

    /// A map's key. Its value comes next, as an [`entry`](Self::entry).
    fn key(&mut self, key: &(impl Serialize + ?Sized)) -> Walked {
        key.serialize(Walk(self))
    }

    fn entry(&mut self, value: &(impl Serialize + ?Sized)) -> Walked {
        value.serialize(Walk(self))
    }
}

pub struct Walk<'a, I>(pub &'a mut I);

macro_rules! scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method(self, value: $type) -> Walked {
            self.0.scalar(value);
            Ok(())
        }
    )*};
}

macro_rules! openings {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
}

impl<I: Inspect> Serializer for Walk<'_, I> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128)
    }

    openings! {
        serialize_seq(Option<usize>)
        serialize_map(Option<usize>)
        serialize_tuple(usize)
        serialize_struct(&'static str, usize)
        serialize_tuple_struct(&'static str, usize)
        serialize_tuple_variant(&'static str, u32, &'static str, usize)
        serialize_struct_variant(&'static str, u32, &'static str, usize)
    }

    fn serialize_f32(self, value: f32) -> Walked {
        self.0.float(value.into(), value)
    }

    fn serialize_f64(self, value: f64) -> Walked {
        self.0.float(value, value)
    }

    fn serialize_u8(self, value: u8) -> Walked {
        self.serialize_bytes(&[value])
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Walked {
        bytes.iter().for_each(|&byte| self.0.byte(byte));
        Ok(())
    }

    fn collect_str<V: Display + ?Sized>(self, value: &V) -> Walked {
        self.0.scalar(value);
        Ok(())
    }

    fn serialize_none(self) -> Walked {
        Ok(())
    }

    fn serialize_some<V: Serialize + ?Sized>(self, value: &V) -> Walked {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Walked {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Walked {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Walked {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<V: Serialize + ?Sized>(self, _: &'static str, value: &V) -> Walked {
        value.serialize(self)
    }

    fn serialize_newtype_variant<V: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        value: &V,
    ) -> Walked {
        value.serialize(self)
    }
}

macro_rules! compounds {
    ($($trait:ident { $($method:ident($($name:ident)?) => $inspect:path;)+ })*) => {$(
        impl<I: Inspect> ser::$trait for Walk<'_, I> {
            type Ok = ();
            type Error = Error;

            $(fn $method<V>(&mut self, $($name: &'static str,)? value: &V) -> Walked
            where
                V: Serialize + ?Sized,
            {
                $inspect(self.0, $($name,)? value)
            })+

            fn end(self) -> Walked {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() => walk; }
    SerializeTuple { serialize_element() => walk; }
    SerializeTupleStruct { serialize_field() => walk; }
    SerializeTupleVariant { serialize_field() => walk; }
    SerializeMap { serialize_key() => Inspect::key; serialize_value() => Inspect::entry; }
    SerializeStruct { serialize_field(name) => Inspect::field; }
    SerializeStructVariant { serialize_field(name) => Inspect::field; }
}

pub fn walk(inspector: &mut impl Inspect, value: &(impl Serialize + ?Sized)) -> Walked {
    value.serialize(Walk(inspector))
}
