//! Reads files from their marks: one after another, or by turns if they are followed.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use storm_core::Context;

use super::tail::Tail;
use super::{Block, Mark, Opened, Plan, Polled, Reader};
use crate::Input;

/// How often followed files are looked at while they do not grow.
const POLL_PERIOD: Duration = Duration::from_millis(50);

pub struct Tails {
    plan: Plan,
    unopened: VecDeque<(usize, PathBuf, Option<Mark>)>,
    open: VecDeque<Tail>,
    ctx: Context,
}

impl Tails {
    pub fn open(plan: Plan, marks: Vec<Option<Mark>>, ctx: &Context) -> Opened {
        let files = plan.inputs.iter().enumerate().map(|(at, input)| match (input, input.size()) {
            (_, Err(error)) => Err(input.cannot_read(error)),
            (Input::File(path), Ok(Some(_))) => {
                Ok((at, path.clone(), marks.get(at).copied().flatten()))
            }
            _ => Err(input.cannot_read("only a file can be followed or resumed")),
        });
        let unopened = files.collect::<Result<_, _>>()?;
        Ok(Box::new(Self { plan, unopened, open: VecDeque::new(), ctx: ctx.clone() }))
    }
}

impl Reader for Tails {
    fn read(&mut self, buffer: &mut [u8]) -> Result<Polled<Block>, String> {
        let Self { plan: Plan { inputs, follows, wrap, .. }, unopened, open, ctx } = self;
        if let Some((at, path, mark)) = unopened.pop_front_if(|_| *follows || open.is_empty()) {
            let tail = Tail::open(at, path, mark, *wrap, ctx);
            let tail = open.push_back_mut(tail.map_err(|error| inputs[at].cannot_read(error))?);
            // An empty block, so that even an empty file has a position.
            return Ok(Polled::Some(tail.block(&[], false)));
        }
        for _ in 0..open.len() {
            let mut tail = open.pop_front().expect("counted");
            let block =
                tail.read(buffer).map_err(|error| inputs[tail.input()].cannot_read(error))?;
            if block.is_none() && !*follows {
                return Ok(Polled::Some(tail.block(&[], true)));
            }
            open.push_back(tail);
            if let Some(block) = block {
                return Ok(Polled::Some(block));
            }
        }
        Ok(if open.is_empty() { Polled::Ended } else { Polled::Waiting(POLL_PERIOD) })
    }
}
