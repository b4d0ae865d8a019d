//! Reads inputs of any kind from start to end, one after another.

use std::io::{self, ErrorKind, Read};

use storm_core::Context;

use super::block::Identity;
use super::splitter::Splitter;
use super::{Block, Mark, Opened, Plan, Polled, Reader};

pub struct Sequential {
    plan: Plan,
    input: usize,
    open: Option<(Box<dyn Read + Send>, Splitter)>,
}

impl Sequential {
    pub fn open(plan: Plan, _: Vec<Option<Mark>>, _: &Context) -> Opened {
        // A wrong name is refused now, not after the files before it have been read.
        for input in &plan.inputs {
            input.size().map_err(|error| input.cannot_read(error))?;
        }
        Ok(Box::new(Self { plan, input: 0, open: None }))
    }

    fn block(&mut self, buffer: &mut [u8]) -> io::Result<Block> {
        let (input, source) = (self.input, self.plan.inputs[self.input].clone());
        let (stream, splitter) = match &mut self.open {
            Some(open) => open,
            None => self.open.insert((source.open()?, Splitter::new(self.plan.wrap))),
        };
        let bytes_read = loop {
            match stream.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                length => break length?,
            }
        };
        let cut = splitter.push(&buffer[..bytes_read], bytes_read == 0);
        if bytes_read == 0 {
            (self.input, self.open) = (input + 1, None);
        }
        Ok(Block { input, source, identity: Identity::default(), bytes_read, cut })
    }
}

impl Reader for Sequential {
    fn read(&mut self, buffer: &mut [u8]) -> Result<Polled<Block>, String> {
        if self.input == self.plan.inputs.len() {
            return Ok(Polled::Ended);
        }
        let block = self.block(buffer);
        block.map(Polled::Some).map_err(|error| self.plan.inputs[self.input].cannot_read(error))
    }
}
