//! Sound components, for the mistakes to be made with.

#![allow(unused_imports)]

pub use storm_core::prelude::*;
pub use storm_macros::{bolt, spout, topology, tuple};

#[tuple]
pub struct Sentence {
    pub sentence: String,
}

#[tuple]
pub struct Word {
    pub word: String,
    pub length: usize,
    pub weight: f64,
}

#[derive(Clone)]
pub struct Sentences;

#[spout]
impl Sentences {
    fn next_tuple(&mut self, _out: &mut SpoutOut<Sentence>) -> Next {
        Next::Done
    }
}

#[derive(Clone)]
pub struct Words;

#[spout]
impl Words {
    fn next_tuple(&mut self, _out: &mut SpoutOut<Word>, _addressed: &mut Direct<Word>) -> Next {
        Next::Done
    }
}

#[derive(Clone)]
pub struct Filter;

#[bolt]
impl Filter {
    fn execute(&mut self, _: Word, _kept: &mut Out<Word>, _rejected: &mut Out<Word>) {}
}

#[derive(Clone)]
pub struct Count;

#[bolt]
impl Count {
    fn execute(&mut self, _: Word) {}
}
