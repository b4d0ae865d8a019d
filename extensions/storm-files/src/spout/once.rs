//! The file spout without replay. It keeps nothing of a line once that is emitted.

use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, Spout, SpoutOut, Tuple};

use super::cursor::Cursor;
use super::line::Parse;
use crate::read::{Plan, Polled};

/// A [`FileSpout`](crate::FileSpout) that emits each line [once](crate::FileSpout::once).
#[must_use]
pub struct FileSpoutOnce<T> {
    plan: Plan,
    parse: Parse<T>,
    was_to_resume: bool,
    cursor: Option<Cursor>,
}

impl<T> FileSpoutOnce<T> {
    pub(super) fn new(plan: Plan, parse: Parse<T>, was_to_resume: bool) -> Self {
        Self { plan, parse, was_to_resume, cursor: None }
    }
}

impl<T> Clone for FileSpoutOnce<T> {
    fn clone(&self) -> Self {
        Self::new(self.plan.clone(), self.parse, self.was_to_resume)
    }
}

impl<T: Tuple> Spout for FileSpoutOnce<T> {
    type Outputs = SpoutOut<T>;
    type Mode = Blocking;

    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        if self.was_to_resume {
            return Err(Fault::new("resuming can repeat lines; choose `once` or `resume_from`"));
        }
        self.cursor = Some(Cursor::open(&self.plan, Vec::new(), ctx)?);
        Ok(())
    }

    fn fail(
        &mut self,
        (): (),
        why: Failure,
        _: &mut SpoutOut<T>,
        _: &Context,
    ) -> Result<(), Fault> {
        Err(Fault::new(format_args!("a line was not fully processed: {why}")))
    }
}

impl<T: Tuple> NextTuple for FileSpoutOnce<T> {
    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutOut<T>, _: &Context) -> Result<Next, Fault> {
        let (block, at) = match self.cursor.as_mut().expect("opened").next(|_| {})? {
            Polled::Some(line) => line,
            Polled::Waiting(time) => return Ok(Next::Sleep(time)),
            Polled::Ended => return Ok(Next::Done),
        };
        if let Some(tuple) = block.parse(at, self.parse).map_err(Fault::permanent)? {
            out.emit_with_id(tuple, ());
        }
        Ok(Next::Ready)
    }
}
