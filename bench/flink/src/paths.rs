//! Where this crate keeps its files, whatever the current directory.

use std::path::{Path, PathBuf};

/// A path in the checkout, relative to `bench/flink`.
pub fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A path for something that can be made again.
pub fn generated(relative: &str) -> PathBuf {
    source("").with_file_name("target").join(relative)
}
