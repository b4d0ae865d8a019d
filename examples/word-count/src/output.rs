//! Counts go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use storm_local::Report;

use crate::topology::Total;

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

pub fn print_summary(lines: u64, totals: &[Total], report: &Report) {
    let words: u64 = totals.iter().map(|total| total.count).sum();
    let Report { acked, failed, elapsed, .. } = report;
    let rate = words as f64 / elapsed.as_secs_f64();
    say(format_args!(
        "{lines} lines, {words} words, {acked} acked, {failed} failed in {elapsed:.2?} \
         ({rate:.0} words/s)"
    ));
}

/// Unlike `eprintln!`, this does not panic when standard error is a closed pipe.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
}
