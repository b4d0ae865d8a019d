use std::any::Any;
use std::fmt::{self, Debug};

use crate::codec::schema::REDACTED;
use crate::{Key, KeyHasher};

/// The declaration of one field of a tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldSpec {
    /// Its name, or its position in a tuple struct.
    pub name: &'static str,
    /// Its type, as written.
    pub type_name: &'static str,
    /// Whether it is marked `#[redact]`.
    pub redacted: bool,
}

/// One field of one tuple. Its `Debug` form is `<redacted>` for a redacted field.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    spec: &'static FieldSpec,
    value: &'a dyn Value,
    hash: Option<fn(&dyn Any) -> u64>,
}

trait Value: Any + Debug {}
impl<V: Any + Debug> Value for V {}

impl<'a> Field<'a> {
    /// A field whose type is not a [`Key`].
    pub fn new<V: Any + Debug>(spec: &'static FieldSpec, value: &'a V) -> Self {
        Self { spec, value, hash: None }
    }

    /// A field whose type is a [`Key`].
    pub fn key<V: Any + Debug + Key>(spec: &'static FieldSpec, value: &'a V) -> Self {
        let hash = |value: &dyn Any| {
            KeyHasher::hash(value.downcast_ref::<V>().expect("stored beside a value of this type"))
        };
        Self { spec, value, hash: Some(hash) }
    }

    /// Its declaration.
    pub fn spec(&self) -> &'static FieldSpec {
        self.spec
    }

    /// Its value, if that is a `V`.
    pub fn get<V: Any>(&self) -> Option<&'a V> {
        (self.value as &dyn Any).downcast_ref()
    }

    /// The stable hash of its value, if its type is a [`Key`].
    pub fn key_hash(&self) -> Option<u64> {
        self.hash.map(|hash| hash(self.value))
    }
}

impl Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.spec.redacted { f.write_str(REDACTED) } else { self.value.fmt(f) }
    }
}
