//! Inner and outer joins, as what each side of a result may be.

use storm_core::{Out, Timestamp, Tuple};

use super::joined::Joined;

/// Every result has a tuple on this side.
#[derive(Clone, Debug)]
pub enum Required {}

/// This side of a result is `None` where the other had no partner.
#[derive(Clone, Debug)]
pub enum Optional {}

/// [`Required`] or [`Optional`].
pub trait Presence: Clone + Send + 'static {
    /// The type of that side: `T` or `Option<T>`.
    type Of<T: Tuple>: Tuple;

    /// Whether it may be missing.
    const IS_OPTIONAL: bool;

    /// That side, or `None` if it may not be missing and is.
    fn of<T: Tuple>(tuple: Option<T>) -> Option<Self::Of<T>>;
}

impl Presence for Required {
    type Of<T: Tuple> = T;

    const IS_OPTIONAL: bool = false;

    #[inline(always)]
    fn of<T: Tuple>(tuple: Option<T>) -> Option<T> {
        tuple
    }
}

impl Presence for Optional {
    type Of<T: Tuple> = Option<T>;

    const IS_OPTIONAL: bool = true;

    #[inline(always)]
    fn of<T: Tuple>(tuple: Option<T>) -> Option<Option<T>> {
        Some(tuple)
    }
}

pub type Row<K, L, R, A, B> = Joined<K, <A as Presence>::Of<L>, <B as Presence>::Of<R>>;

/// Emits the result for these tuples, if this kind of join has one.
#[inline(always)]
pub fn emit<K: Tuple, L: Tuple, R: Tuple, A: Presence, B: Presence>(
    out: &mut Out<Row<K, L, R, A, B>>,
    key: &K,
    left: Option<&L>,
    right: Option<&R>,
    at: Timestamp,
) {
    // This comes first, so that nothing is cloned in vain.
    let is_wanted = (left.is_some() || A::IS_OPTIONAL) && (right.is_some() || B::IS_OPTIONAL);
    if is_wanted && let (Some(left), Some(right)) = (A::of(left.cloned()), B::of(right.cloned())) {
        out.emit(Joined { key: key.clone(), left, right, at });
    }
}

pub fn name<A: Presence, B: Presence>() -> &'static str {
    match (A::IS_OPTIONAL, B::IS_OPTIONAL) {
        (false, false) => "an inner join",
        (false, true) => "a left join",
        (true, false) => "a right join",
        (true, true) => "a full join",
    }
}
