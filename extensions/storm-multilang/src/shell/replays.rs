//! A spout's tuples that have failed through no fault of their own.
//!
//! The protocol's `fail` has no cause, so a child would count it as a try. pystorm's
//! `ReliableSpout` drops a tuple at the fourth, which an outage reaches at once.

use std::time::{Duration, Instant};

use storm_core::Context;
use storm_local::BackOff;

use super::MessageId;

const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));
/// The child is not asked for more while the replays weigh this much: 1,024 small ones.
const MOST_BYTES: usize = 1 << 20;
const BYTES_EACH: usize = 1 << 10;

#[derive(Default)]
pub struct Replays {
    waiting: Vec<MessageId>,
    /// When all of those are emitted again.
    due: Option<Instant>,
    /// From a first failure until a replay is acked.
    back_off: Option<BackOff>,
    /// The weight of those that are waiting or in flight.
    bytes: usize,
}

impl Replays {
    pub fn add(&mut self, id: MessageId, ctx: &Context) {
        let back_off = self.back_off.get_or_insert_with(|| BackOff::new(PAUSES.0, PAUSES.1, ctx));
        self.due.get_or_insert_with(|| ctx.now() + back_off.next_pause());
        self.bytes += if id.is_replay { 0 } else { weight(&id) };
        self.waiting.push(MessageId { is_replay: true, ..id });
    }

    /// The tuple has an outcome that its child is told.
    pub fn settle(&mut self, id: &MessageId) {
        if id.is_replay {
            (self.bytes, self.back_off) = (self.bytes - weight(id), None);
        }
    }

    pub fn take_due(&mut self, ctx: &Context) -> Vec<MessageId> {
        let due = self.due.take_if(|due| *due <= ctx.now());
        due.map(|_| std::mem::take(&mut self.waiting)).unwrap_or_default()
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// How long until some are due, if any are waiting.
    pub fn pause(&self, ctx: &Context) -> Option<Duration> {
        self.due.map(|due| due.saturating_duration_since(ctx.now()))
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= MOST_BYTES
    }
}

fn weight(id: &MessageId) -> usize {
    BYTES_EACH.max(id.emit.tuple.as_ref().map_or(0, |values| values.get().len()))
}
