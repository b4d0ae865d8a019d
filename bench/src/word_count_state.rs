//! What `--state` costs the `word-count` program, from the start of its process to the end.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::corpus::{Corpus, WORDS_PER_LINE};
use crate::paths;
use crate::statistics::Summary;

/// How many times each input has the corpus.
const SIZES: [u64; 2] = [1, 10];
/// The least share of the speed without `--state`.
const TARGET: f64 = 0.85;

pub fn run(rounds: u32) -> Result<()> {
    let (program, corpus) = (build()?, Corpus::load()?);
    let mut counts = BTreeMap::<&str, u64>::new();
    for word in (0..corpus.line_count()).flat_map(|index| corpus.line(index).split(' ')) {
        *counts.entry(word).or_default() += 1;
    }

    println!("| Million words | Seconds | With `--state` | Share of the speed | Target |");
    println!("|---|---|---|---|---|");
    for times in SIZES {
        let lines = counts.iter().map(|(word, count)| format!("{word} : {}\n", count * times));
        let expected: String = lines.collect();
        let mut seconds = [Vec::new(), Vec::new()];
        for round in 0..rounds as usize {
            for turn in [round % 2, 1 - round % 2] {
                seconds[turn].push(time(&program, times, turn == 1, &expected)?);
            }
        }
        let [plain, stateful] = seconds;
        let shares = plain.iter().zip(&stateful).map(|(plain, own)| plain / own).collect();
        let [plain, stateful, share] =
            [plain, stateful, shares].map(|all| Summary::of(all).expect("a round"));
        let words = times * corpus.line_count() * WORDS_PER_LINE as u64 / 1_000_000;
        let verdict = if share.median >= TARGET { "met" } else { "missed" };
        println!("| {words} | {plain} | {stateful} | {share} | {TARGET}, {verdict} |");
    }
    Ok(())
}

fn build() -> Result<PathBuf> {
    let status = Command::new("cargo")
        .args(["build", "--quiet", "--release", "--package=word-count", "--target-dir=target"])
        .current_dir(paths::source(".."))
        .status()
        .context("cannot run cargo; is it on PATH?")?;
    ensure!(status.success(), "word-count does not build; see above");
    Ok(paths::source("../target/release/word-count"))
}

fn time(program: &Path, times: u64, is_stateful: bool, expected: &str) -> Result<f64> {
    // The system's temporary folder may be in memory, where a sync costs nothing.
    let state = tempfile::tempdir_in(paths::generated(""))?;
    let mut command = Command::new(program);
    command.args((0..times).map(|_| Corpus::path()));
    if is_stateful {
        command.arg("--state").arg(state.path());
    }
    let began = Instant::now();
    let output = command.output()?;
    let seconds = began.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    ensure!(output.stdout == expected.as_bytes(), "word-count's counts are wrong");
    Ok(seconds)
}
