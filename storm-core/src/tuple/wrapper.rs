use std::fmt::Debug;
use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::declaration::Tuple;
use crate::{Key, KeyHasher};

/// Makes a tuple of a type that has only serde's traits, such as another crate's struct.
///
/// It derefs to the value, so `fields(..)` can name that value's fields. Between workers it is as
/// exact as the type's own `Serialize` and `Deserialize`. A field of a `#[tuple]` needs no wrapper.
///
/// ```
/// use std::ops::Range;
/// use storm_core::{Out, Serde};
///
/// fn halve(range: Serde<Range<u64>>, out: &mut Out<Serde<Range<u64>>>) {
///     out.emit(Serde(range.start..range.start.midpoint(range.end)));
/// }
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Serde<T>(pub T);

impl<T: Clone + Debug + Send + Serialize + DeserializeOwned + 'static> Tuple for Serde<T> {
    one_field!(Serde<T>, new);
}

#[diagnostic::do_not_recommend]
impl<K: Key> Key for Serde<K> {
    type Kind = K::Kind;

    fn write_key(&self, hasher: &mut KeyHasher) {
        self.0.write_key(hasher);
    }
}

impl<T> Deref for Serde<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Serde<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
