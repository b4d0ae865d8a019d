//! The file spout at work. A replay parses its line again, so no tuple is copied.

use std::sync::Arc;
use std::time::Duration;

use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, Spout, Tuple};
use storm_local::{Retries, RetryStreams, Ticket, Turn};

use super::cursor::Cursor;
use super::progress::Progress;
use super::{FileSpout, Line, Parse};
use crate::Input;
use crate::read::{Block, Polled};

type Streams<T> = RetryStreams<T, Kept, Line>;

pub struct Task {
    cursor: Cursor,
    retries: Retries<Kept>,
    progress: Option<Progress>,
    is_active: bool,
}

/// A line that has been emitted.
pub struct Kept {
    block: Arc<Block>,
    /// The block's number, if positions are kept.
    number: u64,
    at: usize,
}

impl Kept {
    fn line(&self) -> Line {
        let Self { block, at, .. } = self;
        let file = match &block.source {
            Input::File(path) => path.display().to_string(),
            Input::Stdin | Input::Text(_) => "-".into(),
        };
        Line { file, number: block.line_number(*at), text: block.text(*at).into() }
    }
}

impl Task {
    fn emit_fresh<T: Tuple>(
        &mut self,
        parse: Parse<T>,
        out: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<Next, Fault> {
        let Self { cursor, retries, progress, .. } = self;
        let (block, at) =
            match cursor.next(|block| progress.iter_mut().for_each(|it| it.begin(block, ctx)))? {
                Polled::Some(line) => line,
                Polled::Waiting(time) => return Ok(Next::Sleep(time)),
                Polled::Ended if retries.waiting() > 0 => return Ok(Next::Sleep(Duration::MAX)),
                Polled::Ended => return Ok(Next::Done),
            };
        let number = progress.as_ref().map_or(0, Progress::latest);
        let kept = Kept { block: block.clone(), number, at };
        match block.parse(at, parse) {
            Ok(Some(tuple)) => out.out.emit_with_id(tuple, retries.first_try(kept)),
            Ok(None) => self.settle(&kept, ctx),
            Err(cause) => retries.reject(kept, cause, ctx)?,
        }
        Ok(Next::Ready)
    }

    fn settle(&mut self, kept: &Kept, ctx: &Context) {
        if let Some(progress) = &mut self.progress {
            progress.ack(kept.number, kept.at, ctx);
            progress.save_if_due(ctx);
        }
    }
}

impl<T> FileSpout<T> {
    fn task(&mut self) -> &mut Task {
        self.task.as_mut().expect("opened")
    }
}

impl<T: Tuple> Spout<Ticket<Kept>> for FileSpout<T> {
    type Outputs = Streams<T>;
    type Mode = Blocking;
    const LIMITS_RETRIES: bool = true;

    fn is_retrying(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.retries.waiting() > 0)
    }

    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        let path = self.position_file.as_deref();
        let progress = path.map(|path| Progress::open(path, &self.plan.inputs, ctx)).transpose()?;
        let marks = progress.as_ref().map(Progress::marks).unwrap_or_default();
        let cursor = Cursor::open(&self.plan, marks, ctx)?;
        let retries = Retries::new(self.policy);
        self.task = Some(Task { cursor, retries, progress, is_active: false });
        Ok(())
    }

    fn activate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.task().is_active = true;
        // It may have gone to sleep while only retrying.
        ctx.waker().wake();
        Ok(())
    }

    fn deactivate(&mut self, _: &Context) -> Result<(), Fault> {
        self.task().is_active = false;
        Ok(())
    }

    fn ack(
        &mut self,
        ticket: Ticket<Kept>,
        _: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let task = self.task();
        let kept = task.retries.acked(ticket);
        task.settle(&kept, ctx);
        Ok(())
    }

    fn fail(
        &mut self,
        ticket: Ticket<Kept>,
        why: Failure,
        _: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let (block, at) = (ticket.kept().block.clone(), ticket.kept().at);
        self.task().retries.failed(ticket, &why, ctx).map_err(|fault| {
            Fault::new(format_args!(
                "at line {} of {}, {fault}",
                block.line_number(at),
                block.source
            ))
        })
    }

    fn close(&mut self, _: &Context) -> Result<(), Fault> {
        let Task { progress, retries, .. } = self.task();
        match (progress, retries.waiting()) {
            (Some(progress), _) => progress.save().map_err(Fault::new),
            (None, 0) => Ok(()),
            (None, left) => Err(Fault::new(format_args!(
                "{left} lines were never processed; allow a longer drain, or use `resume_from`"
            ))),
        }
    }
}

impl<T: Tuple> NextTuple<Ticket<Kept>> for FileSpout<T> {
    fn next_tuple(&mut self, out: &mut Streams<T>, ctx: &Context) -> Result<Next, Fault> {
        let (parse, task) = (self.parse, self.task());
        let rest = match task.retries.next(ctx) {
            Turn::Replay(ticket) => {
                if let Some(letter) = ticket.letter(Kept::line) {
                    out.dead_letters.emit_with_id(letter, ticket);
                } else {
                    let Kept { block, at, .. } = ticket.kept();
                    let tuple = block.parse(*at, parse).map_err(Fault::permanent)?;
                    out.out.emit_with_id(tuple.expect("it was emitted before"), ticket);
                }
                return Ok(Next::Ready);
            }
            Turn::Fresh(rest) if task.is_active => match task.emit_fresh(parse, out, ctx)? {
                Next::Sleep(time) => time.min(rest),
                next => return Ok(next),
            },
            Turn::Fresh(rest) | Turn::Hold(rest) => rest,
        };
        let next_save = task.progress.as_mut().map_or(Duration::MAX, |it| it.save_if_due(ctx));
        Ok(Next::Sleep(rest.min(next_save)))
    }
}
