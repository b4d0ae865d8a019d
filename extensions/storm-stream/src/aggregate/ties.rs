//! The least and the greatest, with all that tie for that place.

use std::cmp::Ordering;
use std::convert::identity;

use storm_core::{Fault, Tuple};

use super::contract::Aggregate;
use super::extremes::rank;
use super::growing::Growing;
use super::order;

macro_rules! ties {
    ($(#[$doc:meta])* $name:ident, $direction:expr) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name<F>(pub(crate) F);

        impl<T: Tuple, V: PartialOrd, F> Aggregate<T> for $name<F>
        where
            F: Fn(&T) -> V + Clone + Send + 'static,
        {
            type Acc = Growing<Vec<T>>;
            type Output = Vec<T>;

            fn start(&self) -> Self::Acc {
                Growing::new(Vec::new())
            }

            #[inline]
            fn add(&self, ties: &mut Self::Acc, tuple: T) {
                let add = |Self(key): &Self, ties: &mut Vec<T>, tuple| {
                    keep(ties, tuple, |a, b| rank(&key(a), &key(b), $direction));
                };
                ties.add(self, add, tuple);
            }

            fn merge(&self, mut ties: Self::Acc, later: Self::Acc) -> Self::Acc {
                later.into_inner().into_iter().for_each(|tuple| self.add(&mut ties, tuple));
                ties
            }

            fn result(&self, ties: Self::Acc) -> Result<Vec<T>, Fault> {
                let mut ties = ties.into_inner();
                ties.sort_by(order::compare);
                Ok(ties)
            }
        }
    };
}

#[inline]
fn keep<T>(ties: &mut Vec<T>, tuple: T, rank: impl Fn(&T, &T) -> Ordering) {
    match ties.first().map(|first| rank(&tuple, first)) {
        Some(Ordering::Greater) => return,
        Some(Ordering::Less) => ties.clear(),
        Some(Ordering::Equal) | None => {}
    }
    ties.push(tuple);
}

ties! {
    /// All the tuples that have the least key.
    MinSetByKey, identity
}

ties! {
    /// All the tuples that have the greatest key.
    MaxSetByKey, Ordering::reverse
}
