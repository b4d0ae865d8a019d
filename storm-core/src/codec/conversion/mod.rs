//! Rewrites the bytes of a type as it was saved into those of the type as it is now.
//!
//! The two schemas are compared once, by the names of fields and variants, which gives a tree of
//! *steps*. Today's type then decodes what those write, so it needs no code for its earlier forms.

mod plan;
mod step;

use self::plan::Planner;
use self::step::{Step, Steps};
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::error::Error;
use super::schema::Schema;

pub struct Conversion {
    steps: Steps,
    root: Step,
    /// What it does, in words.
    pub changes: Vec<String>,
}

impl Conversion {
    /// The error says what stands in the way, and how to declare what was meant.
    pub fn between(saved: &Schema, now: &Schema) -> Result<Self, String> {
        let mut planner = Planner::new(saved, now);
        let root = planner.step(&saved.root, &now.root, "its value")?;
        let Planner { defined, changes, .. } = planner;
        Ok(Self { steps: Steps { saved: saved.clone(), defined }, root, changes })
    }

    /// Takes a saved value, and returns a decoder of what it has become, which is in `scratch`.
    pub fn apply<'a>(
        &self,
        input: &mut Decoder<'_>,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Decoder<'a>, Error> {
        scratch.clear();
        input.untyped(|input| self.steps.run(&self.root, input, &mut Encoder::new(scratch)))?;
        Ok(Decoder::of_earlier_build(scratch))
    }
}
