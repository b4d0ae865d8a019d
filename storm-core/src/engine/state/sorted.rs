//! A sorted map that is a plain vector while it is small.
//!
//! Most keys have a few entries, for which a B-tree would take a node with room for eleven.

use std::borrow::Borrow;
use std::collections::{BTreeMap, btree_map};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use either::Either::{self, Left, Right};

/// Moving this many bytes to make room costs about as much as an insertion into a tree.
const MOST_MOVED: usize = 1_024;

pub enum Sorted<M, V> {
    Few(Vec<(M, V)>),
    #[expect(clippy::box_collection, reason = "the table that holds these stays small")]
    Many(Box<BTreeMap<M, V>>),
}

impl<M, V> Default for Sorted<M, V> {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

#[inline]
fn search<M: Borrow<Q>, V, Q: Ord + ?Sized>(few: &[(M, V)], key: &Q) -> Result<usize, usize> {
    few.binary_search_by(|(known, _)| known.borrow().cmp(key))
}

impl<M: Ord, V> Sorted<M, V> {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Few(few) => few.len(),
            Self::Many(many) => many.len(),
        }
    }

    #[inline]
    pub fn iter(&self) -> Entries<'_, M, V> {
        self.range(..)
    }

    /// A range that ends before it starts is empty.
    #[inline]
    pub fn range(&self, range: impl RangeBounds<M>) -> Entries<'_, M, V> {
        let few = match (self, range.start_bound(), range.end_bound()) {
            (Self::Few(few), ..) => &few[..],
            (_, Included(start), Included(end)) if start > end => &[],
            (_, Excluded(start), Included(end) | Excluded(end))
            | (_, Included(start), Excluded(end))
                if start >= end =>
            {
                &[]
            }
            (Self::Many(many), ..) => return Entries(Right(many.range(range))),
        };
        let few = match range.start_bound() {
            Included(start) => &few[few.partition_point(|(key, _)| key < start)..],
            Excluded(start) => &few[few.partition_point(|(key, _)| key <= start)..],
            Unbounded => few,
        };
        let few = match range.end_bound() {
            Included(end) => &few[..few.partition_point(|(key, _)| key <= end)],
            Excluded(end) => &few[..few.partition_point(|(key, _)| key < end)],
            Unbounded => few,
        };
        Entries(Left(few.iter()))
    }

    #[inline]
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<(&M, &V)>
    where
        M: Borrow<Q>,
    {
        match self {
            Self::Few(few) => search(few, key).ok().map(|at| (&few[at].0, &few[at].1)),
            Self::Many(many) => many.get_key_value(key),
        }
    }

    #[inline]
    pub fn get_mut(&mut self, key: &M) -> Option<&mut V> {
        match self {
            Self::Few(few) => search(few, key).ok().map(|at| &mut few[at].1),
            Self::Many(many) => many.get_mut(key),
        }
    }

    #[inline]
    pub fn or_insert_with(&mut self, key: M, create: impl FnOnce() -> V) -> &mut V {
        if let Self::Few(few) = self
            && size_of_val(&few[..]) > MOST_MOVED
        {
            *self = Self::Many(Box::new(few.drain(..).collect()));
        }
        match self {
            Self::Many(many) => many.entry(key).or_insert_with(create),
            Self::Few(few) => {
                let at = search(few, &key).unwrap_or_else(|at| {
                    if few.len() == few.capacity() {
                        few.reserve_exact(few.len() / 2 + 1);
                    }
                    few.insert(at, (key, create()));
                    at
                });
                &mut few[at].1
            }
        }
    }

    #[inline]
    pub fn insert(&mut self, key: M, value: V) -> Option<V> {
        let mut value = Some(value);
        let place = self.or_insert_with(key, || value.take().expect("it is called once"));
        value.map(|value| std::mem::replace(place, value))
    }

    #[inline]
    pub fn remove(&mut self, key: &M) -> Option<V> {
        match self {
            Self::Few(few) => search(few, key).ok().map(|at| few.remove(at).1),
            Self::Many(many) => many.remove(key),
        }
    }

    pub fn into_entries(self) -> impl Iterator<Item = (M, V)> {
        match self {
            Self::Few(few) => Left(few.into_iter()),
            Self::Many(many) => Right(many.into_iter()),
        }
    }

    /// Reads both ends, which is where most keys are used.
    #[inline(always)]
    pub fn prefetch(&self) {
        if let Self::Few(few) = self {
            std::hint::black_box(few.first().map(|it| &it.0) == few.last().map(|it| &it.0));
        }
    }
}

/// Some entries of a [`MapState`](crate::MapState), in order.
pub struct Entries<'a, M, V>(Either<std::slice::Iter<'a, (M, V)>, btree_map::Range<'a, M, V>>);

impl<M, V> Default for Entries<'_, M, V> {
    #[inline]
    fn default() -> Self {
        Self(Left([].iter()))
    }
}

impl<'a, M, V> Iterator for Entries<'a, M, V> {
    type Item = (&'a M, &'a V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.as_mut().either(|few| few.next().map(|it| (&it.0, &it.1)), Iterator::next)
    }
}

impl<M, V> DoubleEndedIterator for Entries<'_, M, V> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0
            .as_mut()
            .either(|few| few.next_back().map(|it| (&it.0, &it.1)), |many| many.next_back())
    }
}
