//! Steps through the lines of a task's inputs, and counts them.

use std::sync::Arc;

use storm_core::meter::Counter;
use storm_core::{Context, Fault};

use crate::read::{Block, Feed, Mark, Plan, Polled};

pub struct Cursor {
    /// `None` once it has ended.
    feed: Option<Feed>,
    block: Option<Arc<Block>>,
    next: usize,
    lines: Counter,
    bytes: Counter,
}

impl Cursor {
    /// Takes this task's share of the inputs.
    pub fn open(plan: &Plan, marks: Vec<Option<Mark>>, ctx: &Context) -> Result<Self, Fault> {
        let own = plan.inputs.iter().skip(ctx.task_index()).step_by(ctx.task_count());
        let reader = (plan.open)(Plan { inputs: own.cloned().collect(), ..*plan }, marks, ctx);
        let feed = Feed::start(reader.map_err(Fault::new)?, ctx)?;
        let (lines, bytes) = (ctx.counter("lines"), ctx.counter("bytes"));
        Ok(Self { feed: Some(feed), block: None, next: 0, lines, bytes })
    }

    /// The next line, as a block and a position in it. `on_block` sees each block first.
    #[inline]
    pub fn next(
        &mut self,
        mut on_block: impl FnMut(&Arc<Block>),
    ) -> Result<Polled<(&Arc<Block>, usize)>, Fault> {
        while self.block.as_ref().is_none_or(|block| self.next == block.len()) {
            self.leave_block();
            match self.feed.as_mut().map_or(Ok(Polled::Ended), Feed::poll)? {
                Polled::Some(block) => on_block(self.block.insert(Arc::new(block))),
                Polled::Waiting(time) => return Ok(Polled::Waiting(time)),
                Polled::Ended => {
                    self.feed = None;
                    return Ok(Polled::Ended);
                }
            }
        }
        self.next += 1;
        Ok(Polled::Some((self.block.as_ref().expect("checked above"), self.next - 1)))
    }

    fn leave_block(&mut self) {
        if let Some(block) = self.block.take() {
            self.lines.add(block.lines_before(std::mem::take(&mut self.next)));
            self.bytes.add(block.bytes_read as u64);
        }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        self.leave_block();
    }
}
