//! The exact result of each workload, worked out without any engine's code.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::case::{Shape, Workload};
use crate::corpus::Corpus;
use crate::engines::work::PAYLOAD_BYTES;

/// Named totals: the count of every word, or the number of tuples delivered and their sum.
#[derive(Serialize, Deserialize)]
pub struct Answer(BTreeMap<String, u64>);

impl Answer {
    pub fn totals(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, &total)| (name.as_str(), total))
    }

    pub fn expected(workload: Workload, input: u64, corpus: Corpus) -> Self {
        let tuples = workload.deliveries(input);
        match workload.shape() {
            Shape::WordCount => count_words(input, corpus),
            Shape::Keyed if workload == Workload::EightBolts => {
                Self::of_sum(tuples, input * (input - 1) / 2 + 8 * input)
            }
            Shape::Pipeline | Shape::Keyed => Self::of_sum(tuples, input * (input + 1) / 2),
            Shape::FanOut => {
                let per_task: u64 =
                    (0..input).map(|index| PAYLOAD_BYTES as u64 + index % 256).sum();
                Self::of_sum(tuples, per_task * workload.tasks_per_stage() as u64)
            }
        }
    }

    fn of_sum(tuples: u64, sum: u64) -> Self {
        Self::from_iter([("tuples", tuples), ("sum", sum)])
    }

    /// Fails with the first total that differs.
    pub fn check(&self, expected: &Self) -> Result<()> {
        for name in expected.0.keys().chain(self.0.keys()) {
            let [got, wanted] = [self, expected].map(|answer| answer.0.get(name).unwrap_or(&0));
            if got != wanted {
                bail!("wrong answer: the total for {name:?} is {got} and should be {wanted}");
            }
        }
        Ok(())
    }
}

/// Totals with the same name add up.
impl<Name: Into<String>> FromIterator<(Name, u64)> for Answer {
    fn from_iter<I: IntoIterator<Item = (Name, u64)>>(parts: I) -> Self {
        let mut totals = BTreeMap::new();
        for (name, part) in parts {
            *totals.entry(name.into()).or_default() += part;
        }
        Self(totals)
    }
}

fn count_words(input: u64, corpus: Corpus) -> Answer {
    let mut counts = HashMap::<&str, u64>::new();
    for index in 0..input.min(corpus.line_count()) {
        let repeats = (input - index).div_ceil(corpus.line_count());
        for word in corpus.line(index).split(' ') {
            *counts.entry(word).or_default() += repeats;
        }
    }
    counts.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(totals: &[(&str, u64)]) -> Answer {
        totals.iter().copied().collect()
    }

    #[test]
    fn input_longer_than_the_corpus_starts_it_over() {
        let expected = Answer::expected(Workload::WordCount, 5, Corpus::from_text("a b\nb c\n"));
        counts(&[("a", 3), ("b", 5), ("c", 2)]).check(&expected).unwrap();
    }

    #[test]
    fn a_missing_extra_or_miscounted_word_is_refused() {
        let expected = counts(&[("a", 2)]);
        for wrong in [&[][..], &[("a", 2), ("b", 1)], &[("a", 3)]] {
            assert!(counts(wrong).check(&expected).is_err(), "{wrong:?}");
        }
    }
}
