//! Windows of so many tuples. Their panes span a key's positions, and the newest ends at the next one.

use storm_core::{Fault, StateKey, Timestamp, Tuple};
use storm_macros::tuple;

use super::call::{Call, Measure, or_panic};
use super::grid::{Grid, is_in_range};
use super::panes::{Head, Pane, Slot};
use super::span::Span;
use super::windowed::Firing;
use crate::aggregate::{Aggregate, order};

/// Windows go by how many tuples a key has had.
#[derive(Clone, Debug)]
pub enum ByCount {}

#[tuple]
pub struct Counted<T, Acc> {
    /// Those of the tuples in the accumulator.
    times: Span,
    acc: Acc,
    /// Only in a [`Slot::Waiting`].
    waiting: Option<T>,
}

type Counting<'a, K, T, A> = Call<'a, K, T, A, Counted<T, <A as Aggregate<T>>::Acc>>;

impl Measure for ByCount {
    type Kept<T: Tuple, Acc: Tuple> = Counted<T, Acc>;

    #[inline]
    fn add<K: StateKey, T: Tuple, A: Aggregate<T>>(
        mut call: Counting<'_, K, T, A>,
        tuple: T,
    ) -> Option<T> {
        match T::time_of(&tuple) {
            Some(time) if call.ctx.has_watermarks() => {
                if time <= call.ctx.watermark() || !is_in_range(time.millis()) {
                    return Some(tuple);
                }
                call.hold(tuple, time);
            }
            time => {
                let time = time.map_or_else(|| call.now(), Timestamp::millis);
                or_panic(call.count(tuple, time));
            }
        }
        None
    }

    fn wake<K: StateKey, T: Tuple, A: Aggregate<T>>(
        mut call: Counting<'_, K, T, A>,
        _: Timestamp,
    ) -> Result<(), Fault> {
        let mut tied = Vec::new();
        while let Some(time) = call.first_waiting() {
            if time > call.ctx.watermark() {
                call.panes.newest.wake_at(time);
                break;
            }
            let slots = (0..).map(|serial| Slot::Waiting(time.millis(), serial));
            tied.extend(slots.map_while(|slot| call.panes.older.remove(&slot)?.acc.waiting));
            tied.sort_by(order::compare);
            tied.drain(..).try_for_each(|tuple| call.count(tuple, time.millis()))?;
        }
        Ok(())
    }

    fn drain<K: StateKey, T: Tuple, A: Aggregate<T>>(
        mut call: Counting<'_, K, T, A>,
    ) -> Result<(), Fault> {
        let next = call.next_position();
        let window = call.grid().first_ending_after(next - 1);
        if window.end > next {
            call.emit_counted(window, next)?;
        }
        call.remove_before(next);
        Ok(())
    }
}

impl<'a, K: StateKey, T: Tuple, A: Aggregate<T>> Counting<'a, K, T, A> {
    fn grid(&self) -> &'a Grid {
        self.plan.grid().expect("count windows have a grid")
    }

    fn empty(&self) -> Counted<T, A::Acc> {
        let times = Span { start: i64::MAX, end: i64::MIN };
        Counted { times, acc: self.aggregate.start(), waiting: None }
    }

    fn first_waiting(&self) -> Option<Timestamp> {
        let (_, first) = self.panes.older.range(Slot::Waiting(i64::MIN, 0)..).next()?;
        Some(Timestamp::from_millis(first.span.start))
    }

    /// Keeps a tuple until the watermark says that none will come before it.
    fn hold(&mut self, tuple: T, time: Timestamp) {
        if self.first_waiting().is_none_or(|first| time < first) {
            self.panes.newest.cancel_timers();
            self.panes.newest.wake_at(time);
        }
        let span = Span { start: time.millis(), end: time.millis() + 1 };
        let acc = Counted { waiting: Some(tuple), ..self.empty() };
        self.panes.append(Slot::Waiting, Pane { span, acc });
    }

    /// It starts again from 0 when a key has no panes left, which is always where a window ends.
    fn next_position(&self) -> i64 {
        self.panes.newest.get().map_or(0, |head| head.pane.span.end)
    }

    fn count(&mut self, tuple: T, time: i64) -> Result<(), Fault> {
        let (grid, position) = (self.grid(), self.next_position());
        let span = grid.pane_of(position);
        if span.start == position {
            self.panes.insert(Pane { span, acc: self.empty() });
        }
        let Head { pane, .. } = self.panes.newest.get_mut().expect("the key has a pane");
        pane.span.end = position + 1;
        if grid.covers(position) {
            let Counted { times, acc, .. } = &mut pane.acc;
            *times = times.join(Span { start: time, end: time.saturating_add(1) });
            self.aggregate.add(acc, tuple);
            if self.aggregate.is_full(acc) {
                self.panes.set_aside(span.start, self.empty());
            }
        }
        let window = grid.first_ending_after(position);
        if window.end == position + 1 {
            self.emit_counted(window, window.end)?;
            self.remove_before(window.start + grid.slide);
        }
        Ok(())
    }

    fn emit_counted(&mut self, window: Span, next: i64) -> Result<(), Fault> {
        let aggregate = self.aggregate;
        let merge = |a: Counted<T, A::Acc>, b: Counted<T, A::Acc>| Counted {
            times: a.times.join(b.times),
            acc: aggregate.merge(a.acc, b.acc),
            waiting: None,
        };
        let total = self.panes.total(window, self.plan.grid(), next, &merge);
        total.map_or(Ok(()), |total| self.emit(total.times, Firing::OnTime, total.acc))
    }

    fn remove_before(&mut self, position: i64) {
        while let Some(first) = self.panes.first().filter(|first| first.start < position) {
            drop(self.panes.remove(first));
            self.panes.drop_blocks(first.start, self.grid());
        }
    }
}
