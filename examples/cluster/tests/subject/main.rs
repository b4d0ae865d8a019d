//! `cluster-test-subject DIRECTORY NAME WORKERS [NIMBUS...]` counts the digits of numbers, and leaves
//! evidence of all that it does in the directory. It emits until a file called `stop` appears there.
//! `SUBJECT_PROGRAM` names another binary to ship, and the name `unprepared` makes `prepare` fail.
//! On a peer list, SIGTERM has a worker leave and SIGINT kills the topology.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use storm_cluster::{PeerList, StormSubmitter};
use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};

const BURST: u64 = 50;

fn append(path: PathBuf, line: impl std::fmt::Display) -> io::Result<()> {
    File::options().create(true).append(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

/// Task 0 emits the even numbers, and task 1 the odd.
#[derive(Clone)]
struct Numbers {
    directory: PathBuf,
    emitted: u64,
    resumes: Instant,
}

#[spout]
impl Numbers {
    /// After a clean end it repeats nothing, so whatever that left in flight would be missed.
    fn open(&mut self, ctx: &Context) {
        let saved =
            fs::read_to_string(self.directory.join(format!("emitted-{}", ctx.task_index())));
        self.emitted = saved.map_or(0, |count| count.parse().expect("`close` wrote it"));
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<u64, u64>, ctx: &Context) -> Next {
        if self.directory.join("stop").exists() {
            return Next::Done;
        } else if let Some(rest) = self.resumes.checked_duration_since(Instant::now()) {
            return Next::Sleep(rest);
        }
        for number in
            (self.emitted..self.emitted + BURST).map(|at| at * 2 + ctx.task_index() as u64)
        {
            out.emit_with_id(number, number);
        }
        (self.emitted, self.resumes) =
            (self.emitted + BURST, Instant::now() + Duration::from_millis(20));
        Next::Ready
    }

    fn fail(&mut self, number: u64, _: Failure, out: &mut SpoutOut<u64, u64>) -> io::Result<()> {
        out.emit_with_id(number, number);
        append(self.directory.join("failures"), number)
    }

    fn activate(&mut self) -> io::Result<()> {
        append(self.directory.join("activations"), "on")
    }

    fn deactivate(&mut self) -> io::Result<()> {
        append(self.directory.join("activations"), "off")
    }

    fn close(&mut self, ctx: &Context) -> io::Result<()> {
        fs::write(
            self.directory.join(format!("emitted-{}", ctx.task_index())),
            self.emitted.to_string(),
        )
    }
}

#[tuple]
struct Digit {
    digit: char,
}

/// Stores each number before it acks it.
struct Store(File);

#[bolt]
impl Store {
    fn execute(&mut self, number: u64, out: &mut Out<Digit>) -> io::Result<()> {
        if number == 7 {
            println!("end\n{{\"command\": \"printed by a bolt\"}}\nend");
        }
        number.to_string().chars().for_each(|digit| out.emit(Digit { digit }));
        self.0.write_all(format!("{number}\n").as_bytes())
    }
}

#[derive(Clone)]
struct Count(PathBuf, BTreeMap<char, u64>);

#[bolt]
impl Count {
    fn prepare(&mut self, ctx: &Context) -> Result<(), &'static str> {
        if ctx.topology_name() == "unprepared" {
            return Err("the database is gone");
        }
        ctx.report_error("a complaint");
        Ok(())
    }

    fn execute(&mut self, input: Digit) {
        *self.1.entry(input.digit).or_default() += 1;
    }

    fn finish(&mut self) -> io::Result<()> {
        self.1.iter().try_for_each(|(digit, count)| {
            append(self.0.join("counts"), format_args!("{digit} {count}"))
        })
    }

    fn cleanup(&mut self, ctx: &Context) -> io::Result<()> {
        append(self.0.join("cleanups"), ctx.task_index())
    }
}

fn build(directory: &Path) -> Topology {
    let stored = directory.join("stored");
    topology! {
        spout numbers(executors = 2) = Numbers { directory: directory.into(), emitted: 0, resumes: Instant::now() };
        bolt store(executors = 2) = move |_| File::options().create(true).append(true).open(&stored).map(Store);
        bolt count(executors = 2, tasks = 4) = Count(directory.into(), BTreeMap::new());

        numbers => store by fields(self);
        store => count by fields(digit);
    }
}

fn run() -> Result<String, Box<dyn std::error::Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [directory, name, workers, seeds @ ..] = &arguments[..] else {
        return Err("too few arguments".into());
    };
    let (directory, config) =
        (PathBuf::from(directory), Config::default().message_timeout(Duration::from_secs(10)));
    let (topology, config) = (build(&directory), config.workers(workers.parse()?));
    if seeds.is_empty() {
        let mut signals = Signals::new([SIGTERM, SIGINT])?;
        let running = PeerList::from_env()?.submit(name, config, topology)?;
        let (steered, drain) = (running.clone(), Duration::from_secs(60));
        thread::spawn(move || match signals.forever().next() {
            Some(SIGTERM) => steered.begin_leave(drain),
            _ => steered.begin_kill(drain),
        });
        let report = running.wait()?;
        if report.has_left {
            return Ok(format!("left, drained: {}", report.drained));
        }
        return Ok(format!("{:?} with {} failed", report.end, report.failed));
    }

    println!("printed before submit");
    let (shipped, password) =
        (fs::read_to_string("data/shipped.txt")?, env::var("SUBJECT_PASSWORD")?);
    let mut storm = StormSubmitter::new(seeds).file("data/shipped.txt").env("SUBJECT_PASSWORD");
    if let Some(program) = env::var_os("SUBJECT_PROGRAM") {
        storm = storm.program(program);
    }
    // Every worker comes this way too, and must not kill its own topology.
    if name == "later" {
        drop(storm.kill(name, Duration::ZERO));
    }
    let storm = storm.on_start(move |worker, _| {
        let line = format!("{worker} {} {shipped} {password}", process::id());
        append(directory.join("workers"), line).expect("the directory is there");
    });
    let outcome = storm.submit(name, config, topology)?.wait()?;
    Ok(format!("{:?} with {} failed", outcome.end, outcome.failed))
}

fn main() {
    println!("{}", run().unwrap_or_else(|error| format!("error: {error}")));
}
