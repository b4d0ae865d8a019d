//! Event time as timely's epochs: each is one pane of a query's windows.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use nexmark_queries::{Decode, Digest, EventFile, Row};
use storm_core::Timed;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::{ParallelizationContract, Pipeline};
use timely::dataflow::operators::{Operator, Probe};
use timely::dataflow::{InputHandle, StreamVec};
use timely::worker::Worker;

pub type Batches<T> = CapacityContainerBuilder<Vec<T>>;

/// How far a worker's input may be ahead of the results. It bounds memory, and seldom makes one wait.
const EPOCHS_AHEAD: u64 = 8;

/// Builds a dataflow and feeds it this worker's blocks, a batch for each, until it has drained.
pub fn drive<T: Decode + Timed + Clone + 'static, R: Row + 'static>(
    worker: &mut Worker,
    file: &Path,
    epoch_millis: u64,
    build: impl FnOnce(StreamVec<'_, u64, T>) -> StreamVec<'_, u64, R>,
) -> Result<Digest> {
    let (mut file, digest) = (EventFile::open(file)?, Rc::<RefCell<Digest>>::default());
    let mut input = InputHandle::<u64, Batches<T>>::new();
    let probe = worker.dataflow(|scope| {
        let (rows, digest) = (build(input.to_stream(scope)), Rc::clone(&digest));
        let nothing = rows.unary::<Batches<()>, _, _, _>(Pipeline, "Digest", |_, _| {
            move |input, _| {
                let digest = &mut *digest.borrow_mut();
                input.for_each(|_, rows| rows.drain(..).for_each(|row| digest.add(&row)));
            }
        });
        nothing.probe().0
    });

    let (mut batch, mut epoch_end) = (Vec::new(), 0);
    for block in (worker.index() as u64..file.blocks()).step_by(worker.peers()) {
        file.read(block, |event: T| {
            let millis = event.event_time().millis() as u64;
            if millis >= epoch_end {
                input.send_batch(&mut batch);
                input.advance_to(millis / epoch_millis);
                epoch_end = (input.time() + 1) * epoch_millis;
            }
            batch.push(event);
        })?;
        let length = batch.len();
        input.send_batch(&mut batch);
        batch.reserve(length + length / 4);
        worker.step();
        worker.step_while(|| probe.less_than(&input.time().saturating_sub(EPOCHS_AHEAD)));
    }
    input.close();
    worker.step_while(|| !probe.done());
    Ok(digest.take())
}

/// Adds each epoch's records to an `S`, and closes those in order as the frontier passes them.
///
/// So many epochs after one with records are closed too, even if they have none.
pub fn aggregate<T: 'static, S: Default + 'static, U: 'static>(
    records: StreamVec<'_, u64, T>,
    pact: impl ParallelizationContract<u64, Vec<T>>,
    trailing: u64,
    add: impl Fn(&mut S, T) + 'static,
    mut close: impl FnMut(u64, S, &mut Vec<U>) + 'static,
) -> StreamVec<'_, u64, U> {
    let (mut open, mut results) = (BTreeMap::new(), Vec::new());
    records.unary_frontier::<Batches<U>, _, _, _>(pact, "Aggregate", |_, _| {
        move |(input, frontier), output| {
            input.for_each_stamp(|stamp, batches| {
                let epoch = *stamp.least().expect("a batch has an epoch");
                for epoch in epoch..=epoch + trailing {
                    open.entry(epoch).or_insert_with(|| (stamp.delayed(&epoch, 0), S::default()));
                }
                let (_, state) = open.get_mut(&epoch).expect("it is open");
                batches.for_each(|batch| batch.drain(..).for_each(|record| add(state, record)));
            });
            while let Some(first) = open.first_entry().filter(|it| !frontier.less_equal(it.key())) {
                let (epoch, (capability, state)) = first.remove_entry();
                close(epoch, state, &mut results);
                output.session(&capability).give_container(&mut results);
                results.clear();
            }
        }
    })
}
