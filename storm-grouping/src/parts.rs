//! The fields that a selector reads, as types, so that they can be hashed or copied into a state's key.

use std::marker::PhantomData;

use storm_core::macro_support::state::{Inferred, Named};
use storm_core::{CompactString, Key, KeyHasher};

/// A field of type `F`, which `G` gets.
pub struct One<G, F: ?Sized>(pub(crate) G, pub(crate) PhantomData<fn(&F)>);

#[derive(Clone)]
pub struct And<First, Last>(pub(crate) First, pub(crate) Last);

impl<G: Clone, F: ?Sized> Clone for One<G, F> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

pub trait Parts<T>: Clone {
    fn write(&self, tuple: &T, hasher: &mut KeyHasher);
}

impl<T, G: Fn(&T) -> &F + Clone, F: Key + ?Sized> Parts<T> for One<G, F> {
    #[inline]
    fn write(&self, tuple: &T, hasher: &mut KeyHasher) {
        self.0(tuple).write_key(hasher);
    }
}

impl<T, First: Parts<T>, Last: Parts<T>> Parts<T> for And<First, Last> {
    #[inline]
    fn write(&self, tuple: &T, hasher: &mut KeyHasher) {
        self.0.write(tuple, hasher);
        self.1.write(tuple, hasher);
    }
}

/// A field that can stand for a key of type `K`, which then has the same hash.
#[diagnostic::on_unimplemented(
    message = "this edge groups by `{Self}`, but the bolt keeps its state by `{K}`",
    label = "a key of type `{Self}`",
    note = "the `K` of `State<K, V>` is the type of the edge's field, or a tuple of them for several"
)]
pub trait Becomes<K, N = Named> {
    fn to_key(&self) -> K;
    fn overwrite(&self, key: &mut K);
}

#[diagnostic::do_not_recommend]
impl<K: Clone, N> Becomes<K, N> for K {
    #[inline(always)]
    fn to_key(&self) -> K {
        self.clone()
    }

    #[inline(always)]
    fn overwrite(&self, key: &mut K) {
        key.clone_from(self);
    }
}

macro_rules! texts {
    ($($([$any:ident])? $field:ident => $key:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl$(<$any>)? Becomes<$key $(, $any)?> for $field {
            fn to_key(&self) -> $key {
                self[..].into()
            }

            #[inline]
            fn overwrite(&self, key: &mut $key) {
                key.clear();
                key.push_str(self);
            }
        }
    )*};
}

texts!([N] str => String, str => CompactString, String => CompactString, CompactString => String);

/// Fields that together stand for a key of type `K`.
#[diagnostic::on_unimplemented(
    message = "this edge groups by several fields, but the bolt keeps its state by `{K}`",
    label = "not keyed by `{K}`",
    note = "the `K` of `State<K, V>` is a tuple of the types of the edge's fields, in order"
)]
pub trait Copies<T, K, N = Named> {
    fn to_key(&self, tuple: &T) -> K;
    fn overwrite(&self, tuple: &T, key: &mut K);
}

impl<T, K, N, G: Fn(&T) -> &F, F: Becomes<K, N> + ?Sized> Copies<T, K, N> for One<G, F> {
    #[inline(always)]
    fn to_key(&self, tuple: &T) -> K {
        self.0(tuple).to_key()
    }

    #[inline(always)]
    fn overwrite(&self, tuple: &T, key: &mut K) {
        self.0(tuple).overwrite(key);
    }
}

/// What may be one part of a key. An inferred key is flat, since `((A, B), C)` would otherwise fit too.
pub trait Part<N> {}

impl<P> Part<Named> for P {}

impl<G, F: ?Sized> Part<Inferred> for One<G, F> {}

/// `And<And<A, B>, C>`, as a type or as a pattern.
macro_rules! nested {
    (type $all:ty) => { $all };
    (type $first:ty, $next:ty $(, $rest:ty)*) => { nested!(type And<$first, $next> $(, $rest)*) };
    (pattern $all:pat) => { $all };
    (pattern $first:pat, $next:pat $(, $rest:pat)*) => {
        nested!(pattern And($first, $next) $(, $rest)*)
    };
}

macro_rules! several {
    ($(($($at:tt $part:ident $Part:ident $Key:ident),*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T, N, $($Key, $Part: Copies<T, $Key, N> + Part<N>),*> Copies<T, ($($Key),*), N>
            for nested!(type $($Part),*)
        {
            fn to_key(&self, tuple: &T) -> ($($Key),*) {
                let nested!(pattern $($part),*) = self;
                ($($part.to_key(tuple)),*)
            }

            #[inline]
            fn overwrite(&self, tuple: &T, key: &mut ($($Key),*)) {
                let nested!(pattern $($part),*) = self;
                $($part.overwrite(tuple, &mut key.$at);)*
            }
        }
    )*};
}

several! {
    (0 a A KA, 1 b B KB)
    (0 a A KA, 1 b B KB, 2 c C KC)
    (0 a A KA, 1 b B KB, 2 c C KC, 3 d D KD)
    (0 a A KA, 1 b B KB, 2 c C KC, 3 d D KD, 4 e E KE)
    (0 a A KA, 1 b B KB, 2 c C KC, 3 d D KD, 4 e E KE, 5 f F KF)
}
