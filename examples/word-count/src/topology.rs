//! Storm's classic topology: read sentences, split them into words, count each word, report.

use std::mem;
use std::sync::mpsc::{SendError, Sender};

use foldhash::HashMap;
use storm_core::prelude::*;
use storm_files::{FileSpout, Input};
use storm_local::metrics::Metrics;
use storm_macros::{bolt, topology, tuple};

/// A longer line becomes several sentences.
const SENTENCE_BYTES: usize = 2048;
/// Keeps the text that waits for the split tasks within 16 MB.
const QUEUED_SENTENCES: usize = (16 << 20) / SENTENCE_BYTES;

pub fn build(inputs: &[Input], threads: usize, tasks: usize, results: Sender<Totals>) -> Topology {
    topology! {
        // A replay could count some words twice, and an error is better than a wrong count.
        spout sentences = FileSpout::lines(inputs.to_vec()).wrap(SENTENCE_BYTES).once();
        bolt split(executors = threads, tasks = tasks, queue_capacity = QUEUED_SENTENCES / tasks) = Split;
        bolt count(executors = threads, tasks = tasks) = Count::default();
        bolt report = Report { totals: Vec::new(), results };

        sentences => split  by shuffle;
        split     => count  by fields(word);
        count     => report by global;
    }
}

/// The same on managed state, which checkpoints save together with the place in each file.
pub fn build_stateful(
    inputs: &[Input],
    threads: usize,
    tasks: usize,
    results: Sender<Totals>,
) -> Topology {
    topology! {
        spout sentences = FileSpout::lines(inputs.to_vec()).wrap(SENTENCE_BYTES);
        bolt split(executors = threads, tasks = tasks, queue_capacity = QUEUED_SENTENCES / tasks) = Split;
        bolt count(executors = threads, tasks = tasks) = StatefulCount;
        bolt report = Report { totals: Vec::new(), results };

        sentences => split  by shuffle;
        split     => count  by fields(word);
        count     => report by global;
    }
}

/// The spout's count of `lines` or `bytes`, with those that earlier runs on the same state read.
pub fn read_so_far(unit: &str, metrics: &Metrics) -> u64 {
    counter(unit, metrics) + read_earlier(unit, metrics)
}

pub fn read_earlier(unit: &str, metrics: &Metrics) -> u64 {
    counter(&format!("resumed_{unit}"), metrics)
}

fn counter(name: &str, metrics: &Metrics) -> u64 {
    metrics["sentences"].total.counters.get(name).copied().unwrap_or(0)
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

#[derive(Clone)]
struct Split;

#[bolt]
impl Split {
    fn execute(&mut self, sentence: String, out: &mut Out<Word>) {
        for word in sentence.split_whitespace() {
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
struct StatefulCount;

#[bolt]
impl StatefulCount {
    fn execute(&mut self, _: Word, count: &mut State<CompactString, u64>) {
        *count.or_default() += 1;
    }

    fn finish(&mut self, count: &mut State<CompactString, u64>, out: &mut Out<Total>) {
        for (word, count) in count.iter() {
            out.emit(Total { word: word.clone(), count: *count });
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
