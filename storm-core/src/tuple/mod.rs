use std::any::Any;
use std::fmt::{self, Debug};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codec::MAX_DEPTH;
use crate::codec::foreign::size;
use crate::{CompactString, Key, KeyHasher};

/// A message that travels between components. Declare one with `#[tuple]`.
///
/// Numbers, `bool`, `char` and strings are tuples too. Group them with `fields(self)`; hooks and
/// custom groupings see one field, `value`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple",
    label = "not a tuple",
    note = "put `#[tuple]` on its declaration"
)]
pub trait Tuple: Clone + Debug + Send + Serialize + DeserializeOwned + 'static {
    /// The declared fields, in order.
    const FIELDS: &'static [FieldSpec];

    /// The field at `position` in [`FIELDS`](Self::FIELDS).
    fn field_at(&self, position: usize) -> Option<Field<'_>>;

    /// The field called `name`.
    fn field(&self, name: &str) -> Option<Field<'_>> {
        self.field_at(Self::FIELDS.iter().position(|field| field.name == name)?)
    }

    /// An estimate of the memory that the tuple owns beyond its `size_of`. Queues are bounded by it.
    #[inline]
    fn heap_bytes(&self) -> usize {
        size::heap_bytes::<Self>(MAX_DEPTH, |sizer| self.serialize(sizer))
    }
}

/// A tuple of any type, as hooks see it. Its `Debug` form leaves out redacted fields.
pub trait AnyTuple: Any + Debug + Send {
    /// The declared fields, in order.
    fn fields(&self) -> &'static [FieldSpec];
    /// The field at `position`.
    fn at(&self, position: usize) -> Option<Field<'_>>;
    /// The field called `name`.
    fn named(&self, name: &str) -> Option<Field<'_>>;
    /// A copy to keep, which can be downcast to the tuple's type.
    fn to_boxed(&self) -> Box<dyn AnyTuple>;
}

impl<T: Tuple> AnyTuple for T {
    fn fields(&self) -> &'static [FieldSpec] {
        T::FIELDS
    }

    fn at(&self, position: usize) -> Option<Field<'_>> {
        self.field_at(position)
    }

    fn named(&self, name: &str) -> Option<Field<'_>> {
        self.field(name)
    }

    fn to_boxed(&self) -> Box<dyn AnyTuple> {
        Box::new(self.clone())
    }
}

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
        if self.spec.redacted { f.write_str("<redacted>") } else { self.value.fmt(f) }
    }
}

macro_rules! single_field_tuples {
    ($field:ident: $($type:ty)*) => {$(
        impl Tuple for $type {
            const FIELDS: &'static [FieldSpec] =
                &[FieldSpec { name: "value", type_name: stringify!($type), redacted: false }];

            fn field_at(&self, position: usize) -> Option<Field<'_>> {
                Self::FIELDS.get(position).map(|spec| Field::$field(spec, self))
            }
        }
    )*};
}

single_field_tuples!(key: u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
single_field_tuples!(key: bool char String CompactString);
single_field_tuples!(new: f32 f64);
