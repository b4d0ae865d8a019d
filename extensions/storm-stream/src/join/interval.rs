use std::marker::PhantomData;
use std::time::Duration;

use storm_core::{Context, Fault, MapState, Out, StateKey, Tuple};
use storm_macros::bolt;

use super::held::{Held, Place, time_of};
use super::joined::Side;
use super::kind::{self, Presence, Row, emit};
use super::offset::Reach;

/// The bolt that [`Join::interval`](super::Join::interval) makes.
///
/// Its inputs are `left` and `right`. Its default stream has [`Joined`](super::Joined) tuples, and
/// `late` has each [`Side`] that came at or behind the watermark.
#[derive(Clone)]
pub struct IntervalJoin<K, L, R, A, B> {
    pub(super) reach: Reach,
    pub(super) types: PhantomData<(K, L, R, A, B)>,
}

#[bolt]
impl<K: StateKey, L: Tuple, R: Tuple, A: Presence, B: Presence> IntervalJoin<K, L, R, A, B> {
    fn needs_watermarks(&self) -> bool {
        true
    }

    /// A tuple with no partner keeps its own time, but is known to have none only later.
    fn watermark_lag(&self) -> Duration {
        let wait = |is_outer, reach: Reach| if is_outer { reach.most.max(0) } else { 0 };
        let longest =
            wait(B::IS_OPTIONAL, self.reach).max(wait(A::IS_OPTIONAL, self.reach.reversed()));
        Duration::from_millis(longest.unsigned_abs())
    }

    fn state_settings(&self) -> String {
        let Reach { least, most } = self.reach;
        format!("{} from {least} ms to {most} ms", kind::name::<A, B>())
    }

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        ctx.refuse_requests();
        self.reach.problem().map_or(Ok(()), |problem| Err(Fault::permanent(problem)))
    }

    #[input]
    fn left(
        &mut self,
        tuple: L,
        lefts: &mut MapState<K, Place, (L, bool)>,
        rights: &mut MapState<K, Place, (R, bool)>,
        out: &mut Out<Row<K, L, R, A, B>>,
        late: &mut Out<Side<L, R>>,
        ctx: &Context,
    ) {
        if time_of(&tuple) <= ctx.watermark() {
            return late.emit(Side::Left(tuple));
        }
        let (mut lefts, mut rights) = self.sides(lefts, rights);
        lefts.meet(tuple, &mut rights, |key, left, right, at| {
            emit::<K, L, R, A, B>(out, key, Some(left), Some(right), at);
        });
    }

    #[input]
    fn right(
        &mut self,
        tuple: R,
        lefts: &mut MapState<K, Place, (L, bool)>,
        rights: &mut MapState<K, Place, (R, bool)>,
        out: &mut Out<Row<K, L, R, A, B>>,
        late: &mut Out<Side<L, R>>,
        ctx: &Context,
    ) {
        if time_of(&tuple) <= ctx.watermark() {
            return late.emit(Side::Right(tuple));
        }
        let (mut lefts, mut rights) = self.sides(lefts, rights);
        rights.meet(tuple, &mut lefts, |key, right, left, at| {
            emit::<K, L, R, A, B>(out, key, Some(left), Some(right), at);
        });
    }

    fn timer(
        &mut self,
        lefts: &mut MapState<K, Place, (L, bool)>,
        rights: &mut MapState<K, Place, (R, bool)>,
        out: &mut Out<Row<K, L, R, A, B>>,
        ctx: &Context,
    ) {
        let (mut lefts, mut rights) = self.sides(lefts, rights);
        lefts.release(ctx.watermark(), |key, left, at| {
            emit::<K, L, R, A, B>(out, key, Some(left), None, at);
        });
        rights.release(ctx.watermark(), |key, right, at| {
            emit::<K, L, R, A, B>(out, key, None, Some(right), at);
        });
    }
}

impl<K: StateKey, L: Tuple, R: Tuple, A: Presence, B: Presence> IntervalJoin<K, L, R, A, B> {
    #[inline(always)]
    fn sides<'a>(
        &self,
        lefts: &'a mut MapState<K, Place, (L, bool)>,
        rights: &'a mut MapState<K, Place, (R, bool)>,
    ) -> (Held<'a, K, L>, Held<'a, K, R>) {
        (
            Held { tuples: lefts, reach: self.reach, is_outer: B::IS_OPTIONAL },
            Held { tuples: rights, reach: self.reach.reversed(), is_outer: A::IS_OPTIONAL },
        )
    }
}
