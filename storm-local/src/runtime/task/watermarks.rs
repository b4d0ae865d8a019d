//! Sends a task's watermark on, behind all that the task had emitted by then.
//!
//! It never flushes a channel. Those leave within a few milliseconds anyway, and the watermark
//! follows the first flush after it.

use storm_core::TaskId;
use storm_core::engine::{Layout, Nanos, Sender, Watermark};

use super::attempt::Attempt;

/// Each watermark wakes every receiving task, so with more of those they are further apart.
const GAP_PER_RECEIVER: Nanos = 50_000;

pub struct WatermarkSender {
    id: TaskId,
    sent: Watermark,
    /// One that waits for the task's channels, with how often those had been flushed.
    staged: Option<(Watermark, u64)>,
    gap: Nanos,
    next_at: Nanos,
}

impl WatermarkSender {
    /// `None` if no watermarks pass through the task.
    pub fn new(layout: &Layout, id: TaskId) -> Option<Self> {
        let component = layout.placement(id).component;
        let edges = layout.graph.outputs(component);
        let receivers: usize = edges.map(|edge| layout.tasks(edge.to).len()).sum();
        layout.watermarked[component].then_some(Self {
            id,
            sent: Watermark::START,
            staged: None,
            gap: receivers as Nanos * GAP_PER_RECEIVER,
            next_at: 0,
        })
    }

    /// Returns when to call it again, unless there is a flush first.
    pub fn send_if_due(&mut self, sender: &mut dyn Sender, attempt: &Attempt, now: Nanos) -> Nanos {
        let watermark = sender.watermark();
        if watermark == self.sent {
            self.staged = None;
        } else if now < self.next_at {
            return self.next_at;
        } else if self.send(watermark, sender, attempt) {
            self.next_at = now + self.gap;
        }
        Nanos::MAX
    }

    /// Sends the task's watermark and all before it, at once.
    pub fn flush(&mut self, sender: &mut dyn Sender, attempt: &Attempt) {
        let watermark = sender.watermark();
        sender.flush();
        self.send(watermark, sender, attempt);
    }

    fn send(&mut self, watermark: Watermark, sender: &mut dyn Sender, attempt: &Attempt) -> bool {
        let staged = sender.route().map(|unsent| (watermark, unsent.flushes));
        let ready = match (staged, self.staged) {
            (None, _) => Some(watermark),
            (Some((_, flushes)), Some((_, then))) if flushes == then => return false,
            (Some(_), former) => former.map(|(watermark, _)| watermark),
        };
        self.staged = staged;
        let Some(ready) = ready else { return false };
        self.sent = ready;
        attempt.markers.advance(self.id, ready, &attempt.tasks);
        true
    }
}
