//! The forms of std's containers, given the forms of what they hold.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::mem::needs_drop;
use std::sync::Arc;

use super::decoder::Decoder;
use super::encoder::Encoder;
use super::error::Error;
use super::form::Form;
use super::schema::{Definitions, Type};

/// Holds a form for each of the container's type arguments, in a tuple.
#[derive(Clone, Copy)]
pub struct Container<Parts>(pub Parts);

/// Writes an impl of [`Form`] from the bodies of its four methods.
macro_rules! form {
    (
        impl[$($generics:tt)*] $type:ty, $parts:pat => $Parts:ty;
        encode |$value:pat_param, $out:pat_param| $encode:expr;
        decode |$input:pat_param| $decode:expr;
        heap_bytes |$owner:pat_param, $levels:pat_param| $heap_bytes:expr;
        describe |$definitions:pat_param| $describe:expr;
    ) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Form<$type> for Container<$Parts> {
            #[inline]
            fn encode(self, $value: &$type, $out: &mut Encoder<'_>) -> Result<(), Error> {
                let $parts = self.0;
                $encode
            }

            #[inline]
            fn decode(self, $input: &mut Decoder<'_>) -> Result<$type, Error> {
                let $parts = self.0;
                $decode
            }

            #[inline]
            fn heap_bytes(self, $owner: &$type, $levels: u32) -> usize {
                let $parts = self.0;
                $heap_bytes
            }

            fn describe(self, $definitions: &mut Definitions) -> Type {
                let $parts = self.0;
                $describe
            }
        }
    };
}

/// The memory behind the items of a collection. Plain data is not walked.
#[inline]
fn behind<'a, T: 'a>(form: impl Form<T>, items: impl Iterator<Item = &'a T>, levels: u32) -> usize {
    match levels.checked_sub(1) {
        Some(levels) if needs_drop::<T>() => items.map(|item| form.heap_bytes(item, levels)).sum(),
        _ => 0,
    }
}

/// What many tuples share may be huge, or be reached by many paths, so only its top is counted.
#[inline]
fn levels_within<T: ?Sized>(shared: &Arc<T>, levels: u32) -> u32 {
    if Arc::strong_count(shared) > 1 { levels.min(1) } else { levels }
}

#[inline]
fn decode_list<T: Any>(form: impl Form<T>, input: &mut Decoder<'_>) -> Result<Vec<T>, Error> {
    let mut list = Vec::<T>::new();
    match (&mut list as &mut dyn Any).downcast_mut::<Vec<u8>>() {
        Some(bytes) => *bytes = input.nested(Decoder::bytes)?.to_vec(),
        _ => list = input.items(|input| form.decode(input))?,
    }
    Ok(list)
}

macro_rules! lists {
    ($([$($generics:tt)*] $Parts:ty => $type:ty, $room:ident, $levels:expr;)*) => {$(
        form! {
            impl[F: Form<T>, $($generics)*] $type, (form, ..) => $Parts;
            encode |list, out| match as_bytes(list) {
                Some(bytes) => out.nested(|out| {
                    out.bytes(bytes);
                    Ok(())
                }),
                _ => out.items(list.iter(), |item, out| form.encode(item, out)),
            };
            decode |input| decode_list(form, input).map(|list| list.into_iter().collect());
            heap_bytes |list, levels| {
                list.$room() * size_of::<T>() + behind(form, list.iter(), $levels(list, levels))
            };
            describe |definitions| Type::List(form.describe(definitions).into());
        }
    )*};
}

/// Bytes are copied whole. These checks compile away.
#[inline]
fn as_bytes(list: &dyn Any) -> Option<&[u8]> {
    let vec = list.downcast_ref::<Vec<u8>>().map(|bytes| &bytes[..]);
    let boxed = list.downcast_ref::<Box<[u8]>>().map(|bytes| &bytes[..]);
    vec.or(boxed).or(list.downcast_ref::<Arc<[u8]>>().map(|bytes| &bytes[..]))
}

#[inline]
fn all_levels<T>(_: &T, levels: u32) -> u32 {
    levels
}

lists! {
    [T: Any] (F,) => Vec<T>, capacity, all_levels;
    [T: Any] (F,) => VecDeque<T>, capacity, all_levels;
    [T: Any] (F,) => LinkedList<T>, len, all_levels;
    [T: Any] (F,) => Box<[T]>, len, all_levels;
    [T: Any] (F,) => Arc<[T]>, len, levels_within;
    [T: Any + Ord] (F,) => BTreeSet<T>, len, all_levels;
    [T: Any + Ord] (F,) => BinaryHeap<T>, capacity, all_levels;
    [T: Any + Eq + Hash, S: Any + BuildHasher + Default] (F,) => HashSet<T, S>, capacity, all_levels;
    [T: Any + Eq + Hash, S: Any + BuildHasher + Default, H: Copy]
        (F, H) => HashSet<T, S>, capacity, all_levels;
}

macro_rules! maps {
    ($([$($generics:tt)*] $Parts:ty => $type:ty, $room:ident;)*) => {$(
        form! {
            impl[F: Form<K>, G: Form<V>, V, $($generics)*] $type, (keys, values, ..) => $Parts;
            encode |map, out| out.items(map.iter(), |(key, value), out| {
                keys.encode(key, out)?;
                values.encode(value, out)
            });
            decode |input| {
                let entries = input.items(|input| Ok((keys.decode(input)?, values.decode(input)?)));
                entries.map(<$type>::from_iter)
            };
            heap_bytes |map, levels| {
                map.$room() * size_of::<(K, V)>()
                    + behind(keys, map.keys(), levels)
                    + behind(values, map.values(), levels)
            };
            describe |definitions| {
                Type::Map(keys.describe(definitions).into(), values.describe(definitions).into())
            };
        }
    )*};
}

maps! {
    [K: Ord] (F, G) => BTreeMap<K, V>, len;
    [K: Eq + Hash, S: BuildHasher + Default] (F, G) => HashMap<K, V, S>, capacity;
    [K: Eq + Hash, S: BuildHasher + Default, H: Copy] (F, G, H) => HashMap<K, V, S>, capacity;
}

macro_rules! pointers {
    ($($pointer:ident, $levels:expr;)*) => {$(
        form! {
            impl[T, F: Form<T>] $pointer<T>, (form,) => (F,);
            encode |value, out| out.nested(|out| form.encode(value, out));
            decode |input| input.nested(|input| form.decode(input).map($pointer::new));
            heap_bytes |value, levels| {
                size_of::<T>() + behind(form, [&**value].into_iter(), $levels(value, levels))
            };
            describe |definitions| form.describe(definitions);
        }
    )*};
}

pointers! {
    Box, all_levels;
    Arc, levels_within;
}

form! {
    impl[T, F: Form<T>] Option<T>, (form,) => (F,);
    encode |option, out| {
        out.byte(option.is_some().into());
        option.as_ref().map_or(Ok(()), |value| form.encode(value, out))
    };
    decode |input| if input.flag()? { form.decode(input).map(Some) } else { Ok(None) };
    heap_bytes |option, levels| option.as_ref().map_or(0, |value| form.heap_bytes(value, levels));
    describe |definitions| Type::Optional(form.describe(definitions).into());
}

form! {
    impl[T, E, F: Form<T>, G: Form<E>] Result<T, E>, (ok, err) => (F, G);
    encode |result, out| {
        out.byte(result.is_err().into());
        match result {
            Ok(value) => ok.encode(value, out),
            Err(error) => err.encode(error, out),
        }
    };
    decode |input| if input.flag()? { err.decode(input).map(Err) } else { ok.decode(input).map(Ok) };
    heap_bytes |result, levels| match result {
        Ok(value) => ok.heap_bytes(value, levels),
        Err(error) => err.heap_bytes(error, levels),
    };
    describe |definitions| {
        Type::Fallible(ok.describe(definitions).into(), err.describe(definitions).into())
    };
}

form! {
    impl[T: Any, F: Form<T>, const N: usize] [T; N], (form,) => (F,);
    encode |array, out| match (array as &dyn Any).downcast_ref::<[u8; N]>() {
        Some(bytes) => {
            out.fixed(*bytes);
            Ok(())
        }
        _ => array.iter().try_for_each(|item| form.encode(item, out)),
    };
    decode |input| {
        let mut items = [const { None }; N];
        for item in &mut items {
            *item = Some(form.decode(input)?);
        }
        Ok(items.map(|item| item.expect("each was read")))
    };
    heap_bytes |array, levels| array.iter().map(|item| form.heap_bytes(item, levels)).sum();
    describe |definitions| Type::Array(form.describe(definitions).into(), N);
}

/// Calls a macro for the pair and each of its kin, with each part's position, type and form.
macro_rules! for_each_arity {
    ($apply:ident) => {
        for_each_arity!($apply [] 0 A FA, 1 B FB, 2 C FC, 3 D FD, 4 E FE, 5 F FF, 6 G FG, 7 H FH,
            8 I FI, 9 J FJ, 10 K FK, 11 L FL,);
    };
    ($apply:ident [$($done:tt)*]) => {};
    ($apply:ident [$($done:tt)*] $at:tt $part:ident $form:ident, $($rest:tt)*) => {
        $apply!($($done)* $at $part $form,);
        for_each_arity!($apply [$($done)* $at $part $form,] $($rest)*);
    };
}

pub(crate) use for_each_arity;

macro_rules! pair {
    ($($at:tt $part:ident $form:ident,)*) => {
        form! {
            impl[$($part, $form: Form<$part>),*] ($($part,)*), forms => ($($form,)*);
            encode |parts, out| {
                $(forms.$at.encode(&parts.$at, out)?;)*
                Ok(())
            };
            decode |input| Ok(($(forms.$at.decode(input)?,)*));
            heap_bytes |parts, levels| 0 $(+ forms.$at.heap_bytes(&parts.$at, levels))*;
            describe |definitions| Type::Tuple(vec![$(forms.$at.describe(definitions)),*]);
        }
    };
}

for_each_arity!(pair);

form! {
    impl[] (), () => ();
    encode |_, _| Ok(());
    decode |_| Ok(());
    heap_bytes |_, _| 0;
    describe |_| Type::Tuple(Vec::new());
}
