//! Windows of time. For those by the clock, the watermark is the millisecond before now.
//!
//! A key has one timer, for when its next window closes or its first pane expires. That is only ever
//! set ahead of the watermark, so a window that closes exactly at a timer has not been emitted yet.

use std::mem;

use storm_core::{Fault, StateKey, Timestamp, Tuple};

use super::call::{Call, Measure, or_panic};
use super::grid::{Grid, is_in_range};
use super::panes::{Head, NO_TIMER, Pane};
use super::plan::{Cut, Unit};
use super::span::Span;
use super::windowed::Firing;
use crate::aggregate::Aggregate;

/// Windows go by the times in the tuples.
#[derive(Clone, Debug)]
pub enum ByEventTime {}

/// Windows go by when the tuples arrive.
#[derive(Clone, Debug)]
pub enum ByClock {}

type Timed<'a, K, T, A> = Call<'a, K, T, A, <A as Aggregate<T>>::Acc>;

impl Measure for ByEventTime {
    type Kept<T: Tuple, Acc: Tuple> = Acc;

    #[inline(always)]
    fn add<K: StateKey, T: Tuple, A: Aggregate<T>>(
        call: Timed<'_, K, T, A>,
        tuple: T,
    ) -> Option<T> {
        let time = T::time_of(&tuple).expect("only timed tuples have windows in event time");
        let watermark = call.ctx.watermark();
        call.add(tuple, time.millis(), watermark.millis())
    }

    fn wake<K: StateKey, T: Tuple, A: Aggregate<T>>(
        mut call: Timed<'_, K, T, A>,
        at: Timestamp,
    ) -> Result<(), Fault> {
        if call.ctx.is_clock_timer() {
            return call.emit_early(call.ctx.watermark().millis());
        } else if call.due() == Some(at.millis()) {
            call.close(at.millis())?;
        }
        // A long chain of timers at the end of the input passes for endless, unless its end is known.
        if call.ctx.watermark() == Timestamp::MAX
            && let Some(last) = call.panes.last_by(i64::MAX)
        {
            call.set_timer(call.expiry(last));
        }
        Ok(())
    }

    /// Its timers have left nothing.
    fn drain<K: StateKey, T: Tuple, A: Aggregate<T>>(_: Timed<'_, K, T, A>) -> Result<(), Fault> {
        Ok(())
    }
}

impl Measure for ByClock {
    type Kept<T: Tuple, Acc: Tuple> = Acc;

    #[inline]
    fn add<K: StateKey, T: Tuple, A: Aggregate<T>>(
        mut call: Timed<'_, K, T, A>,
        tuple: T,
    ) -> Option<T> {
        let now = call.now();
        call.add(tuple, now, now - 1)
    }

    fn wake<K: StateKey, T: Tuple, A: Aggregate<T>>(
        mut call: Timed<'_, K, T, A>,
        at: Timestamp,
    ) -> Result<(), Fault> {
        *call.clock = at.max(*call.clock);
        let watermark = at.millis() - 1;
        if call.due() == Some(watermark) {
            call.close(watermark)
        } else {
            call.emit_early(watermark)
        }
    }

    fn drain<K: StateKey, T: Tuple, A: Aggregate<T>>(
        mut call: Timed<'_, K, T, A>,
    ) -> Result<(), Fault> {
        while let Some(due) = call.due() {
            call.panes.newest.cancel_timers();
            call.close(due)?;
        }
        Ok(())
    }
}

/// Adding a tuple.
impl<K: StateKey, T: Tuple, A: Aggregate<T>> Timed<'_, K, T, A> {
    #[inline(always)]
    fn add(mut self, tuple: T, time: i64, watermark: i64) -> Option<T> {
        if time > watermark
            && let Some(Head { pane, .. }) = self.panes.newest.get_mut()
            && pane.span.contains(time)
        {
            self.aggregate.add(&mut pane.acc, tuple);
            if let Cut::Gap(gap) = self.plan.cut {
                pane.span.end = pane.span.end.max(time.saturating_add(gap));
            }
            let (start, is_full) = (pane.span.start, self.aggregate.is_full(&pane.acc));
            self.follow_up(start, is_full);
            return None;
        }
        match &self.plan.cut {
            _ if !is_in_range(time) => Some(tuple),
            Cut::Grid(grid) => self.add_to_grid(grid, tuple, time, watermark),
            &Cut::Gap(gap) => {
                self.add_to_session(Span { start: time, end: time + gap }, tuple, watermark)
            }
        }
    }

    #[inline(never)]
    fn add_to_grid(mut self, grid: &Grid, tuple: T, time: i64, watermark: i64) -> Option<T> {
        // The watermark, as the windows that allow lateness see it.
        let expired = watermark.saturating_sub(self.plan.lateness);
        if !grid.covers(time) {
            return (time <= expired).then_some(tuple);
        }
        let span = grid.pane_of(time);
        if time <= watermark && self.expiry(span) <= watermark {
            return Some(tuple);
        }
        self.panes.drop_blocks(time, grid);
        if let Err(tuple) = self.add_to_pane(span, tuple) {
            self.begin_pane(span, tuple);
            let open = grid.first_ending_after(time.max(watermark.saturating_add(1)));
            self.wake_by(if open.start <= time { self.closes_at(open) } else { self.expiry(span) });
        }
        let mut after = time.max(expired.saturating_add(1));
        while after <= watermark {
            let window = grid.first_ending_after(after);
            if window.start > time || self.closes_at(window) > watermark {
                break;
            }
            or_panic(self.emit_window(window, Firing::Late, watermark));
            after = window.end;
        }
        None
    }

    #[inline(never)]
    fn add_to_session(mut self, own: Span, tuple: T, watermark: i64) -> Option<T> {
        let span = self.merge_sessions(own);
        if self.expiry(span) <= watermark {
            return Some(tuple);
        } else if let Err(tuple) = self.add_to_pane(span, tuple) {
            self.begin_pane(span, tuple);
        }
        if self.closes_at(span) > watermark {
            self.wake_by(self.closes_at(span));
        } else {
            self.wake_by(self.expiry(span));
            or_panic(self.emit_window(span, Firing::Late, watermark));
        }
        None
    }

    /// Makes one session of those that a tuple's own touches. None is shorter, so there are two at most.
    fn merge_sessions(&mut self, own: Span) -> Span {
        let touches = |other: &Span| other.end >= own.start;
        let Some(last) = self.panes.last_by(own.end).filter(touches) else { return own };
        let earlier = self.panes.last_by(last.start - 1).filter(touches);
        let span = own.join(last).join(earlier.unwrap_or(own));
        if let Some(earlier) = earlier.and_then(|earlier| self.panes.take(earlier.start))
            && let Some(pane) = self.panes.get_mut(last.start)
        {
            let later = mem::replace(&mut pane.acc, self.aggregate.start());
            pane.acc = self.aggregate.merge(earlier.acc, later);
        }
        self.panes.widen(last.start, span);
        span
    }

    /// Gives the tuple back if there is no such pane.
    fn add_to_pane(&mut self, span: Span, tuple: T) -> Result<(), T> {
        let Some(pane) = self.panes.get_mut(span.start) else { return Err(tuple) };
        self.aggregate.add(&mut pane.acc, tuple);
        let is_full = self.aggregate.is_full(&pane.acc);
        self.follow_up(span.start, is_full);
        Ok(())
    }

    fn begin_pane(&mut self, span: Span, tuple: T) {
        let mut acc = self.aggregate.start();
        self.aggregate.add(&mut acc, tuple);
        self.panes.insert(Pane { span, acc });
        self.follow_up(span.start, false);
    }

    /// Brings the key's timer forward, if it is later.
    fn wake_by(&mut self, watermark: i64) {
        if self.due().is_none_or(|due| watermark < due) {
            self.panes.newest.cancel_timers();
            self.wait_for(watermark);
        }
    }

    #[inline(always)]
    fn follow_up(&mut self, start: i64, is_full: bool) {
        if is_full {
            self.panes.set_aside(start, self.aggregate.start());
        }
        if let Some(period) = self.plan.early_every
            && let Some(head) = self.panes.newest.get_mut().filter(|it| !it.awaits_early_result)
        {
            head.awaits_early_result = true;
            // It is set through the other state, so that moving the key's timer leaves it.
            self.panes.older.wake_after(period);
        }
    }
}

/// Closing windows.
impl<K: StateKey, T: Tuple, A: Aggregate<T>> Timed<'_, K, T, A> {
    /// The watermark at which a window closes. A tuple at a session's very end still joins it.
    fn closes_at(&self, window: Span) -> i64 {
        window.end - i64::from(self.plan.grid().is_some())
    }

    /// The watermark at which no window needs the pane any more.
    fn expiry(&self, pane: Span) -> i64 {
        let last = self.plan.grid().map_or(pane, |grid| grid.last_starting_by(pane.start));
        self.closes_at(last).saturating_add(self.plan.lateness)
    }

    /// The first window that has tuples, and is open at this watermark.
    fn next_window(&self, watermark: i64) -> Option<Span> {
        let Some(grid) = self.plan.grid() else {
            let begun = self.panes.last_by(watermark).filter(|session| session.end > watermark);
            return begun.or_else(|| self.panes.first_from(watermark.checked_add(1)?));
        };
        let open = grid.first_ending_after(watermark.saturating_add(1));
        let pane = self.panes.first_from(open.start)?;
        Some(if pane.start < open.end { open } else { grid.first_ending_after(pane.start) })
    }

    fn due(&self) -> Option<i64> {
        self.panes.newest.get().map(|head| head.due).filter(|&due| due != NO_TIMER)
    }

    fn wait_for(&mut self, watermark: i64) {
        self.panes.newest.get_mut().expect("the key has a pane").due = watermark;
        self.set_timer(watermark);
    }

    fn set_timer(&mut self, watermark: i64) {
        match self.plan.unit {
            Unit::Clock => self.panes.newest.wake_at_clock(Timestamp::from_millis(watermark + 1)),
            _ => self.panes.newest.wake_at(Timestamp::from_millis(watermark)),
        }
    }

    /// Does what the key's timer was set for, and sets the next.
    fn close(&mut self, watermark: i64) -> Result<(), Fault> {
        // A window that is the only one to need its pane is emitted from it, with no copy.
        let owns_pane = self.plan.lateness == 0 && self.plan.grid().is_none_or(Grid::is_disjoint);
        if !owns_pane
            && let Some(window) = self.next_window(watermark - 1)
            && self.closes_at(window) == watermark
        {
            self.emit_window(window, Firing::OnTime, watermark)?;
        }
        while let Some(first) = self.panes.first() {
            let expiry = if owns_pane { self.closes_at(first) } else { self.expiry(first) };
            if expiry > watermark {
                let next = (!owns_pane).then(|| self.next_window(watermark)).flatten();
                self.wait_for(next.map_or(expiry, |next| self.closes_at(next).min(expiry)));
                return Ok(());
            }
            let parts = self.panes.remove(first);
            if !owns_pane {
                self.plan.grid().inspect(|grid| self.panes.drop_blocks(first.start, grid));
            } else if let Some(total) = parts.reduce(|a, b| self.aggregate.merge(a, b)) {
                self.emit(first, Firing::OnTime, total)?;
            }
        }
        if self.plan.early_every.is_some() {
            self.panes.older.cancel_timers();
        }
        Ok(())
    }

    fn emit_early(&mut self, watermark: i64) -> Result<(), Fault> {
        match self.panes.newest.get_mut() {
            Some(head) if head.awaits_early_result => head.awaits_early_result = false,
            _ => return Ok(()),
        }
        let mut after = watermark;
        while let Some(window) = self.next_window(after) {
            self.emit_window(window, Firing::Early, watermark)?;
            after = self.closes_at(window);
        }
        Ok(())
    }

    fn emit_window(
        &mut self,
        window: Span,
        firing: fn(A::Output) -> Firing<A::Output>,
        watermark: i64,
    ) -> Result<(), Fault> {
        let (aggregate, settled) = (self.aggregate, watermark.saturating_add(1));
        let total =
            self.panes.total(window, self.plan.grid(), settled, &|a, b| aggregate.merge(a, b));
        total.map_or(Ok(()), |total| self.emit(window, firing, total))
    }
}
