//! Keeps batches until a checkpoint covers them, for a source that is told of each record.

use std::collections::VecDeque;

use storm_core::Context;

use super::cursor::Cursor;
use crate::connector::reader::traits::Records;

/// With this much kept, a task asks for a checkpoint. With twice as much, it waits for one.
const BOUND: usize = 16 << 20;

pub struct Unsettled<B: Records> {
    /// Those that are wholly emitted, oldest first, each with its memory.
    batches: VecDeque<(Cursor<B>, usize)>,
    bytes: usize,
}

impl<B: Records> Unsettled<B> {
    pub fn new() -> Self {
        Self { batches: VecDeque::new(), bytes: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= 2 * BOUND
    }

    pub fn keep(&mut self, batch: Cursor<B>, ctx: &Context) {
        let bytes = size_of_val(&batch) + batch.records.bytes();
        self.batches.push_back((batch, bytes));
        self.bytes += bytes;
        if (self.bytes - bytes..self.bytes).contains(&BOUND) {
            ctx.request_checkpoint();
        }
    }

    /// The checkpoint covers all that has been emitted, of these and of the `current` batch.
    pub fn save(&mut self, current: Option<&mut Cursor<B>>) {
        let all = self.batches.iter_mut().map(|(batch, _)| batch).chain(current);
        all.for_each(|batch| batch.saved = batch.taken);
    }

    /// That checkpoint is complete.
    pub fn settle(&mut self, current: Option<&mut Cursor<B>>, ctx: &Context) {
        let was_full = self.is_full();
        while let Some((_, bytes)) = self.batches.pop_front_if(|(batch, _)| batch.settle(ctx)) {
            self.bytes -= bytes;
        }
        if let Some(batch) = current.filter(|batch| batch.records.needs_settling()) {
            batch.settle(ctx);
        }
        if self.bytes > BOUND {
            ctx.request_checkpoint();
        }
        if was_full {
            ctx.waker().wake();
        }
    }
}
