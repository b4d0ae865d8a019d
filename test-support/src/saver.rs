use storm_core::engine::{Inheritance, Participant};
use storm_core::prelude::*;
use storm_core::topology::Recovery;
use storm_core::{NextTuple, Spout};

/// A spout that saves some text, as an earlier release would have.
#[derive(Clone)]
pub struct Saver(pub String);

impl Spout for Saver {
    type Outputs = SpoutOut<u64>;
    type Mode = storm_core::Blocking;

    fn participant(&mut self) -> Option<&mut dyn Participant> {
        Some(self)
    }
}

impl NextTuple for Saver {
    fn next_tuple(&mut self, _: &mut SpoutOut<u64>, _: &Context) -> Result<Next, Fault> {
        Ok(Next::Done)
    }
}

impl Participant for Saver {
    fn recovery(&self) -> Recovery {
        Recovery { rewinds: true, remembers_place: false }
    }

    fn restore(&mut self, _: Inheritance) -> Result<(), Fault> {
        Ok(())
    }

    fn save(&mut self, _: &Context) -> Result<Vec<u8>, Fault> {
        Ok(self.0.clone().into())
    }

    fn commit(&mut self, _: &Context) -> Result<(), Fault> {
        Ok(())
    }
}
