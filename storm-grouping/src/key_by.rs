use std::borrow::Cow;
use std::sync::Arc;

use storm_core::grouping::{Chosen, Grouping, GroupingSpec, Subscription};
use storm_core::macro_support::state::KeyOf;
use storm_core::{Context, Fault, KeyHasher, StateKey};

use crate::position;

/// Routes as [`Fields`](crate::Fields) does, by a key that a function gives. The key `()` routes as
/// [`Global`](crate::Global) does.
///
/// The function runs in the sender and again in a bolt with state, so it must give the same key each time.
pub struct KeyBy<T, K> {
    key: Arc<dyn Reader<T, K>>,
    targets: usize,
}

trait Reader<T, K>: Send + Sync {
    fn key<'a>(&self, tuple: &'a T) -> Cow<'a, K>
    where
        K: Clone;
    fn keys<'a>(&self, tuples: &'a [T]) -> Vec<Cow<'a, K>>
    where
        K: Clone,
    {
        tuples.iter().map(|tuple| self.key(tuple)).collect()
    }
    fn hash(&self, tuple: &T) -> u64;
    fn overwrite(&self, tuple: &T, key: &mut K);
}

struct Computed<F>(F);

impl<T, K: StateKey, F: Fn(&T) -> K + Send + Sync> Reader<T, K> for Computed<F> {
    fn key<'a>(&self, tuple: &'a T) -> Cow<'a, K> {
        Cow::Owned(self.0(tuple))
    }

    fn hash(&self, tuple: &T) -> u64 {
        KeyHasher::hash(&self.0(tuple))
    }

    fn overwrite(&self, tuple: &T, key: &mut K) {
        *key = self.0(tuple);
    }
}

struct Borrowed<F>(F);

impl<T, K: StateKey, F: Fn(&T) -> &K + Send + Sync> Reader<T, K> for Borrowed<F> {
    fn key<'a>(&self, tuple: &'a T) -> Cow<'a, K> {
        Cow::Borrowed(self.0(tuple))
    }

    fn hash(&self, tuple: &T) -> u64 {
        KeyHasher::hash(self.0(tuple))
    }

    fn overwrite(&self, tuple: &T, key: &mut K) {
        key.clone_from(self.0(tuple));
    }
}

impl<T: 'static, K: StateKey> KeyBy<T, K> {
    /// Groups by what `key` returns.
    pub fn new(key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        Self { key: Arc::new(Computed(key)), targets: 0 }
    }

    /// Groups by a part of the tuple, which saves copying it.
    pub fn borrowed(key: impl Fn(&T) -> &K + Send + Sync + 'static) -> Self {
        Self { key: Arc::new(Borrowed(key)), targets: 0 }
    }

    /// The key of a tuple.
    #[inline]
    pub fn key<'a>(&self, tuple: &'a T) -> Cow<'a, K> {
        self.key.key(tuple)
    }

    /// The keys of several, for the cost of one dynamic call.
    pub fn keys<'a>(&self, tuples: &'a [T]) -> Vec<Cow<'a, K>> {
        self.key.keys(tuples)
    }
}

impl<T, K> Clone for KeyBy<T, K> {
    fn clone(&self) -> Self {
        Self { key: self.key.clone(), targets: self.targets }
    }
}

impl<T: 'static, K: StateKey> Grouping<T> for KeyBy<T, K> {
    fn prepare(&mut self, _: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        self.targets = if size_of::<K>() == 0 { 1 } else { subscription.targets.len() };
        Ok(())
    }

    #[inline]
    fn choose(&mut self, tuple: &T, chosen: &mut Chosen) {
        chosen.add(position(self.key.hash(tuple), self.targets));
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        if self.targets == 1 {
            counts[0] += tuples;
        }
        self.targets == 1
    }

    fn describe(&self) -> GroupingSpec {
        match size_of::<K>() {
            0 => GroupingSpec::named("global"),
            _ => GroupingSpec::named("key_by").keyed_by::<K::Kind>(),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: 'static, K: StateKey, N> KeyOf<T, K, N> for KeyBy<T, K> {
    #[inline(always)]
    fn copy_key(&self, tuple: &T, slot: &mut Option<K>) {
        match slot {
            Some(key) => self.key.overwrite(tuple, key),
            None => *slot = Some(self.key.key(tuple).into_owned()),
        }
    }
}
