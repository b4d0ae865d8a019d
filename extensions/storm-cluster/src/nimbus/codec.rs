//! Thrift's types as Rust's, and a macro that declares a struct much as an IDL does.
//!
//! Reading skips the fields that are not declared. A missing field or a wrong type is an error that
//! names the struct and the field.

use std::collections::BTreeMap;
use std::fmt::Display;

use thrift::protocol::{
    TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier, TOutputProtocol, TType,
};
use thrift::{Error, ProtocolErrorKind, Result, new_protocol_error};

pub trait Thrift: Sized {
    const TYPE: TType;

    fn read(input: &mut dyn TInputProtocol) -> Result<Self>;

    fn write(&self, output: &mut dyn TOutputProtocol) -> Result<()>;

    /// What a field of this type is when it was not sent.
    fn absent() -> Result<Self> {
        Err(invalid("it is missing"))
    }

    /// Reads a field or an element that was announced as `sent`.
    fn read_as(sent: TType, input: &mut dyn TInputProtocol) -> Result<Self> {
        if sent != Self::TYPE {
            return Err(invalid(format_args!("its type is {sent}, not {}", Self::TYPE)));
        }
        Self::read(input)
    }

    fn write_field(&self, id: i16, output: &mut dyn TOutputProtocol) -> Result<()> {
        output.write_field_begin(&TFieldIdentifier::new("", Self::TYPE, id))?;
        self.write(output)?;
        output.write_field_end()
    }
}

/// Declares structs as `Name { id: field: Type, .. }`. An `Option` is an optional field, and a
/// union is a struct of those.
macro_rules! structs {
    ($($(#[$doc:meta])* $name:ident { $($id:literal: $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        const _: () = {
            use ::thrift::protocol::{TInputProtocol, TOutputProtocol, TStructIdentifier, TType};
            use $crate::nimbus::codec::{self, Thrift};

            impl Thrift for $name {
                const TYPE: TType = TType::Struct;

                fn read(input: &mut dyn TInputProtocol) -> ::thrift::Result<Self> {
                    $(let mut $field = codec::Field::<$type>::new(
                        concat!(stringify!($name), ".", stringify!($field)),
                    );)*
                    codec::read_fields(input, |id, sent, input| match id {
                        $($id => $field.read(sent, input),)*
                        _ => input.skip(sent),
                    })?;
                    Ok(Self { $($field: $field.finish()?,)* })
                }

                fn write(&self, output: &mut dyn TOutputProtocol) -> ::thrift::Result<()> {
                    output.write_struct_begin(&TStructIdentifier::new(stringify!($name)))?;
                    $(self.$field.write_field($id, output)?;)*
                    output.write_field_stop()?;
                    output.write_struct_end()
                }
            }
        };
    )*};
}

pub(super) use structs;

/// One field of a struct that is being read.
pub struct Field<T> {
    /// As `Struct.field`.
    name: &'static str,
    value: Option<T>,
}

impl<T: Thrift> Field<T> {
    pub fn new(name: &'static str) -> Self {
        Self { name, value: None }
    }

    pub fn read(&mut self, sent: TType, input: &mut dyn TInputProtocol) -> Result<()> {
        self.value = Some(T::read_as(sent, input).map_err(|error| locate(self.name, error))?);
        Ok(())
    }

    pub fn finish(self) -> Result<T> {
        self.value.map_or_else(T::absent, Ok).map_err(|error| locate(self.name, error))
    }
}

/// Has `read` read or skip each field of a struct, given its id and its type.
pub fn read_fields(
    input: &mut dyn TInputProtocol,
    mut read: impl FnMut(i16, TType, &mut dyn TInputProtocol) -> Result<()>,
) -> Result<()> {
    input.read_struct_begin()?;
    while let TFieldIdentifier { id: Some(id), field_type, .. } = input.read_field_begin()?
        && field_type != TType::Stop
    {
        read(id, field_type, input)?;
        input.read_field_end()?;
    }
    input.read_struct_end()
}

fn invalid(why: impl Display) -> Error {
    new_protocol_error(ProtocolErrorKind::InvalidData, why.to_string())
}

fn locate(field: &str, error: Error) -> Error {
    match error {
        Error::Protocol(error) => invalid(format_args!("in `{field}`, {}", error.message)),
        other => other,
    }
}

macro_rules! primitives {
    ($($type:ty: $kind:ident, $read:ident, |$value:ident, $output:ident| $write:expr;)*) => {$(
        impl Thrift for $type {
            const TYPE: TType = TType::$kind;

            fn read(input: &mut dyn TInputProtocol) -> Result<Self> {
                let sent = input.$read()?;
                Self::try_from(sent).map_err(|_| invalid("it is out of range"))
            }

            fn write(&self, $output: &mut dyn TOutputProtocol) -> Result<()> {
                let $value = self;
                $write
            }
        }
    )*};
}

// Thrift has no unsigned numbers, so ports and counts travel as `i32`.
primitives! {
    bool: Bool, read_bool, |flag, output| output.write_bool(*flag);
    i32: I32, read_i32, |number, output| output.write_i32(*number);
    i64: I64, read_i64, |number, output| output.write_i64(*number);
    u16: I32, read_i32, |port, output| output.write_i32(i32::from(*port));
    usize: I32, read_i32, |count, output| output.write_i32(narrow(*count)?);
    String: String, read_string, |text, output| output.write_string(text);
    Vec<u8>: String, read_bytes, |bytes, output| output.write_bytes(bytes);
}

fn narrow(count: usize) -> Result<i32> {
    count.try_into().map_err(|_| invalid(format_args!("{count} is too many for Thrift")))
}

/// The result of a `void` method, which is never sent.
impl Thrift for () {
    const TYPE: TType = TType::Void;

    fn read(_: &mut dyn TInputProtocol) -> Result<Self> {
        Ok(())
    }

    fn write(&self, _: &mut dyn TOutputProtocol) -> Result<()> {
        Ok(())
    }

    fn absent() -> Result<Self> {
        Ok(())
    }
}

impl<T: Thrift> Thrift for Option<T> {
    const TYPE: TType = T::TYPE;

    fn read(input: &mut dyn TInputProtocol) -> Result<Self> {
        T::read(input).map(Some)
    }

    fn write(&self, output: &mut dyn TOutputProtocol) -> Result<()> {
        self.as_ref().ok_or_else(|| invalid("only a field can be left out"))?.write(output)
    }

    fn absent() -> Result<Self> {
        Ok(None)
    }

    fn write_field(&self, id: i16, output: &mut dyn TOutputProtocol) -> Result<()> {
        self.as_ref().map_or(Ok(()), |value| value.write_field(id, output))
    }
}

impl<T: Thrift> Thrift for Vec<T> {
    const TYPE: TType = TType::List;

    fn read(input: &mut dyn TInputProtocol) -> Result<Self> {
        let TListIdentifier { element_type, size } = input.read_list_begin()?;
        let items = (0..size).map(|_| T::read_as(element_type, input)).collect::<Result<_>>()?;
        input.read_list_end().map(|()| items)
    }

    fn write(&self, output: &mut dyn TOutputProtocol) -> Result<()> {
        output.write_list_begin(&TListIdentifier::new(T::TYPE, narrow(self.len())?))?;
        self.iter().try_for_each(|item| item.write(output))?;
        output.write_list_end()
    }
}

impl<K: Thrift + Ord, V: Thrift> Thrift for BTreeMap<K, V> {
    const TYPE: TType = TType::Map;

    fn read(input: &mut dyn TInputProtocol) -> Result<Self> {
        let TMapIdentifier { key_type, value_type, size } = input.read_map_begin()?;
        // Only an empty map may have no types.
        let [key, value] = [key_type, value_type].map(|sent| sent.unwrap_or(TType::Void));
        let entries = (0..size).map(|_| Ok((K::read_as(key, input)?, V::read_as(value, input)?)));
        let map = entries.collect::<Result<_>>()?;
        input.read_map_end().map(|()| map)
    }

    fn write(&self, output: &mut dyn TOutputProtocol) -> Result<()> {
        output.write_map_begin(&TMapIdentifier::new(K::TYPE, V::TYPE, narrow(self.len())?))?;
        for (key, value) in self {
            key.write(output)?;
            value.write(output)?;
        }
        output.write_map_end()
    }
}
