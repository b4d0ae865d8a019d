//! `cargo run --example top-words`
//!
//! The top words of the last second, updated on ticks. One word is half of the stream, which would
//! swamp its task under `fields`. `partial_key` shares each word between two tasks, and the ranking
//! adds their partial counts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use storm_core::prelude::*;
use storm_local::LocalCluster;
use storm_macros::{bolt, spout, topology, tuple};

const TICK: Duration = Duration::from_millis(250);
const TICKS_PER_WINDOW: usize = 4;
const TOP: usize = 3;

type Counts = BTreeMap<String, u64>;
type Ranking = Vec<(String, u64)>;

#[tuple]
struct Word {
    word: String,
}

#[tuple]
struct PartialCount {
    word: String,
    count: u64,
}

/// Three seconds of talk about the weather, which clears halfway through.
#[derive(Clone)]
struct Chatter(Range<u32>);

#[spout]
impl Chatter {
    fn next_tuple(&mut self, out: &mut SpoutOut<Word>) -> Next {
        let post = match self.0.next() {
            Some(..150) => "storm rain storm wind storm rain",
            Some(_) => "sun breeze sun rain sun breeze",
            None => return Next::Done,
        };
        post.split(' ').for_each(|word| out.emit(Word { word: word.into() }));
        Next::Sleep(Duration::from_millis(10))
    }
}

/// Counts since its last tick.
#[derive(Clone, Default)]
struct Count(Counts);

#[bolt]
impl Count {
    fn execute(&mut self, input: Word) {
        *self.0.entry(input.word).or_default() += 1;
    }

    fn tick(&mut self, out: &mut Out<PartialCount>) {
        while let Some((word, count)) = self.0.pop_first() {
            out.emit(PartialCount { word, count });
        }
    }
}

#[derive(Clone)]
struct Rank {
    /// The counts of each tick in the window, newest first.
    window: VecDeque<Counts>,
    rankings: Sender<Ranking>,
}

#[bolt]
impl Rank {
    fn execute(&mut self, input: PartialCount) {
        *self.window[0].entry(input.word).or_default() += input.count;
    }

    fn tick(&mut self) -> Result<(), Fault> {
        let mut totals = Counts::new();
        for (word, count) in self.window.iter().flatten() {
            *totals.entry(word.clone()).or_default() += count;
        }
        self.window.push_front(Counts::new());
        self.window.truncate(TICKS_PER_WINDOW);

        let mut ranking = Ranking::from_iter(totals);
        ranking.sort_by_key(|&(_, count)| Reverse(count));
        ranking.truncate(TOP);
        Ok(self.rankings.send(ranking)?)
    }
}

fn top_words(rankings: Sender<Ranking>) -> Topology {
    topology! {
        spout chatter = Chatter(0..300);
        bolt count(executors = 4, tick = TICK) = Count::default();
        bolt rank(tick = TICK) = Rank { window: [Counts::new()].into(), rankings };

        chatter => count by partial_key(word);
        count   => rank  by global;
    }
}

fn main() -> anyhow::Result<()> {
    let (sender, rankings) = mpsc::channel();
    let running = LocalCluster::new().submit("top-words", Config::default(), top_words(sender))?;
    for ranking in rankings.iter().filter(|ranking| !ranking.is_empty()) {
        ranking.iter().for_each(|(word, count)| print!("{word:>8} {count:3}"));
        println!();
    }
    running.wait()?;
    Ok(())
}

#[test]
fn the_ranking_follows_the_trend_and_forgets_the_past() {
    let (sender, rankings) = mpsc::channel();
    let simulator = storm_local::testkit::Simulator::new(1);
    let simulation = simulator.start(Config::default(), top_words(sender)).unwrap();
    let latest_words = || -> Vec<String> {
        rankings.try_iter().last().unwrap().into_iter().map(|(word, _)| word).collect()
    };

    simulation.advance(Duration::from_secs(1));
    assert_eq!(latest_words(), ["storm", "rain", "wind"]);
    simulation.wait().unwrap();
    assert_eq!(latest_words(), ["sun", "breeze", "rain"]);
}
