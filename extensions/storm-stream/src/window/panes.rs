//! One key's panes, in order. A session is one pane.
//!
//! Most tuples belong to the newest, so that is a value of its own, one probe away. The rest are in
//! a map, of which a call or a checkpoint copies only what changes.

use std::mem;

use storm_core::{MapState, State, StateKey, Tuple};
use storm_macros::tuple;

use super::span::Span;

/// No timer is set for this, since no watermark is before it.
pub const NO_TIMER: i64 = i64::MIN;

#[tuple]
pub struct Pane<C> {
    pub span: Span,
    pub acc: C,
}

/// A key has this for as long as it has any pane.
#[tuple]
pub struct Head<C> {
    pub pane: Pane<C>,
    /// The watermark that the key's one timer waits for, or [`NO_TIMER`].
    pub due: i64,
    pub awaits_early_result: bool,
}

#[tuple]
#[derive(Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// By its start.
    Pane(i64),
    /// A full accumulator, by a time in its pane and a serial number.
    Chunk(i64, u32),
    /// The merge of many panes, by level and start. It can always be made again.
    Block(u32, i64),
    /// A tuple that waits for its turn in a count window, by its time and a serial number.
    Waiting(i64, u32),
}

pub struct Panes<'a, K, C: Tuple> {
    pub newest: &'a mut State<K, Head<C>>,
    pub older: &'a mut MapState<K, Slot, Pane<C>>,
    /// Whether there may be chunks.
    pub grows: bool,
}

impl<K: StateKey, C: Tuple> Panes<'_, K, C> {
    /// Those that start at or after `time`.
    pub fn starting_from(&self, time: i64) -> impl Iterator<Item = &Pane<C>> {
        let older = self.older.range(Slot::Pane(time)..=Slot::Pane(i64::MAX));
        let newest = self.newest.get().map(|head| &head.pane);
        older.map(|(_, pane)| pane).chain(newest.filter(|pane| pane.span.start >= time))
    }

    pub fn first_from(&self, time: i64) -> Option<Span> {
        self.starting_from(time).next().map(|pane| pane.span)
    }

    pub fn first(&self) -> Option<Span> {
        self.first_from(i64::MIN)
    }

    /// The last that starts at or before `time`.
    pub fn last_by(&self, time: i64) -> Option<Span> {
        let newest = self.newest.get()?.pane.span;
        if newest.start <= time {
            return Some(newest);
        }
        self.older.range(..=Slot::Pane(time)).next_back().map(|(_, pane)| pane.span)
    }

    pub fn get_mut(&mut self, start: i64) -> Option<&mut Pane<C>> {
        if self.newest.get()?.pane.span.start == start {
            self.newest.get_mut().map(|head| &mut head.pane)
        } else {
            self.older.get_mut(&Slot::Pane(start))
        }
    }

    pub fn insert(&mut self, mut pane: Pane<C>) {
        let Some(head) = self.newest.get_mut() else {
            return self.newest.set(Head { pane, due: NO_TIMER, awaits_early_result: false });
        };
        if pane.span.start > head.pane.span.start {
            mem::swap(&mut pane, &mut head.pane);
        }
        self.older.insert(Slot::Pane(pane.span.start), pane);
    }

    /// Widens the pane that starts at `start`. It must not come to overlap another.
    pub fn widen(&mut self, start: i64, span: Span) {
        if let Some(pane) = self.get_mut(start) {
            pane.span = span;
        }
        if span.start != start
            && let Some(pane) = self.older.remove(&Slot::Pane(start))
        {
            self.older.insert(Slot::Pane(span.start), pane);
        }
    }

    /// Takes a pane out, and leaves its chunks. The newest must be the last to go.
    pub fn take(&mut self, start: i64) -> Option<Pane<C>> {
        let older = self.older.remove(&Slot::Pane(start));
        older.or_else(|| self.newest.take().map(|head| head.pane))
    }

    /// Takes a pane out with its chunks, and returns their accumulators in order.
    pub fn remove(&mut self, pane: Span) -> impl Iterator<Item = C> + use<K, C> {
        let (last, mut chunks) = (self.take(pane.start), Vec::new());
        while let Some(slot) = { self.chunks(pane).next().map(|(&slot, _)| slot) } {
            chunks.extend(self.older.remove(&slot));
        }
        chunks.into_iter().chain(last).map(|part| part.acc)
    }

    pub fn chunks(&self, pane: Span) -> impl Iterator<Item = (&Slot, &Pane<C>)> {
        let slots = Slot::Chunk(pane.start, 0)..Slot::Chunk(pane.end, 0);
        if self.grows { self.older.range(slots) } else { Default::default() }
    }

    /// Makes a chunk of a pane's accumulator.
    pub fn set_aside(&mut self, start: i64, empty: C) {
        if let Some(pane) = self.get_mut(start) {
            let full = Pane { span: pane.span, acc: mem::replace(&mut pane.acc, empty) };
            self.append(Slot::Chunk, full);
        }
    }

    /// Puts it behind the others of its kind that have the same start.
    pub fn append(&mut self, kind: fn(i64, u32) -> Slot, pane: Pane<C>) {
        let start = pane.span.start;
        let serial = match self.older.range(kind(start, 0)..=kind(start, u32::MAX)).next_back() {
            Some((Slot::Chunk(_, last) | Slot::Waiting(_, last), _)) => last
                .checked_add(1)
                .expect("one key's pane holds billions of tuples; aggregate them"),
            _ => 0,
        };
        self.older.insert(kind(start, serial), pane);
    }
}
