//! A JSON value as a tuple.
//!
//! It has the self-describing form. But serde would take certain keys for `serde_json`'s own
//! markers, so its lists and objects are written and read here.

use std::mem::needs_drop;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::declaration::Tuple;
use crate::codec::Error;
use crate::codec::decoder::{Decoder, out_of_range};
use crate::codec::encoder::Encoder;
use crate::codec::foreign::tag;
use crate::codec::schema::{Definitions, Type};

impl Tuple for Value {
    one_field!(serde_json::Value, key);
    own_form! {
        encode |value, out| write(value, out);
        decode |input| read(input);
        heap_bytes |value, levels| match value {
            Self::String(text) => text.capacity(),
            Self::Array(items) => Tuple::heap_bytes_within(items, levels),
            Self::Object(object) => Tuple::heap_bytes_within(object, levels),
            _ => 0,
        };
        describe |_| Type::SelfDescribing;
    }
}

impl Tuple for Map<String, Value> {
    one_field!(serde_json::Map, new);
    own_form! {
        encode |object, out| write_object(object, out);
        decode |input| match read(input)? {
            Value::Object(object) => Ok(object),
            _ => Err(Error::malformed("a JSON value is not an object")),
        };
        heap_bytes |object, levels| {
            // A tree's nodes have room for eleven entries, however few there are.
            let room = object.len().next_multiple_of(11) * size_of::<(String, Value)>();
            let Some(levels) = levels.checked_sub(1) else { return room };
            let behind = |(key, value): (&String, _)| key.len() + Value::heap_bytes_within(value, levels);
            room + object.iter().map(behind).sum::<usize>()
        };
        describe |_| Type::SelfDescribing;
    }
}

fn write(value: &Value, out: &mut Encoder<'_>) -> Result<(), Error> {
    match value {
        Value::Array(items) => out.nested(|out| {
            out.byte(tag::LIST);
            items.iter().try_for_each(|item| write(item, out))?;
            out.byte(tag::END);
            Ok(())
        }),
        Value::Object(object) => write_object(object, out),
        // With `arbitrary_precision`, a number is a string of digits. No other JSON value is bytes.
        Value::Number(number) if needs_drop::<Number>() => {
            out.byte(tag::BYTES);
            out.bytes(number.to_string().as_bytes());
            Ok(())
        }
        scalar => scalar.serialize(out),
    }
}

fn write_object(object: &Map<String, Value>, out: &mut Encoder<'_>) -> Result<(), Error> {
    out.nested(|out| {
        out.byte(tag::MAP);
        for (key, value) in object {
            key.serialize(&mut *out)?;
            write(value, out)?;
        }
        out.byte(tag::END);
        Ok(())
    })
}

fn read(input: &mut Decoder<'_>) -> Result<Value, Error> {
    if input.take_tag(tag::LIST) {
        input.nested(|input| {
            let mut items = Vec::new();
            while !input.take_tag(tag::END) {
                items.push(read(input)?);
            }
            Ok(Value::Array(items))
        })
    } else if input.take_tag(tag::MAP) {
        input.nested(|input| {
            let mut object = Map::new();
            while !input.take_tag(tag::END) {
                object.insert(String::deserialize(&mut *input)?, read(input)?);
            }
            Ok(Value::Object(object))
        })
    } else if input.take_tag(tag::BYTES) {
        input.text()?.parse().map(Value::Number).map_err(|_| out_of_range())
    } else {
        Value::deserialize(input)
    }
}
