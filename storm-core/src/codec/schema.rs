//! What a type's bytes mean, with the names that the bytes leave out.

use std::any::TypeId;

use serde::{Deserialize, Serialize};

use super::history::{Histories, History};

/// All that is needed to read a type's bytes without the type. See [`schema_of`](super::schema_of).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// The [version](super::VERSION) of the format.
    pub version: u32,
    /// The type itself.
    pub root: Type,
    /// The structs and enums in it, each once, in the order that they are first met.
    pub definitions: Vec<Definition>,
    #[serde(skip)]
    pub(crate) histories: Histories,
}

/// What stands for a redacted field's value, in `Debug` and in JSON.
pub(crate) const REDACTED: &str = "<redacted>";

impl Schema {
    /// Whether it has a part with only serde's traits, which may hold a tuple that is not seen here.
    pub fn has_foreign_part(&self) -> bool {
        let mut types = self.fields().map(|field| &field.ty).chain([&self.root]);
        types.any(Type::is_foreign)
    }

    /// Those of all its structs and variants.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.definitions.iter().flat_map(|definition| {
            let (own, variants) = match definition {
                Definition::Struct { fields, .. } => (&fields[..], &[][..]),
                Definition::Enum { variants, .. } => (&[][..], &variants[..]),
            };
            own.iter().chain(variants.iter().flat_map(|variant| &variant.fields))
        })
    }

    fn fields_mut(&mut self) -> impl Iterator<Item = &mut Field> {
        let lists = self.definitions.iter_mut().flat_map(|definition| match definition {
            Definition::Struct { fields, .. } => vec![fields],
            Definition::Enum { variants, .. } => {
                variants.iter_mut().map(|it| &mut it.fields).collect()
            }
        });
        lists.flatten()
    }

    /// Adds the definitions of another, and returns its type as this one has it.
    pub(crate) fn include(&mut self, other: &Self) -> Type {
        let (mut other, offset) = (other.clone(), self.definitions.len());
        other.fields_mut().for_each(|field| field.ty.renumber(offset));
        other.root.renumber(offset);
        self.definitions.extend(other.definitions);
        other.root
    }
}

/// The layout of one value. Types with the same bytes, such as `String` and `Arc<str>`, share one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Type {
    /// A `bool`.
    Bool,
    /// An unsigned integer of this many bits.
    Unsigned(u32),
    /// A signed integer of this many bits.
    Signed(u32),
    /// A float of this many bits.
    Float(u32),
    /// A `char`.
    Char,
    /// A string.
    Text,
    /// An `Option`.
    Optional(Box<Type>),
    /// A `Result`.
    Fallible(Box<Type>, Box<Type>),
    /// A list or set.
    List(Box<Type>),
    /// An array of this length.
    Array(Box<Type>, usize),
    /// A map, with its keys and values.
    Map(Box<Type>, Box<Type>),
    /// A pair or the like. `()` has no parts.
    Tuple(Vec<Type>),
    /// The struct or enum at this position in [`Schema::definitions`].
    Defined(usize),
    /// A well-known type, by name, and the numbers that stand for it:
    ///
    /// | Name | Numbers |
    /// |---|---|
    /// | `Duration`, `SignedDuration` | Seconds and nanoseconds, of one sign |
    /// | `Timestamp` | Seconds since 1970 in UTC, rounded down, and nanoseconds |
    /// | `OffsetTimestamp` | A `Timestamp`, and seconds east of UTC |
    /// | `Date` | Year, month and day |
    /// | `Time` | Hour, minute, second and nanosecond |
    /// | `DateTime` | A `Date` and a `Time` |
    /// | `Uuid`, `Ipv4Addr`, `Ipv6Addr` | Its bytes |
    /// | `IpAddr` | Whether it is version 6, and its bits |
    /// | `SocketAddr` | An `IpAddr`, the port, and version 6's flow and scope |
    Known(String, Box<Type>),
    /// A value that carries its own names and tags.
    SelfDescribing,
}

impl Type {
    /// Looks through containers, but not into structs and enums.
    pub(crate) fn find(&self, is_wanted: &impl Fn(&Self) -> bool) -> Option<&Self> {
        match self {
            _ if is_wanted(self) => Some(self),
            Self::Optional(part) | Self::List(part) | Self::Array(part, _) => part.find(is_wanted),
            Self::Fallible(a, b) | Self::Map(a, b) => {
                a.find(is_wanted).or_else(|| b.find(is_wanted))
            }
            Self::Tuple(parts) => parts.iter().find_map(|part| part.find(is_wanted)),
            _ => None,
        }
    }

    fn is_foreign(&self) -> bool {
        self.find(&|ty| *ty == Self::SelfDescribing).is_some()
    }

    fn renumber(&mut self, offset: usize) {
        match self {
            Self::Defined(at) => *at += offset,
            Self::Optional(part) | Self::List(part) | Self::Array(part, _) => part.renumber(offset),
            Self::Fallible(one, other) | Self::Map(one, other) => {
                [one, other].into_iter().for_each(|part| part.renumber(offset));
            }
            Self::Tuple(parts) => parts.iter_mut().for_each(|part| part.renumber(offset)),
            _ => {}
        }
    }
}

/// A type that is declared with `#[tuple]`. Its name has no module path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Definition {
    /// A struct.
    Struct {
        /// Its name.
        name: String,
        /// Its fields, in order.
        fields: Vec<Field>,
    },
    /// An enum.
    Enum {
        /// Its name.
        name: String,
        /// Its variants, in order.
        variants: Vec<Variant>,
    },
}

/// One variant of an enum.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// The number that stands for it. Variants that `#[cfg]` removes keep theirs.
    pub position: u64,
    /// Its fields, in order.
    pub fields: Vec<Field>,
}

/// One field of a struct or variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// Its name as declared, or its position if it has none.
    pub name: String,
    /// Its layout.
    pub ty: Type,
    /// Whether it is marked `#[redact]`.
    pub redacted: bool,
}

/// The definitions of a schema that is being built.
#[doc(hidden)]
#[derive(Default)]
pub struct Definitions(Vec<(TypeId, Option<Definition>)>, Histories);

impl Definitions {
    /// Defines a type unless that has been begun already, which is what ends a recursive one.
    pub fn define(
        &mut self,
        id: TypeId,
        describe: fn(&mut Self) -> Definition,
        history: fn(&mut History),
    ) -> Type {
        let known = self.0.iter().position(|(known, _)| *known == id);
        Type::Defined(known.unwrap_or_else(|| {
            let position = self.0.len();
            self.0.push((id, None));
            self.1.0.push(history);
            self.0[position].1 = Some(describe(self));
            position
        }))
    }

    pub(crate) fn into_lists(self) -> (Vec<Definition>, Histories) {
        (self.0.into_iter().map(|(_, it)| it.expect("each was finished")).collect(), self.1)
    }
}
