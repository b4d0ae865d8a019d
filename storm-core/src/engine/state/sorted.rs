//! A sorted map that is a plain queue for as long as that is cheap.
//!
//! Most keys have a few entries, for which a B-tree would take a node with room for eleven. Most others
//! are in order of time, and change only near their ends.

use std::borrow::Borrow;
use std::collections::{BTreeMap, VecDeque, btree_map, vec_deque};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use either::Either::{self, Left, Right};

use super::prefetch;

/// A change that would move more bytes than this makes it a tree.
const MOST_MOVED: usize = 4_096;
/// So does this size, at which to grow would be a long pause.
const MOST_BYTES: usize = 4 << 20;

pub enum Sorted<M, V> {
    Queue(VecDeque<(M, V)>),
    #[expect(clippy::box_collection, reason = "the table that holds these stays small")]
    Tree(Box<BTreeMap<M, V>>),
}

impl<M, V> Default for Sorted<M, V> {
    fn default() -> Self {
        Self::Queue(VecDeque::new())
    }
}

/// How many entries pass a test that only the first ones do. It tries the ends first.
#[inline(always)]
fn count<M, V>(queue: &VecDeque<(M, V)>, is_before: impl Fn(&M) -> bool) -> usize {
    match (queue.front(), queue.back()) {
        (_, Some((last, _))) if is_before(last) => queue.len(),
        (Some((first, _)), _) if is_before(first) => {
            queue.partition_point(|(key, _)| is_before(key))
        }
        _ => 0,
    }
}

#[inline]
fn search<M: Borrow<Q>, V, Q: Ord + ?Sized>(
    queue: &VecDeque<(M, V)>,
    key: &Q,
) -> Result<usize, usize> {
    let at = count(queue, |known| known.borrow() < key);
    if queue.get(at).is_some_and(|(known, _)| known.borrow() == key) { Ok(at) } else { Err(at) }
}

#[inline(always)]
fn is_cheap_to_change<T>(queue: &VecDeque<T>, at: usize) -> bool {
    at.min(queue.len() - at) * size_of::<T>() <= MOST_MOVED
        && queue.len() * size_of::<T>() <= MOST_BYTES
}

impl<M: Ord, V> Sorted<M, V> {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Queue(queue) => queue.len(),
            Self::Tree(tree) => tree.len(),
        }
    }

    #[inline]
    pub fn iter(&self) -> Entries<'_, M, V> {
        self.range(..)
    }

    /// A range that ends before it starts is empty.
    #[inline]
    pub fn range(&self, range: impl RangeBounds<M>) -> Entries<'_, M, V> {
        let queue = match (self, range.start_bound(), range.end_bound()) {
            (Self::Queue(queue), ..) => queue,
            (_, Included(start), Included(end)) if start > end => return Entries::default(),
            (_, Excluded(start), Included(end) | Excluded(end))
            | (_, Included(start), Excluded(end))
                if start >= end =>
            {
                return Entries::default();
            }
            (Self::Tree(tree), ..) => return Entries(Right(tree.range(range))),
        };
        let start = match range.start_bound() {
            Included(start) => count(queue, |key| key < start),
            Excluded(start) => count(queue, |key| key <= start),
            Unbounded => 0,
        };
        let end = match range.end_bound() {
            Included(end) => count(queue, |key| key <= end),
            Excluded(end) => count(queue, |key| key < end),
            Unbounded => queue.len(),
        };
        Entries(Left(queue.range(start..end.max(start))))
    }

    #[inline]
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<(&M, &V)>
    where
        M: Borrow<Q>,
    {
        match self {
            Self::Queue(queue) => search(queue, key).ok().map(|at| (&queue[at].0, &queue[at].1)),
            Self::Tree(tree) => tree.get_key_value(key),
        }
    }

    #[inline]
    pub fn get_mut(&mut self, key: &M) -> Option<&mut V> {
        match self {
            Self::Queue(queue) => search(queue, key).ok().map(|at| &mut queue[at].1),
            Self::Tree(tree) => tree.get_mut(key),
        }
    }

    #[inline]
    pub fn or_insert_with(&mut self, key: M, create: impl FnOnce() -> V) -> &mut V {
        let mut place = Err(0);
        if let Self::Queue(queue) = self {
            place = search(queue, &key);
            if place.is_err_and(|at| !is_cheap_to_change(queue, at)) {
                self.make_tree();
            }
        }
        match self {
            Self::Tree(tree) => tree.entry(key).or_insert_with(create),
            Self::Queue(queue) => {
                let at = place.unwrap_or_else(|at| {
                    if queue.len() == queue.capacity() {
                        queue.reserve_exact(queue.len() / 2 + 1);
                    }
                    queue.insert(at, (key, create()));
                    at
                });
                &mut queue[at].1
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
            Self::Tree(tree) => tree.remove(key),
            Self::Queue(queue) => {
                let at = search(queue, key).ok()?;
                let (is_cheap, (_, value)) = (is_cheap_to_change(queue, at), queue.remove(at)?);
                if !is_cheap {
                    self.make_tree();
                } else if queue.capacity() > 8 * (queue.len() + 2) {
                    queue.shrink_to(2 * queue.len());
                }
                Some(value)
            }
        }
    }

    #[cold]
    fn make_tree(&mut self) {
        *self = Self::Tree(Box::new(std::mem::take(self).into_entries().collect()));
    }

    pub fn into_entries(self) -> impl Iterator<Item = (M, V)> {
        match self {
            Self::Queue(queue) => Left(queue.into_iter()),
            Self::Tree(tree) => Right(tree.into_iter()),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        if let Self::Queue(queue) = self {
            prefetch::ends(queue);
        }
    }
}

/// Some entries of a [`MapState`](crate::MapState), in order.
pub struct Entries<'a, M, V>(Either<vec_deque::Iter<'a, (M, V)>, btree_map::Range<'a, M, V>>);

impl<M, V> Default for Entries<'_, M, V> {
    #[inline]
    fn default() -> Self {
        Self(Left(vec_deque::Iter::default()))
    }
}

impl<'a, M, V> Iterator for Entries<'a, M, V> {
    type Item = (&'a M, &'a V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.as_mut().either(|queue| queue.next().map(|it| (&it.0, &it.1)), Iterator::next)
    }
}

impl<M, V> DoubleEndedIterator for Entries<'_, M, V> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0
            .as_mut()
            .either(|queue| queue.next_back().map(|it| (&it.0, &it.1)), |tree| tree.next_back())
    }
}
