//! Numbers and text as tuples.

use std::borrow::Cow;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use compact_str::CompactString;

use super::declaration::Tuple;
use crate::codec::Error;
use crate::codec::decoder::Decoder;
use crate::codec::decoder::narrow;
use crate::codec::encoder::Encoder;
use crate::codec::schema::{Definitions, Type};

macro_rules! numbers {
    ($($field:ident $($type:ty: $layout:expr),+ => |$value:ident| $write:ident($written:expr),
        |$input:ident| $read:expr;)*) => {$($(
        impl Tuple for $type {
            one_field!($type, $field);
            own_form! {
                encode |&$value, out| {
                    out.$write($written);
                    Ok(())
                };
                decode |$input| $read;
                heap_bytes |_, _| 0;
                describe |_| $layout;
            }
        }
    )+)*};
}

numbers! {
    key bool: Type::Bool => |flag| byte(flag.into()), |input| input.flag();
    key char: Type::Char => |character| unsigned(character.into()), |input| input.char();
    key u8: Type::Unsigned(8) => |n| byte(n), |input| input.byte();
    key i8: Type::Signed(8) => |n| byte(n as u8), |input| Ok(input.byte()? as i8);
    key u16: Type::Unsigned(16), u32: Type::Unsigned(32), usize: Type::Unsigned(64)
        => |n| unsigned(n as u64), |input| narrow(input.unsigned()?);
    key i16: Type::Signed(16), i32: Type::Signed(32), isize: Type::Signed(64)
        => |n| signed(n as i64), |input| narrow(input.signed()?);
    key u64: Type::Unsigned(64) => |n| unsigned(n), |input| input.unsigned();
    key i64: Type::Signed(64) => |n| signed(n), |input| input.signed();
    key u128: Type::Unsigned(128) => |n| wide_unsigned(n), |input| input.wide_unsigned();
    key i128: Type::Signed(128) => |n| wide_signed(n), |input| input.wide_signed();
    new f32: Type::Float(32), f64: Type::Float(64)
        => |n| fixed(n.to_le_bytes()), |input| input.fixed().map(Self::from_le_bytes);
}

macro_rules! texts {
    ($($type:ty, |$text:ident| $heap_bytes:expr, $from:expr;)*) => {$(
        impl Tuple for $type {
            one_field!($type, key);
            own_form! {
                encode |text, out| {
                    out.bytes(text.as_bytes());
                    Ok(())
                };
                decode |input| input.text().map($from);
                heap_bytes |$text, _| $heap_bytes;
                describe |_| Type::Text;
            }
        }
    )*};
}

texts! {
    String, |text| text.capacity(), Self::from;
    CompactString, |text| if text.is_heap_allocated() { text.capacity() } else { 0 }, Self::new;
    Box<str>, |text| text.len(), Self::from;
    Arc<str>, |text| text.len(), Self::from;
    Cow<'static, str>, |text| if let Cow::Owned(text) = text { text.capacity() } else { 0 },
        |text| Cow::Owned(text.into());
}

/// Their serde impls are exact, or fail.
macro_rules! through_serde {
    ($($type:ty)*) => {$(
        impl Tuple for $type {
            one_field!($type, new);
        }
    )*};
}

through_serde!(PathBuf NonZero<u8> NonZero<u16> NonZero<u32> NonZero<u64> NonZero<usize>);
through_serde!(NonZero<i8> NonZero<i16> NonZero<i32> NonZero<i64> NonZero<isize>);
