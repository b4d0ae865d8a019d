use std::marker::PhantomData;
use std::sync::Arc;

use storm_core::meter::Counter;
use storm_core::{Context, Out, SharedTable, StateKey, Tuple};
use storm_macros::bolt;

use super::joined::Enriched;
use super::kind::Presence;

type OfRow<R, V> = Arc<dyn Fn(&R) -> V + Send + Sync>;

/// The bolt that [`Join::table`](super::Join::table) makes.
///
/// Its input `left` takes any grouping, and `right` has the rows, `by all`. Its only stream has
/// [`Enriched`] tuples. Its counter `misses` has the tuples that found no row.
#[derive(Clone)]
pub struct TableJoin<K, L, R, B, F> {
    key: F,
    row_key: OfRow<R, K>,
    is_deletion: OfRow<R, bool>,
    misses: Counter,
    types: PhantomData<fn(L, B)>,
}

impl<K, L, R, B, F> TableJoin<K, L, R, B, F> {
    pub(super) fn new(key: F, row_key: OfRow<R, K>) -> Self {
        let (is_deletion, misses) = (Arc::new(|_: &R| false), Counter::default());
        Self { key, row_key, is_deletion, misses, types: PhantomData }
    }

    /// A row that passes this test removes its key from the table.
    #[must_use]
    pub fn delete_when(self, test: impl Fn(&R) -> bool + Send + Sync + 'static) -> Self {
        Self { is_deletion: Arc::new(test), ..self }
    }
}

#[bolt]
impl<K: StateKey, L: Tuple, R: Tuple, B: Presence, F: Fn(&L) -> K> TableJoin<K, L, R, B, F> {
    fn prepare(&mut self, ctx: &Context) {
        self.misses = ctx.counter("misses");
    }

    #[input]
    fn left(&mut self, left: L, rows: &SharedTable<K, R>, out: &mut Out<Enriched<L, B::Of<R>>>) {
        let row = rows.get(&(self.key)(&left));
        if row.is_none() {
            self.misses.add(1);
        }
        if let Some(right) = B::of(row.cloned()) {
            out.emit(Enriched { left, right });
        }
    }

    #[input]
    fn right(&mut self, row: R, rows: &mut SharedTable<K, R>) {
        let key = (self.row_key)(&row);
        if (self.is_deletion)(&row) {
            rows.remove(&key);
        } else {
            rows.insert(key, row);
        }
    }
}
