use super::common::keyed_state;
use crate::StateKey;
use crate::checkpoint::snapshot::StateKind;
use crate::engine::state::coder::Coder;
use crate::engine::state::content::One;
use crate::engine::state::scoped::{Scoped, current};

/// A value for each key, which survives crashes. A call sees that of its input's key.
///
/// `K` is the type of the edge's `fields(..)`, a tuple of them for several, or `()` for `global`. `V`
/// is a tuple or any serde type. The state is saved under the names of the bolt and the parameter.
///
/// ```
/// # use storm_core::prelude::*;
/// # use storm_macros::bolt;
/// #[derive(Clone)]
/// struct Count;
///
/// #[bolt]
/// impl Count {
///     fn execute(&mut self, _word: String, count: &mut State<String, u64>) {
///         *count.or_default() += 1;
///     }
///
///     fn finish(&mut self, count: &mut State<String, u64>) {
///         count.iter().for_each(|(word, count)| println!("{count} {word}"));
///     }
/// }
/// ```
pub struct State<K, V: Send + 'static>(Scoped<K, One<V>>);

keyed_state! {
    State<K, V> where [V: Send + 'static],
    Coder<V> => |coder| Scoped::new(StateKind::Value, One(coder))
}

impl<K: StateKey, V: Send + 'static> State<K, V> {
    /// The current key's value.
    #[inline]
    pub fn get(&self) -> Option<&V> {
        self.0.data.get(self.key())
    }

    /// The same, to change.
    #[inline(always)]
    pub fn get_mut(&mut self) -> Option<&mut V> {
        self.0.data.get_mut(current(&self.0.key))
    }

    /// The current key's value, which begins as the default.
    #[inline(always)]
    pub fn or_default(&mut self) -> &mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }

    /// The current key's value, which begins as what `create` returns.
    #[inline(always)]
    pub fn or_insert_with(&mut self, create: impl FnOnce() -> V) -> &mut V {
        self.0.data.edit(current(&self.0.key), create)
    }

    /// Replaces the current key's value.
    #[inline]
    pub fn set(&mut self, value: V) {
        self.0.data.set(current(&self.0.key), value);
    }

    /// Removes the current key's value, and returns it.
    pub fn take(&mut self) -> Option<V> {
        self.0.take()
    }

    /// Every key of this task with its value, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.data.iter()
    }

    /// Removes every value, and returns them with their keys.
    pub fn drain(&mut self) -> std::vec::IntoIter<(K, V)> {
        let mut all = Vec::with_capacity(self.key_count());
        self.for_each_key(|state| all.extend(state.take().map(|it| (state.key().clone(), it))));
        all.into_iter()
    }

    /// Removes the values that `keeps` returns `false` for.
    pub fn retain(&mut self, mut keeps: impl FnMut(&K, &V) -> bool) {
        self.for_each_key(|state| {
            if !state.get().is_some_and(|value| keeps(state.key(), value)) {
                state.clear();
            }
        });
    }
}
