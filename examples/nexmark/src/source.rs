//! Where every query begins.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::Duration;

use storm_core::prelude::*;
use storm_macros::spout;
use storm_stream::{Flow, Stream};

use crate::event::Bid;
use crate::file::{Decode, EventFile};

/// How far Nexmark's watermarks trail its events.
pub const DISORDER: Duration = Duration::from_secs(4);

/// A file of events, and the flow that is to read it.
pub struct Events {
    pub flow: Flow,
    pub path: PathBuf,
    pub parallelism: usize,
    /// The name of the query.
    pub reader: String,
}

impl Events {
    /// The events of one kind, or of two as a `Side`.
    pub fn of<T: Decode + Tuple>(&self) -> Stream<T> {
        let (path, reader) = (self.path.clone(), self.reader.clone());
        let open = move |_: &Context| {
            EventFile::open(&path).map(|file| {
                let job = format!("{reader} on a file of {} blocks", file.blocks());
                Blocks::<T> { file, job, kind: PhantomData }
            })
        };
        self.flow.spout_with("events", open).executors(self.parallelism).output()
    }

    pub fn bids(&self) -> Stream<Bid> {
        self.of()
    }
}

/// Its tasks take the blocks in turn.
struct Blocks<T> {
    file: EventFile,
    /// It is saved, since another query or file would carry on from the wrong place.
    job: String,
    kind: PhantomData<fn() -> T>,
}

#[spout]
impl<T: Decode + Tuple> Blocks<T> {
    fn next_tuple(
        &mut self,
        position: &mut Position<(Option<String>, u64)>,
        out: &mut SpoutOut<T>,
        ctx: &Context,
    ) -> Result<Next, Fault> {
        let (job, turns) = &mut **position;
        let job = job.get_or_insert_with(|| self.job.clone());
        if *job != self.job {
            let cause = format!("the state is that of {job}, not {}; use a new folder", self.job);
            return Err(Fault::permanent(cause));
        }
        let block = *turns * ctx.task_count() as u64 + ctx.task_index() as u64;
        if block >= self.file.blocks() {
            return Ok(Next::Done);
        }
        // Another try would repeat the block's first events.
        self.file.read(block, |event| out.emit(event)).map_err(Fault::permanent)?;
        *turns += 1;
        Ok(Next::Ready)
    }
}
