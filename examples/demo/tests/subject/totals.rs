//! Writes a row for each number, and then the sums by remainder, to the file `rows` in a directory.
//! It goes slowly, and does not end, until a file called `hurry` appears there.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io, process};

use storm_core::prelude::*;
use storm_files::JsonLinesSink;
use storm_macros::{bolt, spout, topology};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    count: u64,
    #[arg(long)]
    directory: PathBuf,
}

#[derive(Clone)]
struct Numbers(u64, PathBuf);

#[spout]
impl Numbers {
    fn open(&mut self, ctx: &Context) -> io::Result<()> {
        fs::write(self.1.join(format!("process-{}", ctx.task_index())), process::id().to_string())
    }

    fn next_tuple(
        &mut self,
        done: &mut Position<u64>,
        out: &mut SpoutOut<(u64, u64)>,
        ctx: &Context,
    ) -> Next {
        let (number, hurries) =
            (**done * 2 + ctx.task_index() as u64, self.1.join("hurry").exists());
        if number < self.0 {
            out.emit((number % 10, number));
            **done += 1;
        }
        match hurries {
            true if number >= self.0 => Next::Done,
            true => Next::Ready,
            false => Next::Sleep(Duration::from_millis(20)),
        }
    }
}

#[derive(Clone)]
struct Sum;

#[bolt]
impl Sum {
    fn execute(
        &mut self,
        (_, number): (u64, u64),
        sum: &mut State<u64, u64>,
        out: &mut Out<(String, u64)>,
    ) {
        *sum.or_default() += number;
        out.emit(("number".into(), number));
    }

    fn finish(&mut self, sum: &State<u64, u64>, out: &mut Out<(String, u64)>) {
        sum.iter().for_each(|(key, &sum)| out.emit((format!("sum of {key}"), sum)));
    }
}

pub fn build(arguments: Arguments, _: &Config) -> Result<Topology, Box<dyn std::error::Error>> {
    let Arguments { count, directory } = arguments;
    Ok(topology! {
        spout numbers(executors = 2) = Numbers(count, directory.clone());
        bolt sum(executors = 3) = Sum;
        bolt rows(executors = 2) = JsonLinesSink::<(String, u64)>::new(directory.join("rows"));
        numbers => sum by fields(0);
        sum => rows by shuffle;
    })
}
