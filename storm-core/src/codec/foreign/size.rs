//! Estimates the memory behind a value from what it shows to serde.

use std::any::type_name;
use std::mem::needs_drop;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::ser::{self, Serialize};

/// Adds up text, bytes and the items of collections. What lies deeper than `levels` is left out.
pub struct Sizer {
    bytes: usize,
    levels: u32,
}

/// It carries nothing, since a value that cannot be written still counts as far as it was seen.
type Outcome<T = ()> = Result<T, std::fmt::Error>;

/// The memory that `show` reveals behind a `T`.
#[inline]
pub fn heap_bytes<T>(levels: u32, show: impl FnOnce(&mut Sizer) -> Outcome) -> usize {
    if !needs_drop::<T>() || levels == 0 || is_shared_lock::<T>() {
        return 0;
    }
    let mut sizer = Sizer { bytes: 0, levels };
    // A tuple that never leaves its worker need not have a `Serialize` that works.
    _ = catch_unwind(AssertUnwindSafe(|| show(&mut sizer)));
    sizer.bytes
}

/// Serde would wait for an `Arc<Mutex<_>>`, which the very thread that emits may be holding.
#[inline]
fn is_shared_lock<T: ?Sized>() -> bool {
    let name = type_name::<T>();
    let shared = name.strip_prefix('&').unwrap_or(name).strip_prefix("alloc::sync::Arc<");
    shared.is_some_and(|inner| inner.starts_with("std::sync::") || inner.starts_with("lock_api::"))
}

impl Sizer {
    fn add(&mut self, bytes: usize) -> Outcome {
        self.bytes = self.bytes.saturating_add(bytes);
        Ok(())
    }

    /// A part that lies within its owner.
    fn part<T: Serialize + ?Sized>(&mut self, part: &T) -> Outcome {
        if self.levels > 0 && !is_shared_lock::<T>() {
            self.levels -= 1;
            _ = part.serialize(&mut *self);
            self.levels += 1;
        }
        Ok(())
    }

    /// An item of a collection. With no levels left, the error spares the walk over the others.
    fn item<T: Serialize + ?Sized>(&mut self, item: &T) -> Outcome {
        if self.levels == 0 {
            return Err(std::fmt::Error);
        }
        self.add(size_of_val(item))?;
        self.part(item)
    }
}

macro_rules! own_nothing {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Outcome {
            Ok(())
        }
    )*};
}

macro_rules! have_parts {
    ($($method:ident($($type:ty),*) -> $name:ident)*) => {$(
        type $name = Self;

        fn $method(self, $(_: $type),*) -> Outcome<Self> {
            Ok(self)
        }
    )*};
}

impl ser::Serializer for &mut Sizer {
    type Ok = ();
    type Error = std::fmt::Error;

    own_nothing! {
        serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_f64(f64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u128(u128) serialize_i128(i128) serialize_none() serialize_unit()
        serialize_unit_struct(&'static str)
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    have_parts! {
        serialize_seq(Option<usize>) -> SerializeSeq
        serialize_map(Option<usize>) -> SerializeMap
        serialize_tuple(usize) -> SerializeTuple
        serialize_struct(&'static str, usize) -> SerializeStruct
        serialize_tuple_struct(&'static str, usize) -> SerializeTupleStruct
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> SerializeTupleVariant
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> SerializeStructVariant
    }

    fn serialize_str(self, text: &str) -> Outcome {
        self.add(text.len())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Outcome {
        self.add(bytes.len())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        self.part(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        self.part(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        value: &T,
    ) -> Outcome {
        self.part(value)
    }

    /// Spares addresses and the like from being formatted.
    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! count_parts {
    ($($name:ident: $($method:ident($($key:ty)?) => $count:ident),+;)*) => {$(
        impl ser::$name for &mut Sizer {
            type Ok = ();
            type Error = std::fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $key,)? value: &T) -> Outcome {
                self.$count(value)
            })+

            fn end(self) -> Outcome {
                Ok(())
            }
        }
    )*};
}

count_parts! {
    SerializeSeq: serialize_element() => item;
    SerializeMap: serialize_key() => item, serialize_value() => item;
    SerializeTuple: serialize_element() => part;
    SerializeTupleStruct: serialize_field() => part;
    SerializeTupleVariant: serialize_field() => part;
    SerializeStruct: serialize_field(&'static str) => part;
    SerializeStructVariant: serialize_field(&'static str) => part;
}
