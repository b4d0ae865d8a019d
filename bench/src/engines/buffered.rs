//! Async calls with no engine, as a Rust program would make a hundred at a time.

use std::future::ready;
use std::hint::black_box;

use anyhow::Result;
use futures_util::{StreamExt, stream};

use super::Harvest;
use super::work::{CONCURRENCY, Event, Sum};
use crate::job::Job;

pub fn run(job: &Job) -> Result<Harvest> {
    let mut sum = Sum::default();
    let events = stream::iter(0..job.input).map(Event::at);
    let calls = events.map(|event| async move { event.incremented() }).buffered(CONCURRENCY);
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    runtime.block_on(calls.for_each(|event| {
        sum.add(black_box(event).value);
        ready(())
    }));
    Ok(Harvest { sums: vec![sum], ..Harvest::default() })
}
