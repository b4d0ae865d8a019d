//! Where the suite keeps its files, whatever the current directory.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A path in the checkout, relative to `bench/`.
pub fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A path for something that can be made again.
pub fn generated(relative: &str) -> PathBuf {
    source("target").join(relative)
}

/// Writes a file, making its folder first.
pub fn write(path: &Path, contents: &str) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}
