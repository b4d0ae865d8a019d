//! Counts the words of a file on two workers.
//!
//! ```sh
//! cargo build --release --bin cluster-word-count
//! servers/storm target/release/cluster-word-count README.md localhost:6627
//! ```
//!
//! With no Nimbus named, it is one worker of the peer list in its environment.

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use storm_cluster::{PeerList, StormSubmitter};
use storm_core::prelude::*;
use storm_local::Reliable;
use storm_macros::{bolt, topology, tuple};

#[tuple]
struct Word {
    word: CompactString,
}

#[derive(Clone)]
struct Split;

#[bolt]
impl Split {
    fn execute(&mut self, line: String, out: &mut Out<Word>) {
        line.split_whitespace().for_each(|word| out.emit(Word { word: word.into() }));
    }
}

#[derive(Clone, Default)]
struct Count(HashMap<CompactString, u64>);

#[bolt]
impl Count {
    fn execute(&mut self, input: Word) {
        *self.0.entry(input.word).or_default() += 1;
    }

    /// On Storm, these lines go to the worker's log.
    fn finish(&mut self) {
        self.0.iter().for_each(|(word, count)| println!("{word} : {count}"));
    }
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = env::args().skip(1);
    let path = arguments.next().ok_or("usage: cluster-word-count FILE [NIMBUS...]")?;
    let text = fs::read_to_string(&path).map_err(|error| format!("cannot read {path}: {error}"))?;
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().map(String::from).collect();
    let topology = topology! {
        spout lines = Reliable::iter(lines);
        bolt split(executors = 2) = Split;
        bolt count(executors = 2) = Count::default();

        lines => split by shuffle;
        split => count by fields(word);
    };

    let (seeds, config): (Vec<_>, _) = (arguments.collect(), Config::default().workers(2));
    if seeds.is_empty() {
        PeerList::from_env()?.submit("word-count", config, topology)?.wait()?;
        return Ok(());
    }
    let storm = StormSubmitter::new(seeds).file(&path);
    let submitted = storm.submit("word-count", config, topology)?;
    let lines = submitted.wait()?.acked;
    println!(
        "Counted {lines} lines. The counts are in the workers' logs, under {}.",
        submitted.id()
    );
    Ok(storm.kill("word-count", Duration::ZERO)?)
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
