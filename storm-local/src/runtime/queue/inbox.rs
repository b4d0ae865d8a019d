//! A task's queue of tuples and markers.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use storm_core::engine::{Backlog, Batch};

use super::occupancy::Occupancy;
use super::volume::Volume;
use crate::runtime::marker::{Marker, MarkerSender};
use crate::runtime::peer::PeerId;

pub struct Envelope {
    pub batch: Batch,
    pub is_feedback: bool,
    /// Whether it was emitted after a kill's deadline, by `flush` or `finish` or what they caused.
    pub is_late: bool,
    /// The other process that it came from, which is owed credit for it.
    pub origin: Option<PeerId>,
}

pub enum Item {
    Envelope(Envelope),
    Marker(Marker, MarkerSender),
}

impl Item {
    fn watermark_sender(&self) -> Option<MarkerSender> {
        match *self {
            Self::Marker(Marker::Watermark(_), from) => Some(from),
            _ => None,
        }
    }
}

pub enum Taken {
    Item(Item),
    /// Tuples are next, but the task cannot take them now.
    Withheld,
    Nothing,
}

pub struct Inbox {
    /// Counts the tuples from this process, those being executed too.
    pub occupancy: Occupancy,
    /// Counts those from other processes. Each has a limit of its own, so none can crowd out the rest.
    from_peers: AtomicUsize,
    queues: Mutex<Queues>,
}

#[derive(Default)]
struct Queues {
    forward: VecDeque<Item>,
    feedback: VecDeque<Item>,
    executing: Option<Backlog>,
}

impl Queues {
    fn queue(&mut self, is_feedback: bool) -> &mut VecDeque<Item> {
        if is_feedback { &mut self.feedback } else { &mut self.forward }
    }
}

impl Inbox {
    pub fn new(occupancy: Occupancy) -> Self {
        let (from_peers, queues) = Default::default();
        Self { occupancy, from_peers, queues }
    }

    /// From every sender.
    pub fn queued(&self) -> usize {
        self.occupancy.queued() + self.from_peers.load(Relaxed)
    }

    pub fn push(&self, item: Item) {
        let mut is_feedback = false;
        if let Item::Envelope(envelope) = &item {
            let volume = Volume::of(&envelope.batch);
            match envelope.origin {
                Some(_) => self.from_peers.fetch_add(volume.tuples, Relaxed),
                None => self.occupancy.add(volume),
            };
            is_feedback = envelope.is_feedback;
        }
        let mut queues = self.queues.lock();
        if let Item::Marker(Marker::Watermark(_), from) = item {
            // Watermarks count towards no limit, so a task that is stuck must not gather them.
            let last = queues
                .forward
                .iter()
                .rev()
                .map_while(Item::watermark_sender)
                .position(|it| it == from);
            let at = last.map(|last| queues.forward.len() - 1 - last);
            at.and_then(|at| queues.forward.remove(at));
        }
        queues.queue(is_feedback).push_back(item);
    }

    /// Takes the next item, feedback first. An envelope must be followed by [`done`](Self::done).
    pub fn take(&self, takes_tuples: bool) -> Taken {
        let mut queues = self.queues.lock();
        let has_feedback = !queues.feedback.is_empty();
        let queue = queues.queue(has_feedback);
        if !takes_tuples && matches!(queue.front(), Some(Item::Envelope(_))) {
            return Taken::Withheld;
        }
        let Some(item) = queue.pop_front() else { return Taken::Nothing };
        if let Item::Envelope(envelope) = &item {
            queues.executing = Some(envelope.batch.backlog());
        }
        Taken::Item(item)
    }

    /// Accounts for tuples that are dealt with, and puts back the rest of their envelope.
    pub fn done(&self, origin: Option<PeerId>, volume: Volume, rest: Option<Envelope>) {
        let mut queues = self.queues.lock();
        let executed = queues.executing.take();
        if let Some(rest) = rest {
            queues.queue(rest.is_feedback).push_front(Item::Envelope(rest));
        }
        drop((queues, executed));
        if origin.is_some() {
            self.from_peers.fetch_sub(volume.tuples, Relaxed);
        }
        // Even with none to remove, the limit may have risen.
        self.occupancy.remove(if origin.is_some() { Volume::default() } else { volume });
    }

    /// The trees of all the tuples that are waiting here.
    pub fn backlogs(&self) -> Vec<Backlog> {
        let queues = self.queues.lock();
        let backlogs =
            queues.forward.iter().chain(&queues.feedback).filter_map(|item| match item {
                Item::Envelope(envelope) => Some(envelope.batch.backlog()),
                Item::Marker(..) => None,
            });
        backlogs.chain(queues.executing.clone()).collect()
    }
}
