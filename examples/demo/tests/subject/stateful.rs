//! Counts numbers in managed state.

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    count: u64,
}

#[derive(Clone)]
struct Numbers(u64);

#[spout]
impl Numbers {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
        if **next >= self.0 {
            return Next::Done;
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

pub fn build(
    arguments: Arguments,
    config: &Config,
) -> Result<Topology, Box<dyn std::error::Error>> {
    println!("every {:?}", config.checkpoint_policy().ok_or("it has no checkpoints")?.period);
    Ok(topology! {
        spout numbers = Numbers(arguments.count);
        bolt count = Count;
        numbers => count by global;
    })
}
