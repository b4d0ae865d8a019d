//! Bounds the memory of a spout task's tickets.
//!
//! Bounded queues do not do that: a bolt may make small tuples of large ones, whose copies then
//! stay here for as long as the small ones wait. But a fixed bound would starve a bolt that holds
//! tuples until more come. So the bound rises when it is all that keeps the topology still.

use std::time::{Duration, Instant};

use storm_core::Context;

use super::route;

/// Bytes in flight, shared among a spout's tasks. Small tuples fill the queues long before this.
const BOUND: usize = 32 << 20;
const LEAST_BOUND_PER_TASK: usize = 1 << 20;
/// How often a task that has reached its bound looks at the queues.
const POLL: Duration = Duration::from_millis(50);
/// Other workers report their queues twice a second.
const POLL_WITH_PEERS: Duration = Duration::from_millis(600);

#[derive(Default)]
pub struct Memory {
    /// Running totals of bytes, which may wrap.
    sent: usize,
    landed: usize,
    waiting: usize,
    /// Zero until it is first asked for room.
    bound: usize,
    /// What had landed when the bound was reached, and when to look at the queues if no more does.
    stall: Option<(usize, Instant)>,
}

impl Memory {
    #[inline]
    pub fn send(&mut self, bytes: usize) {
        self.sent = self.sent.wrapping_add(bytes);
    }

    #[inline]
    pub fn land(&mut self, bytes: usize) {
        self.landed = self.landed.wrapping_add(bytes);
    }

    pub fn wait(&mut self, bytes: usize) {
        self.waiting += bytes;
    }

    pub fn resend(&mut self, bytes: usize) {
        self.waiting -= bytes;
        self.send(bytes);
    }

    /// There is room for all that was in flight to fail, and for as much again during its replay.
    pub fn has_too_many_waiting(&self) -> bool {
        self.waiting > 2 * self.bound
    }

    /// If there is no room for a new tuple, how long to wait before asking again.
    #[inline]
    pub fn wait_for_room(&mut self, ctx: &Context) -> Option<Duration> {
        if self.has_room() { None } else { self.raise_bound(ctx) }
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.sent.wrapping_sub(self.landed) < self.bound
    }

    #[cold]
    fn raise_bound(&mut self, ctx: &Context) -> Option<Duration> {
        let step = (BOUND / ctx.task_count()).max(LEAST_BOUND_PER_TASK);
        if self.bound == 0 {
            self.bound = step;
            return None;
        }
        let poll = if ctx.config().settings().workers > 1 { POLL_WITH_PEERS } else { POLL };
        let now = ctx.now();
        let due = match self.stall {
            Some((landed, due)) if landed == self.landed => due,
            _ => now + poll + time_for_ticks(ctx),
        };
        if now >= due && !ctx.has_queued_tuples() {
            self.bound += step;
        }
        let due = if now < due { due } else { now + poll };
        self.stall = Some((self.landed, due));
        (!self.has_room()).then(|| due - now)
    }
}

/// A bolt that releases its tuples on a tick needs no more of them. It is given that time, if
/// enough of the message timeout is then left to fill a bolt that does need more.
fn time_for_ticks(ctx: &Context) -> Duration {
    let most = (route::message_timeout(ctx) / 2).min(Duration::from_secs(3_600));
    route::ticks_below(ctx).filter(|&tick| tick <= most).sum::<Duration>().min(most)
}
