//! Instructions per tuple on our hot path. Unlike a time, this count holds still on a busy machine.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::answer::Answer;
use crate::case::{Case, Engine, Mode, Workload};
use crate::corpus::Corpus;
use crate::job::Job;
use crate::paths;
use crate::tuning::Tuning;

/// How threads interleave decides how full batches are, which moves the count a little.
const TOLERANCE: f64 = 0.05;

/// The engine sizes its batches by the time that a tuple takes. Under callgrind every task would
/// look slow and get tiny batches, so the clock is slowed by about as much as the code.
const SLOW_CLOCK: &str = "+0 x0.01";

/// Each workload with its smaller input, which is enough to have seen nearly every word.
const INPUTS: [(Workload, u64); 3] =
    [(Workload::WordCount, 200_000), (Workload::Pipeline, 2_000_000), (Workload::FanOut, 100_000)];

/// Instructions per delivered tuple, by case.
type Counts = BTreeMap<String, f64>;

pub fn run(record: bool) -> Result<()> {
    let path = paths::source("instructions.json");
    if record {
        let json = serde_json::to_string_pretty(&count_all()?)? + "\n";
        print!("{json}");
        return paths::write(&path, &json);
    }
    let read = || anyhow::Ok(serde_json::from_str(&fs::read_to_string(&path)?)?);
    let baseline = read()
        .with_context(|| format!("no baseline in {}; make one with --record", path.display()))?;
    compare(&count_all()?, &baseline)
}

fn compare(counts: &Counts, baseline: &Counts) -> Result<()> {
    println!("| Case | Instructions per tuple | Baseline | Change |\n|---|---|---|---|");
    let mut regressed = Vec::new();
    for (case, count) in counts {
        let recorded = baseline
            .get(case)
            .with_context(|| format!("the baseline lacks {case}; renew it with --record"))?;
        let change = count / recorded - 1.0;
        println!("| {case} | {count} | {recorded} | {:+.1}% |", change * 100.0);
        if change > TOLERANCE {
            regressed.push(case.as_str());
        }
    }
    ensure!(
        regressed.is_empty(),
        "over {}% above the baseline: {}. See where with callgrind_annotate on the files in {}, or accept it with --record",
        TOLERANCE * 100.0,
        regressed.join(", "),
        paths::generated("callgrind").display()
    );
    Ok(())
}

fn count_all() -> Result<Counts> {
    let corpus = Corpus::load()?;
    let mut counts = Counts::new();
    for (workload, input) in INPUTS {
        for mode in [Mode::Unacked, Mode::Acked] {
            let case = Case::new(workload, Engine::Ours, mode);
            eprintln!("counting {case}");
            // Starting up and shutting down cost the same in both runs, and cancel out.
            let extra = count(case, 2 * input, corpus)? - count(case, input, corpus)?;
            let per_tuple = extra / workload.deliveries(input) as f64;
            counts.insert(case.to_string(), (per_tuple * 10.0).round() / 10.0);
        }
    }
    Ok(counts)
}

fn count(case: Case, input: u64, corpus: Corpus) -> Result<f64> {
    let file_name = format!("{}-{input}.out", case.to_string().replace('/', "-"));
    let profile = paths::generated("callgrind").join(file_name);
    paths::write(&profile, "")?;

    let mut valgrind = Command::new("faketime");
    valgrind
        .args(["-f", SLOW_CLOCK, "valgrind", "--tool=callgrind", "--quiet", "--fair-sched=yes"])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(env::current_exe()?);
    let outcome = Job { input, ..Job::new(case, Tuning::new()) }.run_with(valgrind)?;
    outcome.answer.check(&Answer::expected(case.workload, input, corpus))?;

    fs::read_to_string(&profile)?
        .lines()
        .find_map(|line| line.strip_prefix("totals:")?.trim().parse().ok())
        .with_context(|| format!("callgrind left no total in {}", profile.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rise_beyond_the_tolerance_fails() {
        let counts = |count| Counts::from([("case".to_owned(), count)]);
        assert!(compare(&counts(50.0), &counts(100.0)).is_ok());
        assert!(compare(&counts(104.0), &counts(100.0)).is_ok());
        assert!(compare(&counts(106.0), &counts(100.0)).is_err());
    }
}
