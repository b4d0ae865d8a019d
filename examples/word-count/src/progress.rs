//! How much of the input has entered the topology.

use indicatif::{ProgressBar, ProgressStyle};
use storm_local::Running;

use crate::input::Extent;
use crate::topology;

const BAR: &str = "{bar:24} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left";
const SPINNER: &str = "{spinner} {bytes}, {bytes_per_sec}";

/// Draws a bar on standard error, if that is a terminal.
pub struct Progress {
    bar: ProgressBar,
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
        Self { bar }
    }

    pub fn update(&self, running: &Running) {
        if !self.bar.is_hidden() {
            self.bar.set_position(topology::read_so_far("bytes", &running.metrics()));
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
