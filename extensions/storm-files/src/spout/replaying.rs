//! The file spout at work. A replay parses its line again, so no tuple is copied.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use storm_core::{Context, Failure, Fault, Next, Tuple};
use storm_local::{Retries, RetryPolicy, RetryStreams, Ticket, Turn};

use super::cursor::Cursor;
use super::line::{Line, Parse};
use super::progress::Progress;
use crate::Input;
use crate::read::{Block, Plan, Polled};

pub type Streams<T> = RetryStreams<T, Kept, Line>;

pub struct Task {
    cursor: Cursor,
    retries: Retries<Kept>,
    progress: Option<Progress>,
    pub is_active: bool,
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
    pub fn open(
        plan: &Plan,
        position_file: Option<&Path>,
        policy: RetryPolicy,
        ctx: &Context,
    ) -> Result<Self, Fault> {
        let progress =
            position_file.map(|path| Progress::open(path, &plan.inputs, ctx)).transpose()?;
        let marks = progress.as_ref().map(Progress::marks).unwrap_or_default();
        let cursor = Cursor::open(plan, marks, ctx)?;
        let retries = Retries::new(policy).sized_by(|kept: &Kept| kept.block.text(kept.at).len());
        Ok(Self { cursor, retries, progress, is_active: false })
    }

    pub fn is_retrying(&self) -> bool {
        self.retries.waiting() > 0
    }

    pub fn next_tuple<T: Tuple>(
        &mut self,
        parse: Parse<T>,
        out: &mut Streams<T>,
        ctx: &Context,
    ) -> Result<Next, Fault> {
        let rest = match self.retries.next(ctx) {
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
            Turn::Fresh(rest) if self.is_active => match self.emit_fresh(parse, out, ctx)? {
                Next::Sleep(time) => time.min(rest),
                next => return Ok(next),
            },
            Turn::Fresh(rest) | Turn::Hold(rest) => rest,
        };
        let next_save = self.progress.as_mut().map_or(Duration::MAX, |it| it.save_if_due(ctx));
        Ok(Next::Sleep(rest.min(next_save)))
    }

    pub fn ack(&mut self, ticket: Ticket<Kept>, ctx: &Context) {
        let kept = self.retries.acked(ticket);
        self.settle(&kept, ctx);
    }

    pub fn fail(&mut self, ticket: Ticket<Kept>, why: Failure, ctx: &Context) -> Result<(), Fault> {
        let (block, at) = (ticket.kept().block.clone(), ticket.kept().at);
        self.retries.failed(ticket, &why, ctx).map_err(|fault| {
            Fault::new(format_args!(
                "at line {} of {}, {fault}",
                block.line_number(at),
                block.source
            ))
        })
    }

    pub fn close(&mut self) -> Result<(), Fault> {
        let Self { progress, retries, .. } = self;
        match (progress, retries.waiting()) {
            (Some(progress), _) => progress.save().map_err(Fault::new),
            (None, 0) => Ok(()),
            (None, left) => Err(Fault::new(format_args!(
                "{left} lines were never processed; allow a longer drain, or use `resume_from`"
            ))),
        }
    }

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
