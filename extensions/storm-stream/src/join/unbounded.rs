use std::marker::PhantomData;

use storm_core::{ListState, Out, StateKey, Timestamp, Tuple};
use storm_macros::bolt;

use super::joined::Joined;

/// The bolt that [`Join::unbounded`](super::Join::unbounded) makes.
///
/// Its inputs are `left` and `right`, and its only stream has [`Joined`] tuples.
#[derive(Clone)]
pub struct UnboundedJoin<K, L, R>(pub(super) PhantomData<fn(K, L, R)>);

#[bolt]
impl<K: StateKey, L: Tuple, R: Tuple> UnboundedJoin<K, L, R> {
    #[input]
    fn left(
        &mut self,
        left: L,
        lefts: &mut ListState<K, L>,
        rights: &mut ListState<K, R>,
        out: &mut Out<Joined<K, L, R>>,
    ) {
        rights.iter().for_each(|right| out.emit(pair(lefts.key(), &left, right)));
        lefts.push(left);
    }

    #[input]
    fn right(
        &mut self,
        right: R,
        lefts: &mut ListState<K, L>,
        rights: &mut ListState<K, R>,
        out: &mut Out<Joined<K, L, R>>,
    ) {
        lefts.iter().for_each(|left| out.emit(pair(rights.key(), left, &right)));
        rights.push(right);
    }
}

#[inline(always)]
fn pair<K: Tuple, L: Tuple, R: Tuple>(key: &K, left: &L, right: &R) -> Joined<K, L, R> {
    let at = L::time_of(left).max(R::time_of(right)).unwrap_or(Timestamp::MIN);
    Joined { key: key.clone(), left: left.clone(), right: right.clone(), at }
}
