//! Counts numbers in managed state.

use std::time::Duration;

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    count: u64,
    /// Keep the count as text, as an incompatible build would
    #[arg(long)]
    as_text: bool,
    /// Wait for more at the end
    #[arg(long)]
    linger: bool,
}

#[derive(Clone)]
struct Numbers(u64, bool);

#[spout]
impl Numbers {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
        if **next >= self.0 {
            println!("at the end");
            return if self.1 { Next::Sleep(Duration::MAX) } else { Next::Done };
        }
        out.emit(**next);
        **next += 1;
        Next::Ready
    }
}

#[derive(Clone)]
struct Count;

#[bolt]
impl Count {
    fn execute(&mut self, _number: u64, count: &mut State<(), u64>) {
        *count.or_default() += 1;
    }

    fn finish(&mut self, count: &mut State<(), u64>) {
        count.iter().for_each(|((), count)| println!("counted {count}"));
    }
}

#[derive(Clone)]
struct CountAsText;

#[bolt]
impl CountAsText {
    fn execute(&mut self, _number: u64, count: &mut State<(), String>) {
        count.or_default().push('|');
    }
}

pub fn build(
    arguments: Arguments,
    config: &Config,
) -> Result<Topology, Box<dyn std::error::Error>> {
    println!("every {:?}", config.checkpoint_policy().ok_or("it has no checkpoints")?.period);
    let numbers = Numbers(arguments.count, arguments.linger);
    if arguments.as_text {
        return Ok(topology! {
            spout numbers = numbers;
            bolt count = CountAsText;
            numbers => count by global;
        });
    }
    Ok(topology! {
        spout numbers = numbers;
        bolt count = Count;
        numbers => count by global;
    })
}
