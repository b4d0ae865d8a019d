//! YAML with every scalar as it was written.
//!
//! A first pass finds which nodes are scalars. The second can then ask for those as text, where
//! one pass would turn `1.10` into 1.1, and `no` into false.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::{NonFiniteFloatPolicy, Options, Spanned};

pub fn parse(bytes: &[u8]) -> Result<Node, serde_saphyr::Error> {
    let Shape(shape) = serde_saphyr::from_reader_with_options(bytes, options())?;
    if shape.is_null() {
        return Ok(Node::Scalar(None));
    }
    serde_saphyr::with_deserializer_from_reader_with_options(bytes, options(), |yaml| {
        Shaped(&shape).deserialize(yaml)
    })
}

fn options() -> Options {
    // A snippet would show the values on the lines around an error.
    serde_saphyr::options! {
        with_snippet: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
    }
}

pub enum Node {
    Scalar(Option<String>),
    List(Vec<Node>),
    Map(Vec<(Spanned<String>, Node)>),
}

impl From<Node> for Value {
    fn from(node: Node) -> Self {
        match node {
            Node::Scalar(text) => text.into(),
            Node::List(items) => items.into_iter().collect(),
            Node::Map(pairs) => {
                let pairs = pairs.into_iter().map(|(name, node)| (name.value, node.into()));
                Self::Object(pairs.collect::<Map<_, _>>())
            }
        }
    }
}

/// The lists and maps of a document. Its scalars are dropped, as JSON cannot hold every number.
struct Shape(Value);

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        yaml.deserialize_any(ShapeFinder).map(Self)
    }
}

struct ShapeFinder;

macro_rules! visit_scalars {
    ($($method:ident($scalar:ty))*) => {$(
        fn $method<E>(self, _: $scalar) -> Result<Value, E> {
            Ok(true.into())
        }
    )*};
}

impl<'de> Visitor<'de> for ShapeFinder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a scalar, a list or a map")
    }

    visit_scalars! {
        visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128)
        visit_f64(f64) visit_str(&str) visit_bytes(&[u8])
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.map(|item| item.map(|Shape(item)| item)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let pairs = std::iter::from_fn(|| map.next_entry::<String, _>().transpose());
        pairs.map(|pair| pair.map(|(name, Shape(node))| (name, node))).collect()
    }
}

/// Reads a node whose shape is known.
struct Shaped<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for Shaped<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<Node, D::Error> {
        match self.0 {
            Value::Array(_) => yaml.deserialize_seq(self),
            Value::Object(_) => yaml.deserialize_map(self),
            _ => Option::deserialize(yaml).map(Node::Scalar),
        }
    }
}

impl<'de> Visitor<'de> for Shaped<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(Shaped(&self.0[items.len()]))? {
            items.push(item);
        }
        Ok(Node::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut pairs = Vec::new();
        while let Some(name) = map.next_key::<Spanned<String>>()? {
            let node = map.next_value_seed(Shaped(&self.0[&name.value]))?;
            pairs.push((name, node));
        }
        Ok(Node::Map(pairs))
    }
}
