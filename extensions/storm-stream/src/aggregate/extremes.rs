//! The least and the greatest. A NaN comes last in either direction.

use std::cmp::Ordering;
use std::convert::identity;

use storm_core::{Fault, Tuple};

use super::contract::{Aggregate, present};
use super::growing::Growing;
use super::order;

type Direction = fn(Ordering) -> Ordering;

/// `Less` if `a` ranks before `b`.
#[inline]
pub(super) fn rank<V: PartialOrd>(a: &V, b: &V, direction: Direction) -> Ordering {
    let is_nan = |value: &V| value.partial_cmp(value).is_none();
    a.partial_cmp(b).map_or_else(|| is_nan(a).cmp(&is_nan(b)), direction)
}

#[inline]
fn rank_tuples<T: Tuple, V: PartialOrd>(
    a: &T,
    b: &T,
    key: impl Fn(&T) -> V,
    direction: Direction,
) -> Ordering {
    rank(&key(a), &key(b), direction).then_with(|| order::compare(a, b))
}

#[inline]
fn keep_first<V>(best: &mut Option<V>, other: V, rank: impl Fn(&V, &V) -> Ordering) {
    if best.as_ref().is_none_or(|best| rank(&other, best).is_lt()) {
        *best = Some(other);
    }
}

macro_rules! extreme {
    ($(#[$doc:meta])* $name:ident<V: $($bound:path)?> -> $kept:ty, $keep:expr, $rank:expr) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name<F>(pub(crate) F);

        impl<T: Tuple, V: PartialOrd $(+ $bound)?, F> Aggregate<T> for $name<F>
        where
            F: Fn(&T) -> V + Clone + Send + 'static,
        {
            type Acc = Option<$kept>;
            type Output = $kept;

            fn start(&self) -> Self::Acc {
                None
            }

            #[inline]
            fn add(&self, best: &mut Self::Acc, tuple: T) {
                keep_first(best, $keep(&self.0, tuple), |a, b| $rank(a, b, &self.0));
            }

            fn merge(&self, mut best: Self::Acc, later: Self::Acc) -> Self::Acc {
                if let Some(later) = later {
                    keep_first(&mut best, later, |a, b| $rank(a, b, &self.0));
                }
                best
            }

            fn result(&self, best: Self::Acc) -> Result<$kept, Fault> {
                present(best)
            }
        }
    };
}

extreme! {
    /// The least of a value from each tuple.
    Min<V: Tuple> -> V, |value: &F, tuple| value(&tuple), |a, b, _| rank(a, b, identity)
}

extreme! {
    /// The greatest of a value from each tuple.
    Max<V: Tuple> -> V, |value: &F, tuple| value(&tuple), |a, b, _| rank(a, b, Ordering::reverse)
}

extreme! {
    /// The tuple with the least key.
    MinByKey<V:> -> T, |_, tuple| tuple, |a, b, key| rank_tuples(a, b, key, identity)
}

extreme! {
    /// The tuple with the greatest key.
    MaxByKey<V:> -> T, |_, tuple| tuple, |a, b, key| rank_tuples(a, b, key, Ordering::reverse)
}

/// So many of the tuples with the greatest keys, greatest first.
#[derive(Clone)]
pub struct Top<F>(pub(crate) usize, pub(crate) F);

impl<T: Tuple, V: PartialOrd, F: Fn(&T) -> V + Clone + Send + 'static> Aggregate<T> for Top<F> {
    type Acc = Growing<Vec<T>>;
    type Output = Vec<T>;

    fn start(&self) -> Self::Acc {
        Growing::new(Vec::new())
    }

    fn add(&self, top: &mut Self::Acc, tuple: T) {
        let insert = |Self(most, key): &Self, top: &mut Vec<T>, tuple: T| {
            let is_ahead = |kept: &T| rank_tuples(kept, &tuple, key, Ordering::reverse).is_le();
            if top.len() < *most || top.last().is_some_and(|last| !is_ahead(last)) {
                top.insert(top.partition_point(is_ahead), tuple);
                top.truncate(*most);
            }
        };
        top.add(self, insert, tuple);
    }

    fn merge(&self, earlier: Self::Acc, later: Self::Acc) -> Self::Acc {
        let mut top = earlier.into_inner();
        top.extend(later.into_inner());
        // A stable sort finds the two runs, and only merges them.
        top.sort_by(|a, b| rank_tuples(a, b, &self.1, Ordering::reverse));
        top.truncate(self.0);
        Growing::new(top)
    }

    fn result(&self, top: Self::Acc) -> Result<Vec<T>, Fault> {
        Ok(top.into_inner())
    }
}
