//! The aggregates that windows and running results have in common.

/// Methods that call `self.aggregate`, whose result for a value of type `V` is `$results!(V)`.
macro_rules! aggregates {
    ($results:ident) => {
        /// The least of a value from each tuple.
        #[track_caller]
        pub fn min<V: Tuple + PartialOrd>(
            self,
            name: &str,
            value: impl Fn(&T) -> V + Clone + Send + 'static,
        ) -> $results!(V) {
            self.aggregate(name, $crate::aggregate::Min(value))
        }

        /// The greatest of a value from each tuple.
        #[track_caller]
        pub fn max<V: Tuple + PartialOrd>(
            self,
            name: &str,
            value: impl Fn(&T) -> V + Clone + Send + 'static,
        ) -> $results!(V) {
            self.aggregate(name, $crate::aggregate::Max(value))
        }

        /// The tuple of least rank. Of equals it is the earliest, and then their contents decide.
        #[track_caller]
        pub fn min_by_key<V: PartialOrd>(
            self,
            name: &str,
            rank: impl Fn(&T) -> V + Clone + Send + 'static,
        ) -> $results!(T) {
            self.aggregate(name, $crate::aggregate::MinByKey(rank))
        }

        /// The tuple of greatest rank, with ties as in [`min_by_key`](Self::min_by_key).
        #[track_caller]
        pub fn max_by_key<V: PartialOrd>(
            self,
            name: &str,
            rank: impl Fn(&T) -> V + Clone + Send + 'static,
        ) -> $results!(T) {
            self.aggregate(name, $crate::aggregate::MaxByKey(rank))
        }

        /// All the tuples of least rank, in order of time and then content.
        #[track_caller]
        pub fn min_set_by_key<V: PartialOrd>(
            self,
            name: &str,
            rank: impl Fn(&T) -> V + Clone + Send + 'static,
        ) -> $results!(Vec<T>) {
            self.aggregate(name, $crate::aggregate::MinSetByKey(rank))
        }

        /// All the tuples of greatest rank, in order of time and then content.
        #[track_caller]
        pub fn max_set_by_key<V: PartialOrd>(
            self,
            name: &str,
            rank: impl Fn(&T) -> V + Clone + Send + 'static,
        ) -> $results!(Vec<T>) {
            self.aggregate(name, $crate::aggregate::MaxSetByKey(rank))
        }

        /// The `n` tuples of greatest rank, greatest first.
        #[track_caller]
        pub fn top<V: PartialOrd>(
            self,
            name: &str,
            n: usize,
            rank: impl Fn(&T) -> V + Clone + Send + 'static,
        ) -> $results!(Vec<T>) {
            self.aggregate(name, $crate::aggregate::Top(n, rank))
        }

        /// Combines the tuples two at a time.
        #[track_caller]
        pub fn reduce(
            self,
            name: &str,
            combine: impl Fn(T, T) -> T + Clone + Send + 'static,
        ) -> $results!(T) {
            self.aggregate(name, $crate::aggregate::Reduce(combine))
        }
    };
}

pub(super) use aggregates;
