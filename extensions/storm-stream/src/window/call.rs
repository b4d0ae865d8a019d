//! What one call of a window's bolt works with, and what it does for each way of measuring windows.

use storm_core::{Context, Fault, StateKey, Timestamp, Tuple};

use super::panes::Panes;
use super::plan::Plan;
use super::span::Span;
use super::windowed::{Firing, Windowed};
use crate::aggregate::Aggregate;

/// `C` is what a pane keeps.
pub struct Call<'a, K, T, A: Aggregate<T>, C: Tuple> {
    pub panes: Panes<'a, K, C>,
    pub plan: &'a Plan,
    pub aggregate: &'a A,
    pub ctx: &'a Context,
    /// The latest time that the task has had from the clock, which may itself be set back.
    pub clock: &'a mut Timestamp,
    pub out: &'a mut dyn FnMut(Windowed<K, Firing<A::Output>>),
}

impl<K: StateKey, T, A: Aggregate<T>, C: Tuple> Call<'_, K, T, A, C> {
    pub fn now(&mut self) -> i64 {
        *self.clock = self.ctx.timestamp().max(*self.clock);
        self.clock.millis()
    }

    pub fn emit(
        &mut self,
        window: Span,
        firing: fn(A::Output) -> Firing<A::Output>,
        acc: A::Acc,
    ) -> Result<(), Fault> {
        let [start, end] = [window.start, window.end].map(Timestamp::from_millis);
        let value = self.aggregate.result(acc).map_err(|fault| {
            Fault::permanent(format_args!(
                "its window from {start} to {end} has no result: {fault}"
            ))
        })?;
        let key = self.panes.newest.key().clone();
        (self.out)(Windowed { key, start, end, value: firing(value) });
        Ok(())
    }
}

/// A method that could return an error would have every call copy its state, so this one panics.
pub fn or_panic(result: Result<(), Fault>) {
    result.unwrap_or_else(|fault| panic!("{fault}"));
}

/// What windows are measured in.
pub trait Measure: Clone + Send + 'static {
    /// What a pane keeps, for an accumulator `Acc` of `T` tuples.
    type Kept<T: Tuple, Acc: Tuple>: Tuple;

    /// Gives the tuple back if it is late.
    fn add<K: StateKey, T: Tuple, A: Aggregate<T>>(
        call: Call<'_, K, T, A, Self::Kept<T, A::Acc>>,
        tuple: T,
    ) -> Option<T>;

    fn wake<K: StateKey, T: Tuple, A: Aggregate<T>>(
        call: Call<'_, K, T, A, Self::Kept<T, A::Acc>>,
        at: Timestamp,
    ) -> Result<(), Fault>;

    /// Emits what the key still has at the end of the input.
    fn drain<K: StateKey, T: Tuple, A: Aggregate<T>>(
        call: Call<'_, K, T, A, Self::Kept<T, A::Acc>>,
    ) -> Result<(), Fault>;
}
