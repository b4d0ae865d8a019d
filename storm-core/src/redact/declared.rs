//! What a tuple's declaration says of the names that serde gives its parts.

use crate::Tuple;
use crate::codec::schema::{Definition, Field, Schema, Type};
use crate::codec::schema_of;

/// The fields and variants of a tuple, at any depth. Names match whatever `rename_all` does.
pub struct Declared {
    schema: Schema,
    /// Whether a top-level field is redacted. A tuple written by hand says so only in its `FIELDS`.
    redacts_own: bool,
}

impl Declared {
    pub fn of<T: Tuple>() -> Self {
        Self { schema: schema_of::<T>(), redacts_own: T::FIELDS.iter().any(|it| it.redacted) }
    }

    pub fn redacts_any(&self) -> bool {
        self.redacts_own || self.schema.fields().any(|field| field.redacted)
    }

    /// Whether a redacted field has no name, as in `Cards(#[redact] HashMap<..>)`.
    pub fn redacts_unnamed(&self) -> bool {
        self.schema.fields().any(|field| field.redacted && field.name.parse::<usize>().is_ok())
    }

    pub fn redacts(&self, name: &str) -> bool {
        self.named(name).any(|field| field.redacted)
    }

    pub fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
            || self.schema.definitions.iter().any(|definition| match definition {
                Definition::Enum { variants, .. } => {
                    variants.iter().any(|variant| is_same(&variant.name, name))
                }
                Definition::Struct { .. } => false,
            })
    }

    pub fn has_foreign_part(&self) -> bool {
        self.schema.has_foreign_part()
    }

    /// The well-known type, such as `Date`, in the field of this name.
    pub fn known_type(&self, name: &str) -> Option<&str> {
        match self.named(name).next()?.ty.find(&|ty| matches!(ty, Type::Known(..)))? {
            Type::Known(known, _) => Some(known),
            _ => None,
        }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Field> {
        self.schema.fields().filter(move |field| is_same(&field.name, name))
    }
}

fn is_same(declared: &str, name: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|it| !matches!(it, '_' | '-')).flat_map(char::to_lowercase)
    }
    letters(declared).eq(letters(name))
}
