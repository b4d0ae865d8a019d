//! Keys that hold other keys.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::{Key, KeyHasher};
use crate::codec::containers::for_each_arity;

macro_rules! keys {
    ($([$($generics:tt)*] $type:ty => $kind:ty, |$key:ident, $hasher:ident| $write:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Key for $type {
            type Kind = $kind;

            #[inline]
            fn write_key(&self, $hasher: &mut KeyHasher) {
                let $key = self;
                $write
            }
        }
    )*};
}

#[inline]
fn write_items<'a, K: Key + 'a>(
    items: impl ExactSizeIterator<Item = &'a K>,
    hasher: &mut KeyHasher,
) {
    hasher.write_number(items.len() as u64);
    items.for_each(|item| item.write_key(hasher));
}

/// Equal hash tables list their items in different orders, so the order must not count.
fn write_unordered(hashes: impl ExactSizeIterator<Item = u64>, hasher: &mut KeyHasher) {
    hasher.write_number(hashes.len() as u64);
    hasher.write_number(hashes.fold(0, u64::wrapping_add));
}

fn hash_entry((key, value): (&impl Key, &impl Key)) -> u64 {
    let mut hasher = KeyHasher::default();
    key.write_key(&mut hasher);
    value.write_key(&mut hasher);
    hasher.finish()
}

keys! {
    [] () => (), |_unit, _hasher| ();
    [K: Key] Option<K> => Option<K::Kind>, |option, hasher| write_items(option.iter(), hasher);
    [K: Key] Vec<K> => Vec<K::Kind>, |list, hasher| write_items(list.iter(), hasher);
    [K: Key] VecDeque<K> => Vec<K::Kind>, |list, hasher| write_items(list.iter(), hasher);
    [K: Key] [K] => Vec<K::Kind>, |list, hasher| write_items(list.iter(), hasher);
    [K: Key, const N: usize] [K; N] => Vec<K::Kind>, |list, hasher| write_items(list.iter(), hasher);
    [K: Key + ?Sized] Box<K> => K::Kind, |key, hasher| K::write_key(key, hasher);
    [K: Key + ?Sized] Arc<K> => K::Kind, |key, hasher| K::write_key(key, hasher);
    [K: Key + ToOwned + ?Sized] Cow<'_, K> => K::Kind, |key, hasher| K::write_key(key, hasher);
    [K: Key] BTreeSet<K> => BTreeSet<K::Kind>,
        |set, hasher| write_unordered(set.iter().map(KeyHasher::hash), hasher);
    [K: Key, S] HashSet<K, S> => BTreeSet<K::Kind>,
        |set, hasher| write_unordered(set.iter().map(KeyHasher::hash), hasher);
    [K: Key, V: Key] BTreeMap<K, V> => BTreeMap<K::Kind, V::Kind>,
        |map, hasher| write_unordered(map.iter().map(hash_entry), hasher);
    [K: Key, V: Key, S] HashMap<K, V, S> => BTreeMap<K::Kind, V::Kind>,
        |map, hasher| write_unordered(map.iter().map(hash_entry), hasher);
}

/// `((A, B), C)`, which is the kind of `fields(a, b, c)`, so that the two can be joined.
macro_rules! kind_of_parts {
    ($kind:ty) => { $kind };
    ($first:ty, $second:ty $(, $rest:ty)*) => { kind_of_parts!(($first, $second) $(, $rest)*) };
}

macro_rules! pair {
    ($($at:tt $part:ident $form:ident,)*) => {
        keys! {
            [$($part: Key),*] ($($part,)*) => kind_of_parts!($($part::Kind),*),
                |parts, hasher| { $(parts.$at.write_key(hasher);)* };
        }
    };
}

for_each_arity!(pair);
