//! Pairs, options and collections of tuples as tuples.
//!
//! `Result` is left out, so that a source of `Result<T, E>` can only mean a source of `T`.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::declaration::{Own, Tuple};
use super::field::{Field, FieldSpec};
use crate::codec::Error;
use crate::codec::containers::{Container, for_each_arity};
use crate::codec::decoder::Decoder;
use crate::codec::encoder::Encoder;
use crate::codec::form::Form;
use crate::codec::schema::{Definitions, Type};

macro_rules! container_form {
    ($parts:expr) => {
        own_form! {
            encode |tuple, out| Container($parts).encode(tuple, out);
            decode |input| Container($parts).decode(input);
            heap_bytes |tuple, levels| Container($parts).heap_bytes(tuple, levels);
            describe |definitions| Form::<Self>::describe(Container($parts), definitions);
        }
    };
}

macro_rules! containers {
    ($([$($generics:tt)*] $type:ty $(where $bounded:ty)? => $parts:expr;)*) => {$(
        impl<$($generics)*> Tuple for $type $(where $bounded: Serialize + DeserializeOwned)? {
            one_field!($type, new);
            container_form!($parts);
        }
    )*};
}

containers! {
    [] () => ();
    [T: Tuple] Option<T> => (Own,);
    [T: Tuple] Vec<T> => (Own,);
    [T: Tuple] VecDeque<T> => (Own,);
    [T: Tuple] LinkedList<T> => (Own,);
    [T: Tuple] Box<T> => (Own,);
    [T: Tuple] Box<[T]> => (Own,);
    [T: Tuple + Sync] Arc<T> => (Own,);
    [T: Tuple + Sync] Arc<[T]> => (Own,);
    [T: Tuple, const N: usize] [T; N] where [T; N] => (Own,);
    [T: Tuple + Ord] BTreeSet<T> => (Own,);
    [T: Tuple + Ord] BinaryHeap<T> => (Own,);
    [K: Tuple + Ord, V: Tuple] BTreeMap<K, V> => (Own, Own);
    [T: Tuple + Eq + Hash, S: BuildHasher + Clone + Default + Send + 'static]
        HashSet<T, S> => (Own,);
    [K: Tuple + Eq + Hash, V: Tuple, S: BuildHasher + Clone + Default + Send + 'static]
        HashMap<K, V, S> => (Own, Own);
}

macro_rules! pair {
    ($($at:tt $part:ident $form:ident,)*) => {
        impl<$($part: Tuple),*> Tuple for ($($part,)*) {
            const FIELDS: &'static [FieldSpec] = &[$(
                FieldSpec { name: stringify!($at), type_name: stringify!($part), redacted: false }
            ),*];

            fn field_at(&self, position: usize) -> Option<Field<'_>> {
                match position {
                    $($at => Some($part::tuple_as_field(&self.$at, &Self::FIELDS[$at])),)*
                    _ => None,
                }
            }

            container_form!(($(own!($part),)*));
        }
    };
}

macro_rules! own {
    ($part:ident) => {
        Own
    };
}

for_each_arity!(pair);
