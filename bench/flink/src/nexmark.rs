//! Nexmark's events, in a file for each size, and its digest.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use nexmark_queries::{Digest, Load, Query};

use crate::paths;
use crate::plan::{Job, Plan};

/// Writes it, unless an earlier run has.
pub fn file(events: u64) -> Result<PathBuf> {
    let folder = paths::generated("nexmark");
    let path = folder.join(format!("{events}.events"));
    if !path.exists() {
        let write = || {
            fs::create_dir_all(&folder)?;
            let draft = tempfile::NamedTempFile::new_in(&folder)?;
            Load::new(events).write(draft.path())?;
            // Or the checkpoints of the first runs would wait for these writes.
            File::open(&draft)?.sync_all()?;
            anyhow::Ok(draft.persist(&path)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

/// Brings it into the page cache, so that the first turn does not pay for that.
pub fn preload(events: u64) -> Result<()> {
    io::copy(&mut BufReader::with_capacity(1 << 20, File::open(file(events)?)?), &mut io::sink())?;
    Ok(())
}

/// A plan's query, and its file.
pub fn of(plan: &Plan) -> Result<(Query, &Path)> {
    let (Job::Query(name), Some(file)) = (&plan.job, &plan.file) else {
        bail!("{plan:?} needs a query and a file");
    };
    Ok((name.parse().map_err(|error| anyhow!("{error}"))?, file))
}

pub fn fold(digest: Digest) -> u64 {
    digest.sum.wrapping_add(digest.rows)
}
