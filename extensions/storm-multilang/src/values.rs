//! A Storm tuple is a list of JSON values. A struct has one for each field, and any other type is
//! a single value.

use std::any::type_name;
use std::cell::Cell;
use std::fmt;

use serde::Deserializer;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, MapAccess, Visitor};
use serde_json::value::RawValue;
use storm_core::{FieldSpec, Secrets, Tuple, json};

pub type Values = Vec<Box<RawValue>>;

/// The form that serde gives a tuple type.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{self:?}")]
enum Shape {
    /// With serde's names for its fields.
    Named(&'static [&'static str]),
    Positional,
    Single,
}

impl Shape {
    fn of<T: Tuple>() -> Self {
        T::deserialize(Probe).err().filter(|_| !T::FIELDS.is_empty()).unwrap_or(Self::Single)
    }

    fn arity<T: Tuple>(self) -> usize {
        if let Self::Single = self { 1 } else { T::FIELDS.len() }
    }
}

/// The names of a tuple type's values.
pub fn names(fields: &[FieldSpec]) -> Vec<&'static str> {
    if fields.is_empty() { vec!["value"] } else { fields.iter().map(|field| field.name).collect() }
}

/// The tuple's values: in the order of `declared` if it has named fields, or else in its own.
pub fn encode<T: Tuple>(tuple: &T, declared: Option<&[String]>) -> Result<Values, String> {
    let unfit = |why: &dyn fmt::Display| format!("a `{}` cannot be sent: {why}", type_name::<T>());
    let mut text = Vec::new();
    json::encode(tuple, &mut text).map_err(|error| error.to_string())?;
    let json: Box<RawValue> = serde_json::from_slice(&text).map_err(|error| unfit(&error))?;
    let values = match Shape::of::<T>() {
        Shape::Single => vec![json],
        Shape::Positional => serde_json::from_str(json.get()).map_err(|error| unfit(&error))?,
        Shape::Named(_) => {
            let mut fields = json.deserialize_map(InOrder).map_err(|error| unfit(&error))?;
            if let Some(declared) = declared {
                fields.sort_by_key(|(name, _)| declared.iter().position(|other| other == name));
            }
            fields.into_iter().map(|(_, value)| value).collect()
        }
    };
    if values.len() != declared.map_or(T::FIELDS.len().max(1), <[_]>::len) {
        return Err(unfit(&"its serde attributes must leave one value for each field"));
    }
    Ok(values)
}

/// Whether [`encode`] gives the fields that are `declared`.
pub fn fits<T: Tuple>(declared: &[String]) -> bool {
    let shape = Shape::of::<T>();
    let is_known = |name: &String| !matches!(shape, Shape::Named(own) if !own.contains(&&**name));
    shape.arity::<T>() == declared.len() && declared.iter().all(is_known)
}

/// Makes a tuple: by name if the values have `declared` names and so has `T`, or else by position.
pub fn decode<T: Tuple>(list: &RawValue, declared: Option<&[String]>) -> Result<T, String> {
    let unfit = |why: &dyn fmt::Display| format!("{why}, where {} is wanted", describe::<T>());
    let values: Vec<&RawValue> =
        serde_json::from_str(list.get()).map_err(|_| unfit(&"its tuple is no list"))?;
    let (shape, taken) = (Shape::of::<T>(), Cell::new(0_usize));
    let declared = declared.filter(|_| matches!(shape, Shape::Named(_)));
    if values.len() != declared.map_or(shape.arity::<T>(), <[_]>::len) {
        return Err(unfit(&format_args!("its tuple has length {}", values.len())));
    }
    let mut each = values.iter().copied().inspect(|_| taken.set(taken.get() + 1));
    let decoded = match (shape, declared) {
        (_, Some(declared)) => {
            T::deserialize(MapDeserializer::new(declared.iter().map(String::as_str).zip(each)))
        }
        (Shape::Single, _) => T::deserialize(each.next().expect("counted above")),
        _ => T::deserialize(SeqDeserializer::new(each)),
    };
    decoded.map_err(|error: serde_json::Error| {
        // Only the error of a value's own parser has a place.
        let Some(at) = taken.get().checked_sub(1).filter(|_| error.line() > 0) else {
            return unfit(&scrub::<T>(&error.to_string(), list));
        };
        let name = declared.map_or_else(|| names(T::FIELDS)[at], |declared| &declared[at]);
        let (error, place) = (error.to_string(), format!(" at line {} column", error.line()));
        let cause = error.rsplit_once(&place).map_or(&*error, |(cause, _)| cause);
        let cause = scrub::<T>(cause, values[at]);
        unfit(&format_args!("the value of `{name}` does not fit ({cause})"))
    })
}

fn scrub<T: Tuple>(cause: &str, input: &RawValue) -> String {
    // Python escapes all but ASCII, and serde's errors quote it unescaped.
    let unescaped = serde_json::from_str::<serde_json::Value>(input.get()).unwrap_or_default();
    Secrets::of_input::<T>([input.get(), &unescaped.to_string()]).scrub(cause)
}

pub fn describe<T: Tuple>() -> String {
    let fields = T::FIELDS.iter().map(|field| format!("{}: {}", field.name, field.type_name));
    match Shape::of::<T>() {
        Shape::Single => format!("one `{}`", type_name::<T>()),
        _ => format!("`{} {{ {} }}`", type_name::<T>(), Vec::from_iter(fields).join(", ")),
    }
}

/// Collects an object's entries as they are written.
struct InOrder;

impl<'de> Visitor<'de> for InOrder {
    type Value = Vec<(String, Box<RawValue>)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// Fails with the shape that a type asks it for.
struct Probe;

impl de::Error for Shape {
    fn custom<M>(_: M) -> Self {
        Self::Single
    }
}

impl<'de> Deserializer<'de> for Probe {
    type Error = Shape;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Single)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Shape> {
        Err(Shape::Named(fields))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        _: V,
    ) -> Result<V::Value, Shape> {
        Err(Shape::Positional)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple map enum identifier ignored_any
    }
}
