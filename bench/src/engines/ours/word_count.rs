//! Lines are split into words, and each word travels to the task that counts it.

use std::mem;

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};
use storm_stream::Flow;

use super::SharedHarvest;
use super::feed::Feed;
use crate::corpus::Corpus;
use crate::engines::work::{self, WordCounts};

pub(super) fn build(tasks: usize, feed: Feed, corpus: Corpus, harvest: SharedHarvest) -> Topology {
    topology! {
        spout lines(executors = tasks) = Lines { feed, corpus };
        bolt split(executors = tasks) = Split;
        bolt count(executors = tasks) = Count { counts: WordCounts::default(), harvest };

        lines => split by shuffle;
        split => count by fields(word);
    }
}

pub(super) fn chain(tasks: usize, feed: Feed, corpus: Corpus, harvest: SharedHarvest) -> Topology {
    let flow = Flow::new().executors(tasks);
    flow.source("lines", Lines { feed, corpus })
        .executors(tasks)
        .expand(|input, out| work::words(&input.line).for_each(|word| out.emit(word)))
        .key_by(Clone::clone)
        .at_end()
        .count("count")
        .sink("totals", Count { counts: WordCounts::default(), harvest });
    flow.build()
}

#[tuple]
struct Line {
    line: String,
}

#[tuple]
struct Word {
    word: CompactString,
}

#[derive(Clone)]
struct Lines {
    feed: Feed,
    corpus: Corpus,
}

#[spout]
impl Lines {
    fn open(&mut self, ctx: &Context) {
        self.feed.open(ctx);
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<Line, u64>) -> Next {
        self.feed.emit_next(out, |index| Line { line: self.corpus.line(index).to_owned() })
    }

    fn ack(&mut self, index: u64) {
        self.feed.ack(index);
    }

    fn close(&mut self) {
        self.feed.close();
    }
}

#[derive(Clone)]
struct Split;

#[bolt]
impl Split {
    fn execute(&mut self, input: Line, out: &mut Out<Word>) {
        for word in work::words(&input.line) {
            out.emit(Word { word });
        }
    }
}

#[derive(Clone)]
struct Count {
    counts: WordCounts,
    harvest: SharedHarvest,
}

#[bolt]
impl Count {
    fn execute(&mut self, input: Word) {
        self.counts.add(input.word);
    }

    #[input]
    fn total(&mut self, (word, count): (CompactString, u64)) {
        self.counts.set(word, count);
    }

    fn cleanup(&mut self) {
        self.harvest.lock().word_counts.push(mem::take(&mut self.counts));
    }
}
