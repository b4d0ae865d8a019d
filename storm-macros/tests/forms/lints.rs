//! Generated code is quiet under strict lints. This module only has to compile.

#![deny(warnings, missing_docs, missing_debug_implementations, rust_2018_idioms)]
#![deny(unnameable_types, unreachable_pub, unused_qualifications, unused_results)]
#![deny(clippy::pedantic, clippy::nursery, clippy::indexing_slicing, clippy::unwrap_used)]
#![forbid(unsafe_code)]

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};

/// A public tuple.
#[tuple(key)]
pub struct Word {
    /// Its text.
    pub text: String,
    #[redact]
    secret: u8,
}

#[tuple(key)]
enum Mark {
    Start,
    End(u8),
}

/// A public spout.
#[derive(Clone, Debug)]
pub struct Words(Vec<Word>);

#[spout]
impl Words {
    fn next_tuple(&mut self, out: &mut SpoutOut<Word, Word>) -> Next {
        self.0.drain(..).for_each(|word| out.emit_with_id(word.clone(), word));
        Next::Done
    }

    fn fail(&mut self, word: Word) {
        self.0.push(word);
    }
}

#[derive(Clone)]
struct Marker(u8);

#[bolt]
impl Marker {
    async fn execute(&self, word: Word, out: &mut Out<Word>, marks: &mut Out<Mark>) {
        marks.emit(Mark::Start);
        out.emit(async { word }.await);
        marks.emit(Mark::End(self.0));
    }
}

struct Keep<T>(Vec<T>);

#[bolt]
impl<T: Tuple> Keep<T> {
    fn execute(&mut self, input: T) -> Result<(), Fault> {
        self.0.try_reserve(1)?;
        self.0.push(input);
        Ok(())
    }
}

/// A topology of them all.
pub fn topology() -> Topology {
    topology! {
        spout words = Words(Vec::new());
        bolt marker(executors = 2) = Marker(0);
        bolt keep = |_| Keep(Vec::new());

        words => marker by shuffle;
        words => keep by fields(text, secret);
        marker => keep by fields(text, secret);
        marker.marks => _;
    }
}
