//! Shows a value as JSON, given its schema and not its type.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde_json::{Map, Number, Value, json};

use super::decoder::Decoder;
use super::error::Error;
use super::foreign::tag;
use super::schema::{Field, REDACTED, Schema, Type};
use crate::Tuple;

impl Schema {
    /// Takes one value from the front of `bytes`, for a person or a script to look at.
    ///
    /// Fields have the names that they are declared with, and a `#[redact]` one is `"<redacted>"`. A
    /// map is an object if its keys are text or numbers, and otherwise a list of pairs. A number that
    /// JSON lacks, such as NaN, is text.
    ///
    /// # Errors
    /// If they do not begin with a value of this schema.
    pub fn to_json(&self, bytes: &mut &[u8]) -> Result<Value, Error> {
        let mut input = Decoder::new(bytes);
        let value = input.untyped(|input| self.show(&self.root, input));
        *bytes = input.rest();
        value
    }

    fn show(&self, ty: &Type, input: &mut Decoder<'_>) -> Result<Value, Error> {
        Ok(match ty {
            Type::Bool => input.flag()?.into(),
            Type::Unsigned(8) => input.byte()?.into(),
            Type::Signed(8) => (input.byte()? as i8).into(),
            Type::Unsigned(_) => number(input.wide_unsigned()?, Number::from_u128),
            Type::Signed(_) => number(input.wide_signed()?, Number::from_i128),
            // By way of its text, so that 0.1 does not gain digits.
            Type::Float(32) => number(f32::from_le_bytes(input.fixed()?), |float| {
                Number::from_f64(float.to_string().parse().ok()?)
            }),
            Type::Float(_) => number(f64::from_le_bytes(input.fixed()?), Number::from_f64),
            Type::Char => input.char()?.to_string().into(),
            Type::Text => input.text()?.into(),
            Type::Optional(inner) => {
                input.flag()?.then(|| self.show(inner, input)).transpose()?.into()
            }
            Type::Fallible(ok, error) => match input.flag()? {
                false => json!({ "Ok": self.show(ok, input)? }),
                true => json!({ "Err": self.show(error, input)? }),
            },
            Type::List(item) => input.items(|input| self.show(item, input))?.into(),
            Type::Array(item, length) => {
                (0..*length).map(|_| self.show(item, input)).collect::<Result<_, _>>()?
            }
            Type::Map(key, value) => {
                map(input.items(|input| Ok((self.show(key, input)?, self.show(value, input)?)))?)
            }
            Type::Tuple(parts) if parts.is_empty() => Value::Null,
            Type::Tuple(parts) => {
                parts.iter().map(|part| self.show(part, input)).collect::<Result<_, _>>()?
            }
            Type::Defined(at) => input.nested(|input| {
                Ok(match self.enter(*at, input)? {
                    (None, fields) => self.show_fields(fields, input)?,
                    (Some(variant), []) => variant.name.clone().into(),
                    (Some(variant), fields) => {
                        json!({ &variant.name: self.show_fields(fields, input)? })
                    }
                })
            })?,
            Type::Known(name, numbers) => match known(name, &mut input.beside(input.rest())) {
                Some(text) => self.split(numbers, input).map(|_| text.into())?,
                None => self.show(numbers, input)?,
            },
            Type::SelfDescribing => self.show_self_describing(input)?,
        })
    }

    fn show_fields(&self, fields: &[Field], input: &mut Decoder<'_>) -> Result<Value, Error> {
        let values = fields.iter().map(|field| match field.redacted {
            true => self.split(&field.ty, input).map(|_| REDACTED.into()),
            false => self.show(&field.ty, input),
        });
        let mut values = values.collect::<Result<Vec<_>, _>>()?;
        Ok(match fields {
            [first, ..] if first.name.parse::<usize>().is_ok() => match values.len() {
                1 => values.remove(0),
                _ => values.into(),
            },
            _ => fields.iter().map(|field| field.name.clone()).zip(values).collect(),
        })
    }

    fn show_self_describing(&self, input: &mut Decoder<'_>) -> Result<Value, Error> {
        let parts = |input: &mut Decoder<'_>| {
            let mut parts = Vec::new();
            while !input.take_tag(tag::END) {
                parts.push(input.nested(|input| self.show_self_describing(input))?);
            }
            Ok::<_, Error>(parts)
        };
        let ty = match input.byte()? {
            tag::UNIT | tag::NONE => return Ok(Value::Null),
            flag @ (tag::FALSE | tag::TRUE) => return Ok((flag == tag::TRUE).into()),
            tag::REDACTED => return input.skip_self_describing().map(|()| REDACTED.into()),
            tag::SOME => return input.nested(|input| self.show_self_describing(input)),
            tag::LIST => return Ok(parts(input)?.into()),
            tag::MAP => {
                let mut parts = parts(input)?.into_iter();
                return Ok(map(std::iter::from_fn(|| parts.next().zip(parts.next())).collect()));
            }
            tag::U64 | tag::U128 => Type::Unsigned(128),
            tag::I64 | tag::I128 => Type::Signed(128),
            tag::F32 => Type::Float(32),
            tag::F64 => Type::Float(64),
            tag::CHAR => Type::Char,
            tag::TEXT => Type::Text,
            tag::BYTES => Type::List(Type::Unsigned(8).into()),
            _ => return Err(Error::malformed("a tag is unknown")),
        };
        self.show(&ty, input)
    }
}

fn number<N: Copy + ToString>(number: N, exact: impl Fn(N) -> Option<Number>) -> Value {
    exact(number).map_or_else(|| number.to_string().into(), Value::Number)
}

/// An object, unless its keys would not all stay apart in one.
pub(crate) fn map(entries: Vec<(Value, Value)>) -> Value {
    let name = |key: &Value| match key {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let named = entries.iter().map(|(key, value)| Some((name(key)?, value.clone())));
    match named.collect::<Option<Map<_, _>>>() {
        Some(object) if object.len() == entries.len() => object.into(),
        _ => entries.into_iter().map(|(key, value)| json!([key, value])).collect(),
    }
}

/// The usual text of a [well-known type](Type::Known), if the value has one.
fn known(name: &str, input: &mut Decoder<'_>) -> Option<String> {
    fn read<T: Tuple>(input: &mut Decoder<'_>) -> Option<T> {
        T::decode_tuple(input).ok()
    }
    let moment = |(seconds, nanos): (i64, u32)| {
        jiff::Timestamp::from_nanosecond(i128::from(seconds) * 1_000_000_000 + i128::from(nanos))
            .ok()
    };
    Some(match name {
        "Timestamp" | "OffsetTimestamp" => moment(read(input)?)?.to_string(),
        "Date" => {
            let (year, month, day): (i32, u8, u8) = read(input)?;
            format!("{year:04}-{month:02}-{day:02}")
        }
        "Time" => {
            let (hour, minute, second, nanos): (u8, u8, u8, u32) = read(input)?;
            let fraction = format!(".{nanos:09}");
            let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
            format!("{hour:02}:{minute:02}:{second:02}{fraction}")
        }
        "DateTime" => format!("{}T{}", known("Date", input)?, known("Time", input)?),
        "Uuid" => {
            let hex = format!("{:032x}", u128::from_be_bytes(read(input)?));
            [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &hex[group]).join("-")
        }
        "Ipv4Addr" => read::<Ipv4Addr>(input)?.to_string(),
        "Ipv6Addr" => read::<Ipv6Addr>(input)?.to_string(),
        "IpAddr" => read::<IpAddr>(input)?.to_string(),
        "SocketAddr" => read::<SocketAddr>(input)?.to_string(),
        _ => return None,
    })
}
