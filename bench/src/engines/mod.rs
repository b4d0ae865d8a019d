//! The workloads as each Rust engine runs them.

mod buffered;
mod ours;
mod timely;
mod two_threads;
pub mod work;

use anyhow::{Result, bail};

use crate::answer::Answer;
use crate::case::Engine;
use crate::corpus::Corpus;
use crate::job::Job;
use work::{Sum, WordCounts};

/// What the tasks hand in at the end, left as it is until the clock has stopped.
#[derive(Default)]
pub struct Harvest {
    pub word_counts: Vec<WordCounts>,
    pub sums: Vec<Sum>,
    pub acked: u64,
    /// When the first of our spouts was opened.
    pub began: Option<std::time::Instant>,
    /// In input order, and empty unless the workload keeps to a schedule.
    pub latency_nanos: Vec<u64>,
}

impl Harvest {
    pub fn answer(&self) -> Answer {
        let words = self.word_counts.iter().flat_map(WordCounts::totals);
        words.chain(self.sums.iter().flat_map(Sum::totals)).collect()
    }
}

pub fn run(job: &Job, corpus: Corpus) -> Result<Harvest> {
    match job.case.engine {
        Engine::Ours => ours::run(job, corpus),
        Engine::Timely => timely::run(job, corpus),
        Engine::Loop => Ok(two_threads::count_words(job, corpus)),
        Engine::Batches => Ok(two_threads::count_batches(job, corpus)),
        Engine::Buffered => buffered::run(job),
        Engine::Storm => bail!("Storm runs in its own workers, not as a job"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Case;
    use crate::tuning::Winners;

    #[test]
    fn every_rust_engine_gets_the_exact_answer() {
        let corpus = Corpus::from_text("a b a\nc a\nb\n");
        let winners = Winners::load().unwrap();
        for case in Case::all().filter(|case| case.engine != Engine::Storm) {
            // Odd, so that neither tasks nor batches divide it evenly.
            let job = Job { input: 5001, ..Job::new(case, winners.tuning(case)) };
            let expected = Answer::expected(case.workload, job.input, corpus);
            let checked = run(&job, corpus).and_then(|harvest| harvest.answer().check(&expected));
            checked.unwrap_or_else(|error| panic!("{case}: {error}"));
        }
    }
}
