//! Sinks in a stateful topology: exactly once beside at least once, and beside acks with no state.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use storm_core::prelude::*;
use storm_core::{Accepts, Bolt};
use storm_files::{JsonLinesSink, Rolling};
use storm_local::{Checkpoints, LocalCluster};
use storm_macros::{spout, topology};

use crate::file_sink::{Order, Orders, timed};
use crate::harness::{Bench, Case};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    AtLeastOnce,
    ExactlyOnce,
    Acked,
}

/// Emits what `make` makes of each number below `count`.
#[derive(Clone)]
struct Numbered<T> {
    count: u64,
    make: Arc<dyn Fn(u64) -> T + Send + Sync>,
    /// For the run that has no state.
    next: u64,
}

#[derive(Clone)]
struct Resuming<T>(Numbered<T>);

#[spout]
impl<T: Tuple> Numbered<T> {
    fn next_tuple(&mut self, out: &mut SpoutOut<T, u64>) -> Next {
        if self.next == self.count {
            return Next::Done;
        }
        out.emit_with_id((self.make)(self.next), self.next);
        self.next += 1;
        Next::Ready
    }
}

#[spout]
impl<T: Tuple> Resuming<T> {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<T>) -> Next {
        if **next == self.0.count {
            return Next::Done;
        }
        out.emit((self.0.make)(**next));
        **next += 1;
        Next::Ready
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    for (size, count, note_bytes) in [("small", 8_000_000, 12), ("1 KB", 500_000, 1_000)] {
        let orders = Orders::new(count, note_bytes);
        let single = |path: &Path| JsonLinesSink::new(path);
        let rolling = |path: &Path| {
            JsonLinesSink::rolling(Rolling::in_folder(path).named(|it: &Order| [it.shop.clone()]))
        };
        let sinks = [("one file", single as fn(&Path) -> _), ("rolling", rolling)];
        for (kind, sink) in sinks {
            let write = |mode| {
                timed(count, |path| {
                    let orders = orders.clone();
                    let sink = sink(path);
                    let sink = if mode == Mode::AtLeastOnce { sink.at_least_once() } else { sink };
                    time(mode, count, move |id| orders.order(id), sink).map(drop)
                })
            };
            bench.compare(&format!("With state, {kind}, {size}"), count, cases(&write))?;
        }
    }
    Ok(())
}

pub fn cases<'a>(write: &'a dyn Fn(Mode) -> Result<Duration>) -> Vec<Case<'a>> {
    vec![
        Case::new("at least once", || write(Mode::AtLeastOnce)),
        Case::new("exactly once", || write(Mode::ExactlyOnce)),
        Case::new("acks, and no state", || write(Mode::Acked)),
    ]
}

/// Times a whole run. Its checkpoints, if it has any, go to a new folder at the default period.
pub fn time<T: Tuple, B>(
    mode: Mode,
    count: u64,
    make: impl Fn(u64) -> T + Send + Sync + 'static,
    sink: B,
) -> Result<Duration>
where
    B: Bolt<Outputs = ()> + Accepts<T, B::Mode> + Clone,
{
    let (state, source) = (tempfile::tempdir()?, Numbered { count, make: Arc::new(make), next: 0 });
    let (config, topology) = if mode == Mode::Acked {
        let topology = topology! {
            spout source = source;
            bolt sink = sink;
            source => sink by shuffle;
        };
        (Config::default(), topology)
    } else {
        let topology = topology! {
            spout source = Resuming(source);
            bolt sink = sink;
            source => sink by shuffle;
        };
        (Config::default().checkpoints(Checkpoints::folder(state.path())), topology)
    };
    let began = Instant::now();
    LocalCluster::new().submit("bench", config, topology)?.wait()?;
    Ok(began.elapsed())
}
