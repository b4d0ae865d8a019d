//! Looks at the top level of a serde value, and allocates nothing for a struct of plain fields.

use std::fmt::Display;

use serde::ser::{self, Impossible, Serialize, Serializer};
use serde_value::Value;

use crate::error::Error;

pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// An integer that is too wide for `Int`, in digits.
    Wide(&'a str),
    F32(f32),
    F64(f64),
    Text(&'a str),
    /// The name of an enum's variant.
    Variant(&'a str),
    Bytes(&'a [u8]),
}

#[derive(Debug, thiserror::Error)]
#[error("the visit has stopped")]
pub enum Stop {
    /// The visitor does not take a value of this shape.
    Declined,
    Failed(Box<Error>),
}

pub type Visited = Result<(), Stop>;

/// Options and newtypes are looked through.
#[allow(unused_variables)]
pub trait Visitor {
    fn scalar(&mut self, scalar: Scalar<'_>) -> Visited {
        Err(Stop::Declined)
    }

    /// Comes before the elements of a list.
    fn list(&mut self) -> Visited {
        Err(Stop::Declined)
    }

    fn element<V: Serialize + ?Sized>(&mut self, value: &V) -> Visited {
        Err(Stop::Declined)
    }

    /// Comes before the fields of a struct or a map.
    fn fields(&mut self, is_map: bool) -> Visited {
        Err(Stop::Declined)
    }

    fn field<V: Serialize + ?Sized>(&mut self, name: &str, value: &V) -> Visited {
        Err(Stop::Declined)
    }

    /// A struct's field that serde leaves out this time.
    fn skipped(&mut self, name: &str) {}
}

#[inline]
pub fn visit(value: &(impl Serialize + ?Sized), visitor: &mut impl Visitor) -> Visited {
    value.serialize(Visit(visitor))
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

impl ser::Error for Stop {
    fn custom<T: Display>(cause: T) -> Self {
        Error::Row(format!("the tuple does not encode: {cause}")).into()
    }
}

struct Visit<'a, V>(&'a mut V);

/// With the key whose value comes next.
struct VisitMap<'a, V>(&'a mut V, String);

macro_rules! scalars {
    ($($($method:ident($($argument:tt: $type:ty),*)),* => $scalar:expr;)*) => {$(
        scalars!(@each $scalar; $($method($($argument: $type),*))*);
    )*};
    (@each $scalar:expr; $($method:ident($($argument:tt: $type:ty),*))*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Visited {
            self.0.scalar($scalar)
        }
    )*};
}

macro_rules! wide_integers {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Visited {
            match number.try_into() {
                Ok(number) => self.0.scalar(Scalar::Int(number)),
                Err(_) => self.0.scalar(Scalar::Wide(&number.to_string())),
            }
        }
    )*};
}

type Never = Impossible<(), Stop>;

impl<'a, V: Visitor> Serializer for Visit<'a, V> {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Self;
    type SerializeStruct = Self;
    type SerializeMap = VisitMap<'a, V>;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeStructVariant = Never;

    scalars! {
        serialize_none(), serialize_unit(), serialize_unit_struct(_: &str) => Scalar::Null;
        serialize_bool(it: bool) => Scalar::Bool(it);
        serialize_i8(it: i8), serialize_i16(it: i16), serialize_i32(it: i32) => Scalar::Int(it.into());
        serialize_u8(it: u8), serialize_u16(it: u16), serialize_u32(it: u32) => Scalar::Int(it.into());
        serialize_i64(it: i64) => Scalar::Int(it);
        serialize_f32(it: f32) => Scalar::F32(it);
        serialize_f64(it: f64) => Scalar::F64(it);
        serialize_char(it: char) => Scalar::Text(it.encode_utf8(&mut [0; 4]));
        serialize_str(it: &str) => Scalar::Text(it);
        serialize_unit_variant(_: &str, _: u32, it: &'static str) => Scalar::Variant(it);
        serialize_bytes(it: &[u8]) => Scalar::Bytes(it);
    }

    wide_integers!(serialize_u64(u64) serialize_i128(i128) serialize_u128(u128));

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Visited {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Visited {
        value.serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Stop> {
        self.0.list().map(|()| self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Stop> {
        self.0.fields(false).map(|()| self)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<VisitMap<'a, V>, Stop> {
        self.0.fields(true).map(|()| VisitMap(self.0, String::new()))
    }

    fn serialize_newtype_variant<T: ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Visited {
        Err(Stop::Declined)
    }

    fn serialize_tuple(self, _: usize) -> Result<Never, Stop> {
        Err(Stop::Declined)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Never, Stop> {
        Err(Stop::Declined)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, _: &str, _: usize) -> Result<Never, Stop> {
        Err(Stop::Declined)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, _: &str, _: usize) -> Result<Never, Stop> {
        Err(Stop::Declined)
    }
}

impl<V: Visitor> ser::SerializeSeq for Visit<'_, V> {
    type Ok = ();
    type Error = Stop;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Visited {
        self.0.element(value)
    }

    fn end(self) -> Visited {
        Ok(())
    }
}

impl<V: Visitor> ser::SerializeStruct for Visit<'_, V> {
    type Ok = ();
    type Error = Stop;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Visited {
        self.0.field(name, value)
    }

    fn skip_field(&mut self, name: &'static str) -> Visited {
        self.0.skipped(name);
        Ok(())
    }

    fn end(self) -> Visited {
        Ok(())
    }
}

impl<V: Visitor> ser::SerializeMap for VisitMap<'_, V> {
    type Ok = ();
    type Error = Stop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Visited {
        let Ok(Value::String(key)) = serde_value::to_value(key) else { return Err(Stop::Declined) };
        self.1 = key;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Visited {
        self.0.field(&self.1, value)
    }

    fn end(self) -> Visited {
        Ok(())
    }
}
