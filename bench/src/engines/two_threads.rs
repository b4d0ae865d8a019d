//! Word count with no engine and no messages: the most that the machine can do.

use std::hint::black_box;
use std::thread;

use super::Harvest;
use super::work::{self, WordCounts};
use crate::corpus::Corpus;
use crate::job::Job;

pub fn count_words(job: &Job, corpus: Corpus) -> Harvest {
    let threads = job.case.workload.tasks_per_stage();
    let count_share = |thread| {
        let mut counts = WordCounts::default();
        for index in work::share(job.input, thread, threads) {
            // The engines' tuples own their lines, so this copy must not be optimised away.
            let line = black_box(corpus.line(index).to_owned());
            work::words(&line).for_each(|word| counts.add(word));
        }
        counts
    };
    let word_counts = thread::scope(|scope| {
        let running: Vec<_> =
            (0..threads).map(|thread| scope.spawn(move || count_share(thread))).collect();
        running.into_iter().map(|thread| thread.join().expect("counting cannot panic")).collect()
    });
    Harvest { word_counts, ..Harvest::default() }
}
