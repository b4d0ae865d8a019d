//! Nexmark's q3, q5, q7 and q8 on timely dataflow, which saves nothing.

mod epochs;
mod queries;

use std::path::Path;

use anyhow::{Error, Result, bail};
use nexmark_queries::{Digest, Query};

pub fn run(query: Query, file: &Path, workers: usize) -> Result<Digest> {
    let work = match query.number() {
        3 => queries::q3,
        5 => queries::q5,
        7 => queries::q7,
        8 => queries::q8,
        _ => bail!("timely has only q3, q5, q7 and q8, not {query}"),
    };
    let (config, file) = (::timely::Config::process(workers), file.to_owned());
    let workers =
        ::timely::execute(config, move |worker| work(worker, &file)).map_err(Error::msg)?;
    workers.join().into_iter().map(|digest| digest.map_err(Error::msg)?).sum()
}
