//! Word count with no engine and no messages: the most that the machine can do.

use std::hint::black_box;
use std::ops::Range;
use std::thread;

use super::Harvest;
use super::work::{self, WordCounts};
use crate::corpus::Corpus;
use crate::job::Job;

pub fn count_words(job: &Job, corpus: Corpus) -> Harvest {
    on_threads(job, |share| {
        let mut counts = WordCounts::default();
        for index in share {
            work::words(&own_line(corpus, index)).for_each(|word| counts.add(word));
        }
        counts
    })
}

/// Shows what it costs merely to split and count in separate loops, as any engine with batches does.
pub fn count_batches(job: &Job, corpus: Corpus) -> Harvest {
    let batch_size = job.tuning["batch"] as usize;
    on_threads(job, |mut share| {
        let (mut counts, mut batch) = (WordCounts::default(), Vec::new());
        while let Some(index) = share.next() {
            work::words(&own_line(corpus, index)).for_each(|word| batch.push(word));
            if batch.len() >= batch_size || share.is_empty() {
                batch.drain(..).for_each(|word| counts.add(word));
            }
        }
        counts
    })
}

/// The engines' tuples own their lines, so this copy must not be optimised away.
#[inline]
fn own_line(corpus: Corpus, index: u64) -> String {
    black_box(corpus.line(index).to_owned())
}

fn on_threads(job: &Job, count: impl Fn(Range<u64>) -> WordCounts + Sync) -> Harvest {
    let threads = job.case.workload.tasks_per_stage();
    let count_share = |thread| count(work::share(job.input, thread, threads));
    let word_counts = thread::scope(|scope| {
        let running: Vec<_> =
            (0..threads).map(|thread| scope.spawn(move || count_share(thread))).collect();
        running.into_iter().map(|thread| thread.join().expect("counting cannot panic")).collect()
    });
    Harvest { word_counts, ..Harvest::default() }
}
