//! Counts go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use storm_local::Report;

use crate::topology::{self, Total};

pub fn print_counts(totals: &[Total]) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let written =
        totals.iter().try_for_each(|Total { word, count }| writeln!(out, "{word} : {count}"));
    match written.and_then(|()| out.flush()) {
        // Whatever reads them, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub fn print_summary(totals: &[Total], report: &Report, is_stateful: bool) {
    let words: u64 = totals.iter().map(|total| total.count).sum();
    let Report { acked, failed, elapsed, metrics, .. } = report;
    let lines = topology::read_so_far("lines", metrics);
    // A stateful topology has checkpoints in place of acks.
    let acks =
        if is_stateful { String::new() } else { format!(", {acked} acked, {failed} failed") };
    let note = match topology::read_earlier("bytes", metrics) {
        0 => format!("{:.0} words/s", words as f64 / elapsed.as_secs_f64()),
        bytes => format!("resumed after {bytes} bytes"),
    };
    say(format_args!("{lines} lines, {words} words{acks} in {elapsed:.2?} ({note})"));
}

/// Unlike `eprintln!`, this does not panic when standard error is a closed pipe.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
}
