//! Storm's classic topology: read sentences, split them into words, count each word, report.

use std::mem;
use std::sync::mpsc::{SendError, Sender};
use std::time::Duration;

use foldhash::HashMap;
use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};

use crate::input::{Feed, PIECE_BYTES, Polled, Reader};

/// Keeps the text that waits for the split tasks within 16 MB.
const QUEUED_SENTENCES: usize = (16 << 20) / PIECE_BYTES;

pub fn build(reader: Reader, threads: usize, tasks: usize, results: Sender<Totals>) -> Topology {
    topology! {
        spout sentences = |ctx| reader.start(ctx.waker()).map(Sentences);
        bolt split(executors = threads, tasks = tasks, queue_capacity = QUEUED_SENTENCES / tasks) = Split;
        bolt count(executors = threads, tasks = tasks) = Count::default();
        bolt report = Report { totals: Vec::new(), results };

        sentences => split  by shuffle;
        split     => count  by fields(word);
        count     => report by global;
    }
}

#[tuple]
struct Sentence {
    sentence: String,
}

#[tuple]
struct Word {
    word: CompactString,
}

#[tuple]
pub struct Total {
    pub word: CompactString,
    pub count: u64,
}

pub type Totals = Vec<Total>;

struct Sentences(Feed);

#[spout]
impl Sentences {
    fn next_tuple(&mut self, out: &mut SpoutOut<Sentence>) -> Result<Next, Fault> {
        let block = match self.0.poll().map_err(Fault::permanent)? {
            Polled::Block(block) => block,
            Polled::Waiting => return Ok(Next::Sleep(Duration::MAX)), // until the reader wakes us
            Polled::Ended => return Ok(Next::Done),
        };
        for sentence in block {
            out.emit_with_id(Sentence { sentence }, ());
        }
        Ok(Next::Ready)
    }

    /// A replay could count some words twice, and an error is better than a wrong count.
    fn fail(&mut self, _id: (), why: Failure) -> Result<(), String> {
        Err(format!("a sentence was not fully counted: {why}"))
    }
}

#[derive(Clone)]
struct Split;

#[bolt]
impl Split {
    fn execute(&mut self, input: Sentence, out: &mut Out<Word>) {
        for word in input.sentence.split_whitespace() {
            out.emit(Word { word: word.into() });
        }
    }
}

#[derive(Clone, Default)]
struct Count(HashMap<CompactString, u64>);

#[bolt]
impl Count {
    fn execute(&mut self, input: Word) {
        *self.0.entry(input.word).or_default() += 1;
    }

    fn finish(&mut self, out: &mut Out<Total>) {
        for (word, count) in self.0.drain() {
            out.emit(Total { word, count });
        }
    }
}

#[derive(Clone)]
struct Report {
    totals: Totals,
    results: Sender<Totals>,
}

#[bolt]
impl Report {
    fn execute(&mut self, input: Total) {
        self.totals.push(input);
    }

    fn finish(&mut self) -> Result<(), SendError<Totals>> {
        self.totals.sort_unstable_by(|a, b| a.word.cmp(&b.word));
        self.results.send(mem::take(&mut self.totals))
    }
}
