//! A tuple as an `XADD`: strings as they are, other values as JSON, and no field for a `None`.
//!
//! A struct is taken field by field, so that its strings are never escaped, which would take longer
//! than Redis does to store them. Anything else is written as JSON, and taken apart again.

use std::any::type_name;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Error as Declined;

use redis::Cmd;
use serde::ser::{Impossible, SerializeStruct};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use storm_core::{Fault, Tuple, json};

/// `XADD`, the stream and the id.
const ARGUMENTS_BEFORE_FIELDS: usize = 3;

/// Keeps its memory from one tuple to the next.
#[derive(Default)]
pub struct EntryEncoder {
    command: Cmd,
    json: Vec<u8>,
}

impl EntryEncoder {
    pub fn encode<T: Tuple>(&mut self, stream: &str, tuple: &T) -> Result<&Cmd, Fault> {
        json::check_finite(tuple).map_err(Fault::permanent)?;
        self.begin(stream);
        if tuple.serialize(Direct { encoder: self, field: None }).is_err() {
            self.begin(stream);
            json::encode(tuple, &mut self.json).map_err(Fault::permanent)?;
            let fields = serde_json::from_slice::<BTreeMap<String, &RawValue>>(&self.json);
            for (name, value) in fields.iter().flatten() {
                add_json(&mut self.command, name, value.get())?;
            }
        }
        if self.command.args_iter().len() == ARGUMENTS_BEFORE_FIELDS {
            return Err(Fault::permanent(format_args!(
                "this `{}` is no stream entry, as it has no named field with a value; write its \
                 command yourself",
                type_name::<T>()
            )));
        }
        Ok(&self.command)
    }

    fn begin(&mut self, stream: &str) {
        self.json.clear();
        self.command.clear();
        self.command.arg("XADD").arg(stream).arg("*");
    }
}

fn add_json(command: &mut Cmd, name: &str, json: &str) -> Result<(), serde_json::Error> {
    let text = if json.starts_with('"') {
        Cow::Owned(serde_json::from_str(json)?)
    } else {
        Cow::Borrowed(json)
    };
    if json != "null" {
        command.arg(name).arg(&*text);
    }
    Ok(())
}

/// Takes a struct or, as the value of `field`, a string. It declines all else.
struct Direct<'a> {
    encoder: &'a mut EntryEncoder,
    field: Option<&'a str>,
}

impl SerializeStruct for Direct<'_> {
    type Ok = ();
    type Error = Declined;

    fn serialize_field<V: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &V,
    ) -> Result<(), Declined> {
        if value.serialize(Direct { encoder: self.encoder, field: Some(name) }).is_ok() {
            return Ok(());
        }
        let EntryEncoder { command, json } = self.encoder;
        json.clear();
        serde_json::to_writer(&mut *json, value).map_err(|_| Declined)?;
        add_json(command, name, str::from_utf8(json).map_err(|_| Declined)?).map_err(|_| Declined)
    }

    fn end(self) -> Result<(), Declined> {
        Ok(())
    }
}

type Name = &'static str;
type Never = Impossible<(), Declined>;

macro_rules! decline {
    ($ok:ty: $($method:ident $(<$value:ident>)? ($($argument:ty),*))*) => {$(
        fn $method $(<$value: Serialize + ?Sized>)? (self, $(_: $argument),*) -> Result<$ok, Declined> {
            Err(Declined)
        }
    )*};
}

impl Serializer for Direct<'_> {
    type Ok = ();
    type Error = Declined;
    type SerializeStruct = Self;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStructVariant = Never;

    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, Declined> {
        if self.field.is_none() { Ok(self) } else { Err(Declined) }
    }

    fn serialize_str(self, text: &str) -> Result<(), Declined> {
        self.field.map(|name| _ = self.encoder.command.arg(name).arg(text)).ok_or(Declined)
    }

    fn serialize_some<V: Serialize + ?Sized>(self, value: &V) -> Result<(), Declined> {
        value.serialize(self)
    }

    decline! { ():
        serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_bytes(&[u8]) serialize_none() serialize_unit() serialize_unit_struct(Name)
        serialize_unit_variant(Name, u32, Name) serialize_newtype_struct<V>(Name, &V)
        serialize_newtype_variant<V>(Name, u32, Name, &V)
    }

    decline! { Never:
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_tuple_struct(Name, usize) serialize_tuple_variant(Name, u32, Name, usize)
        serialize_struct_variant(Name, u32, Name, usize)
    }
}
