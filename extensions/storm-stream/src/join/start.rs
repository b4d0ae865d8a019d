use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use storm_core::Timed;

use super::interval::IntervalJoin;
use super::kind::{Optional, Required};
use super::offset::{Offset, Reach};
use super::table::TableJoin;
use super::unbounded::UnboundedJoin;
use super::window::{Groups, Pairs, WindowJoin};
use crate::window::kinds::Time;
use crate::window::{WindowSpec, WindowsOf};

/// Builds a join: first say which tuples give a result, and then how they meet.
///
/// ```
/// # use std::time::Duration;
/// # use storm_core::prelude::*;
/// # use storm_local::Reliable;
/// # use storm_macros::{topology, tuple};
/// use storm_stream::{Join, Window};
///
/// #[tuple]
/// struct View { page: String, #[time] at: Timestamp }
/// #[tuple]
/// struct Click { page: String, #[time] at: Timestamp }
///
/// # let (views, clicks) = (Reliable::iter(Vec::<View>::new()), Reliable::iter(Vec::<Click>::new()));
/// let topology = topology! {
///     spout views(disorder = Duration::from_secs(5)) = views;
///     spout clicks(disorder = Duration::from_secs(5)) = clicks;
///     bolt visits = Join::left().window(Window::tumbling(Duration::from_secs(60)));
///
///     views => visits.left by fields(page);
///     clicks => visits.right by fields(page);
///     visits => _; // Joined<String, View, Option<Click>>
///     visits.late => _; // Side<View, Click>
/// };
/// ```
#[derive(Debug)]
#[must_use]
pub struct Join<A, B>(PhantomData<(A, B)>);

impl Join<Required, Required> {
    /// Only pairs give a result.
    pub fn inner() -> Self {
        Self(PhantomData)
    }

    /// Tuples with equal keys meet, however far apart. **Every tuple is kept for ever.**
    ///
    /// They need no time. A result has the later of those that they have, or else `Timestamp::MIN`.
    pub fn unbounded<K, L, R>(self) -> UnboundedJoin<K, L, R> {
        UnboundedJoin(PhantomData)
    }
}

impl Join<Required, Optional> {
    /// So does a left tuple with no partner.
    pub fn left() -> Self {
        Self(PhantomData)
    }
}

impl Join<Optional, Required> {
    /// So does a right tuple with no partner.
    pub fn right() -> Self {
        Self(PhantomData)
    }
}

impl Join<Optional, Optional> {
    /// So does any tuple with no partner.
    pub fn full() -> Self {
        Self(PhantomData)
    }

    /// Gives one result for each key and window, with the tuples of each side in order of time.
    pub fn co_group<K, L, R, M, D: Time>(
        window: WindowSpec<M, D>,
    ) -> WindowJoin<K, L, R, WindowSpec<M, D>, Groups>
    where
        WindowSpec<M, D>: WindowsOf<L> + WindowsOf<R>,
    {
        WindowJoin::new(window)
    }
}

impl<A, B> Join<A, B> {
    /// Tuples with equal keys meet if the right one's time, less the left one's, is in the interval.
    ///
    /// An interval that is empty, or lacks an end, is an error at the start. Tuples with no time do not compile:
    ///
    /// ```compile_fail,E0277
    /// # use storm_stream::{Join, Offset};
    /// Join::inner().interval::<u64, u64, u64>(Offset::ZERO..=Offset::ZERO);
    /// ```
    pub fn interval<K, L: Timed, R: Timed>(
        self,
        interval: impl RangeBounds<Offset>,
    ) -> IntervalJoin<K, L, R, A, B> {
        IntervalJoin { reach: Reach::new(interval), types: PhantomData }
    }

    /// Tuples with equal keys meet in each window that has both, when it closes.
    pub fn window<K, L, R, M, D: Time>(
        self,
        window: WindowSpec<M, D>,
    ) -> WindowJoin<K, L, R, WindowSpec<M, D>, Pairs<A, B>>
    where
        WindowSpec<M, D>: WindowsOf<L> + WindowsOf<R>,
    {
        WindowJoin::new(window)
    }
}

impl<B> Join<Required, B> {
    /// A left tuple meets the latest right one, or *row*, that has its key. Every task has all the rows.
    pub fn table<K, L, R, F: Fn(&L) -> K>(
        self,
        key: F,
        row_key: impl Fn(&R) -> K + Send + Sync + 'static,
    ) -> TableJoin<K, L, R, B, F> {
        TableJoin::new(key, Arc::new(row_key))
    }
}
