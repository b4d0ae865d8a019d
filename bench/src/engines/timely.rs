//! The workloads on timely dataflow, with one worker for each task of a stage.
//!
//! Exchanges sit on the inputs of the operators that need them, which saves the copy that a
//! separate `exchange` operator makes, and no operator waits for a frontier.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::iter::repeat_n;
use std::rc::Rc;

use anyhow::{Error, Result};
use compact_str::CompactString;
use foldhash::fast::FixedState;
use timely::ExchangeData;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::{Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle, StreamVec};
use timely::worker::Worker;

use super::Harvest;
use super::work::{self, Sum, WordCounts};
use crate::case::Shape;
use crate::corpus::Corpus;
use crate::job::Job;

type Batches<T> = CapacityContainerBuilder<Vec<T>>;

pub fn run(job: &Job, corpus: Corpus) -> Result<Harvest> {
    let mut harvest = Harvest::default();
    match job.case.workload.shape() {
        Shape::WordCount => {
            harvest.word_counts =
                on_workers(job, move |worker, job| word_count(worker, job, corpus))?;
        }
        Shape::Pipeline => harvest.sums = on_workers(job, pipeline)?,
        Shape::FanOut => harvest.sums = on_workers(job, fan_out)?,
        Shape::Keyed => anyhow::bail!("the shapes compare our engine with itself"),
    }
    Ok(harvest)
}

/// Lines stay on the worker that read them, as timely has no reason to move them.
fn word_count(worker: &mut Worker, job: &Job, corpus: Corpus) -> WordCounts {
    let lines = share(worker, job).map(|index| corpus.line(index).to_owned());
    let counts = Rc::default();
    drive(worker, job, lines, |lines| {
        let words = lines.unary::<Batches<_>, _, _, _>(Pipeline, "Split", |_, _| {
            |input, output| {
                input.for_each_stamp(|stamp, batches| {
                    let mut session = output.session(&stamp);
                    for line in batches.flat_map(|batch| batch.drain(..)) {
                        session.give_iterator(work::words(&line));
                    }
                });
            }
        });
        let by_word = |word: &CompactString| FixedState::default().hash_one(word);
        fold(words, by_word, Rc::clone(&counts), WordCounts::add)
    });
    counts.take()
}

/// Each edge routes by another bit of the number, so that, as in a shuffle, half change workers.
fn pipeline(worker: &mut Worker, job: &Job) -> Sum {
    let numbers = share(worker, job);
    let sum = Rc::default();
    drive(worker, job, numbers, |numbers| {
        let shuffle = Exchange::new(|number: &u64| number >> 1);
        let incremented = numbers.unary::<Batches<u64>, _, _, _>(shuffle, "Increment", |_, _| {
            |input, output| {
                input.for_each_stamp(|stamp, batches| {
                    let mut session = output.session(&stamp);
                    for batch in batches {
                        batch.iter_mut().for_each(|number| *number += 1);
                        session.give_container(batch);
                    }
                });
            }
        });
        fold(incremented, |number| number >> 2, Rc::clone(&sum), Sum::add)
    });
    sum.take()
}

/// Addresses a copy to each worker. `broadcast` does the same with one more clone and three more operators.
fn fan_out(worker: &mut Worker, job: &Job) -> Sum {
    let peers = worker.peers();
    let copies =
        share(worker, job).flat_map(|index| (0..).zip(repeat_n(work::payload(index), peers)));
    let sum = Rc::default();
    drive(worker, job, copies, |copies| {
        let weigh = |sum: &mut Sum, (_, payload): (u64, Vec<u8>)| sum.add(work::weight(&payload));
        fold(copies, |&(peer, _)| peer, Rc::clone(&sum), weigh)
    });
    sum.take()
}

fn on_workers<T: Send + 'static>(
    job: &Job,
    work: impl Fn(&mut Worker, &Job) -> T + Send + Sync + 'static,
) -> Result<Vec<T>> {
    let config = timely::Config::process(job.case.workload.tasks_per_stage());
    let job = job.clone();
    let workers = timely::execute(config, move |worker| work(worker, &job)).map_err(Error::msg)?;
    workers.join().into_iter().map(|result| result.map_err(Error::msg)).collect()
}

fn share(worker: &Worker, job: &Job) -> impl Iterator<Item = u64> + use<> {
    work::share(job.input, worker.index(), worker.peers())
}

/// Sends each record to the worker that `route` names, and adds it to `state` there.
fn fold<T: ExchangeData, State: 'static>(
    records: StreamVec<'_, u64, T>,
    route: impl Fn(&T) -> u64 + 'static,
    state: Rc<RefCell<State>>,
    add: impl Fn(&mut State, T) + 'static,
) -> ProbeHandle<u64> {
    let nothing = records.unary::<Batches<()>, _, _, _>(Exchange::new(route), "Fold", |_, _| {
        move |input, _| {
            let state = &mut *state.borrow_mut();
            input.for_each(|_, batch| batch.drain(..).for_each(|record| add(state, record)));
        }
    });
    nothing.probe().0
}

/// Builds a dataflow and feeds it `records`, stepping after each batch, until it has drained.
///
/// With `batches_ahead` at 0 the input never waits, and there is no progress to track.
fn drive<T: Clone + 'static>(
    worker: &mut Worker,
    job: &Job,
    mut records: impl Iterator<Item = T>,
    build: impl FnOnce(StreamVec<'_, u64, T>) -> ProbeHandle<u64>,
) {
    let batch_size = job.tuning["batch"] as usize;
    let batches_ahead = job.tuning["batches_ahead"];
    let mut input = InputHandle::<u64, Batches<T>>::new();
    let probe = worker.dataflow(|scope| build(input.to_stream(scope)));

    let mut batch = Vec::new();
    for epoch in 1u64.. {
        batch.reserve(batch_size);
        batch.extend(records.by_ref().take(batch_size));
        if batch.is_empty() {
            break;
        }
        input.send_batch(&mut batch);
        if batches_ahead > 0 {
            input.advance_to(epoch);
            worker.step_while(|| probe.less_than(&epoch.saturating_sub(batches_ahead)));
        }
        worker.step();
    }
    input.close();
    worker.step_while(|| !probe.done());
}
