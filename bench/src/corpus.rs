//! The text to count: lines of made-up words whose frequencies follow Zipf's law, as prose does.

use std::collections::HashSet;
use std::fs;
use std::iter::repeat_with;
use std::path::PathBuf;

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::paths;

pub const WORDS_PER_LINE: usize = 10;
const LINES: usize = 1_000_000;
const VOCABULARY: usize = 50_000;
const SEED: u64 = 1;

/// The corpus in memory. It is never freed, so that any thread can read it without counting references.
#[derive(Clone, Copy)]
pub struct Corpus {
    lines: &'static [&'static str],
    bytes: usize,
}

impl Corpus {
    pub fn path() -> PathBuf {
        paths::generated(&format!("corpus-{LINES}-{VOCABULARY}-{SEED}.txt"))
    }

    /// Reads the corpus, which the first call on a machine also generates.
    pub fn load() -> Result<Self> {
        let path = Self::path();
        if !path.exists() {
            // An interrupted write must not leave a short corpus for later runs.
            let unfinished = path.with_extension("part");
            paths::write(&unfinished, &generate(LINES))?;
            fs::rename(unfinished, &path)?;
        }
        let text = fs::read_to_string(&path).with_context(|| {
            format!("cannot read {}; delete it to get a new one", path.display())
        })?;
        Ok(Self::from_text(text.leak()))
    }

    pub fn from_text(text: &'static str) -> Self {
        // Growing by doubling would leave garbage that counts as the engine's memory.
        let mut lines = Vec::with_capacity(text.lines().count());
        lines.extend(text.lines());
        Self { bytes: text.len() + size_of_val(lines.as_slice()), lines: lines.leak() }
    }

    /// The line at `index`, starting over after the last.
    #[inline]
    pub fn line(&self, index: u64) -> &'static str {
        self.lines[index as usize % self.lines.len()]
    }

    pub fn line_count(&self) -> u64 {
        self.lines.len() as u64
    }

    pub fn bytes_in_memory(&self) -> u64 {
        self.bytes as u64
    }
}

fn generate(lines: usize) -> String {
    let mut rng = Rng::with_seed(SEED);
    let words_by_rank = vocabulary(&mut rng);
    let mut total_weight = 0.0;
    let weight_up_to_rank: Vec<f64> = (1..=VOCABULARY)
        .map(|rank| {
            total_weight += 1.0 / rank as f64;
            total_weight
        })
        .collect();

    let mut text = String::new();
    for position in 1..=lines * WORDS_PER_LINE {
        let draw = rng.f64() * total_weight;
        text += &words_by_rank[weight_up_to_rank.partition_point(|&weight| weight < draw)];
        text.push(if position % WORDS_PER_LINE == 0 { '\n' } else { ' ' });
    }
    text
}

fn vocabulary(rng: &mut Rng) -> Vec<String> {
    let mut seen = HashSet::new();
    repeat_with(|| (0..rng.usize(2..=12)).map(|_| rng.lowercase()).collect::<String>())
        .filter(|word| seen.insert(word.clone()))
        .take(VOCABULARY)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_full_lines_are_generated_every_time() {
        let text = generate(100);
        assert_eq!(text, generate(100));
        assert_eq!(text.lines().count(), 100);
        assert!(text.lines().all(|line| line.split(' ').count() == WORDS_PER_LINE));
    }
}
