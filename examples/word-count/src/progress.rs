//! How much of the input has entered the topology.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use indicatif::{ProgressBar, ProgressStyle};

use crate::input::Extent;

const BAR: &str = "{bar:24} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left";
const SPINNER: &str = "{spinner} {bytes}, {bytes_per_sec}";

/// Draws a bar on standard error, if that is a terminal. Clones share their figures.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    lines: Arc<AtomicU64>,
}

impl Progress {
    pub fn new(extent: Extent) -> Self {
        let style = |template| ProgressStyle::with_template(template).expect("a valid template");
        let bar = match extent {
            Extent::Bytes(total) => ProgressBar::new(total).with_style(style(BAR)),
            Extent::Unknown => ProgressBar::no_length().with_style(style(SPINNER)),
            // It would draw over what is being typed.
            Extent::Typed => ProgressBar::hidden(),
        };
        Self { bar, lines: Arc::default() }
    }

    pub fn advance(&self, bytes: u64, lines: u64) {
        self.bar.inc(bytes);
        self.lines.fetch_add(lines, Relaxed);
    }

    pub fn lines(&self) -> u64 {
        self.lines.load(Relaxed)
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
