//! Thrift values of any shape. We use a dozen of Nimbus's structs, and a few fields of each, so this
//! takes the place of the tens of thousands of lines that its IDL generates.

use std::collections::BTreeMap;

use thrift::protocol::{
    TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier, TOutputProtocol,
    TStructIdentifier, TType,
};

/// Nimbus's replies nest about eight deep.
const DEEPEST: usize = 32;

#[derive(Clone, Debug, Default)]
pub enum Value {
    /// An absent field, or one of a type that we never read.
    #[default]
    Nothing,
    Bool(bool),
    I32(i32),
    I64(i64),
    Bytes(Vec<u8>),
    Struct(BTreeMap<i16, Value>),
    /// Empty lists and maps must be told their types, so those of a list's items and a map's keys
    /// are given. All the maps that we write have structs as values.
    List(TType, Vec<Value>),
    Map(TType, Vec<(Value, Value)>),
}

pub fn record<const N: usize>(fields: [(i16, Value); N]) -> Value {
    Value::Struct(fields.into())
}

pub fn text(text: &str) -> Value {
    Value::Bytes(text.into())
}

impl std::ops::Index<i16> for Value {
    type Output = Self;

    fn index(&self, field: i16) -> &Self {
        let found = if let Self::Struct(fields) = self { fields.get(&field) } else { None };
        found.unwrap_or(&Self::Nothing)
    }
}

impl Value {
    pub fn is_present(&self) -> bool {
        !matches!(self, Self::Nothing)
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    pub fn number(&self) -> u64 {
        match *self {
            Self::I32(number) => number.try_into().unwrap_or(0),
            Self::I64(number) => number.try_into().unwrap_or(0),
            _ => 0,
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(_, items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Self, Self)] {
        if let Self::Map(_, entries) = self { entries } else { &[] }
    }

    pub fn read(input: &mut dyn TInputProtocol, kind: TType, depth: usize) -> thrift::Result<Self> {
        Ok(match kind {
            TType::Bool => Self::Bool(input.read_bool()?),
            TType::I32 => Self::I32(input.read_i32()?),
            TType::I64 => Self::I64(input.read_i64()?),
            TType::String => Self::Bytes(input.read_bytes()?),
            TType::Struct if depth < DEEPEST => {
                let mut fields = BTreeMap::new();
                input.read_struct_begin()?;
                while let TFieldIdentifier { id: Some(id), field_type, .. } =
                    input.read_field_begin()?
                    && field_type != TType::Stop
                {
                    fields.insert(id, Self::read(input, field_type, depth + 1)?);
                }
                input.read_struct_end()?;
                Self::Struct(fields)
            }
            TType::List if depth < DEEPEST => {
                let TListIdentifier { element_type, size } = input.read_list_begin()?;
                let items = (0..size).map(|_| Self::read(input, element_type, depth + 1));
                Self::List(element_type, items.collect::<Result<_, _>>()?)
            }
            TType::Map if depth < DEEPEST => {
                let TMapIdentifier { key_type, value_type, size } = input.read_map_begin()?;
                let [key, value] = [key_type, value_type].map(|kind| kind.unwrap_or(TType::Stop));
                let entries = (0..size).map(|_| {
                    Ok((Self::read(input, key, depth + 1)?, Self::read(input, value, depth + 1)?))
                });
                Self::Map(key, entries.collect::<thrift::Result<_>>()?)
            }
            _ => input.skip(kind).map(|()| Self::Nothing)?,
        })
    }

    pub fn write(&self, output: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::Bool(flag) => output.write_bool(*flag),
            Self::I32(number) => output.write_i32(*number),
            Self::I64(number) => output.write_i64(*number),
            Self::Bytes(bytes) => output.write_bytes(bytes),
            Self::Struct(fields) => {
                output.write_struct_begin(&TStructIdentifier::new(""))?;
                for (&id, value) in fields.iter().filter(|(_, value)| value.is_present()) {
                    output.write_field_begin(&TFieldIdentifier::new("", value.kind(), id))?;
                    value.write(output)?;
                }
                output.write_field_stop()?;
                output.write_struct_end()
            }
            Self::List(kind, items) => {
                output.write_list_begin(&TListIdentifier::new(*kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(output))
            }
            Self::Map(key, entries) => {
                output.write_map_begin(&TMapIdentifier::new(
                    *key,
                    TType::Struct,
                    entries.len() as i32,
                ))?;
                entries.iter().try_for_each(|(key, value)| {
                    key.write(output).and_then(|()| value.write(output))
                })
            }
        }
    }

    fn kind(&self) -> TType {
        match self {
            Self::Nothing => TType::Void,
            Self::Bool(_) => TType::Bool,
            Self::I32(_) => TType::I32,
            Self::I64(_) => TType::I64,
            Self::Bytes(_) => TType::String,
            Self::Struct(_) => TType::Struct,
            Self::List(..) => TType::List,
            Self::Map(..) => TType::Map,
        }
    }
}
