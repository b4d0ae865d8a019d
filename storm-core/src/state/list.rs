use std::collections::vec_deque::Iter;

use super::common::keyed_state;
use crate::StateKey;
use crate::checkpoint::snapshot::StateKind;
use crate::engine::state::coder::Coder;
use crate::engine::state::list::{ListChange, Lists};
use crate::engine::state::scoped::{Scoped, current};

/// Like a [`State`](crate::State) of `Vec<T>`, but a checkpoint saves only what has happened at the
/// list's ends, and a call that may fail copies no more than that.
pub struct ListState<K, T: Send + 'static>(Scoped<K, Lists<T>>);

keyed_state! {
    ListState<K, T> where [T: Send + 'static],
    Coder<T> => |coder| Scoped::new(StateKind::List, Lists(coder))
}

impl<K: StateKey, T: Send + 'static> ListState<K, T> {
    /// The current key's items, oldest first.
    pub fn iter(&self) -> Iter<'_, T> {
        self.0.data.get(self.key()).map(|list| list.items.iter()).unwrap_or_default()
    }

    /// How many items the current key has.
    pub fn len(&self) -> usize {
        self.iter().len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds an item at the back.
    #[inline]
    pub fn push(&mut self, item: T) {
        let (list, mut recorder) = self.0.data.patch(current(&self.0.key));
        recorder.record(|_| ListChange::Pushed);
        list.items.push_back(item);
    }

    /// Removes the oldest item.
    pub fn pop_front(&mut self) -> Option<T> {
        if self.len() <= 1 {
            return self.0.take()?.pop_front();
        }
        let (list, mut recorder) = self.0.data.patch(current(&self.0.key));
        recorder.record(|lists| ListChange::Popped(lists.0.copy(&list.items[0])));
        list.pop_front()
    }

    /// Removes all the items, and returns them.
    pub fn take(&mut self) -> Vec<T> {
        self.0.take().map(|list| list.items.into()).unwrap_or_default()
    }
}
