//! The queries by number, and where their rows go.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use storm_core::Topology;
use storm_stream::{Flow, Stream};

use crate::digest::{Digests, Upsert};
use crate::queries::{joins, rankings, statistics, transforms, windows, winners};
use crate::row::Row;
use crate::source::Events;

/// One of `q0` to `q22`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query(u8);

/// What becomes of a query's rows.
pub enum Output {
    /// This is given their [lines](Row::line), to end that stream as it likes.
    Lines(Box<dyn FnOnce(Stream<String>)>),
    /// They are added up.
    Digest(Digests),
}

impl Query {
    /// All 23, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..=22).map(Self)
    }

    /// Its number.
    pub fn number(self) -> u8 {
        self.0
    }

    /// If a row replaces the last one with the same key, how many of its first columns are that key.
    pub fn key_columns(self) -> Option<usize> {
        match self.0 {
            4 | 6 | 15 => Some(1),
            16..=19 => Some(2),
            _ => None,
        }
    }

    pub(crate) fn upsert(self) -> Option<Upsert> {
        let is_by_auction = matches!(self.0, 17..=19);
        self.key_columns().map(|key_columns| Upsert { key_columns, is_by_auction })
    }

    /// Runs it on a file of events, with so many tasks in each step.
    ///
    /// q10 has no rows for `output`. For the file `events.bin`, it fills the folder `events.q10`.
    pub fn topology(self, file: &Path, parallelism: usize, output: Output) -> Topology {
        let flow = Flow::new().executors(parallelism);
        let (path, reader) = (file.into(), self.to_string());
        let events = &Events { flow: flow.clone(), path, parallelism, reader };
        match self.0 {
            0 => self.end(transforms::q0(events), output),
            1 => self.end(transforms::q1(events), output),
            2 => self.end(transforms::q2(events), output),
            3 => self.end(joins::q3(events), output),
            4 => self.end(winners::q4(events), output),
            5 => self.end(windows::q5(events), output),
            6 => self.end(winners::q6(events), output),
            7 => self.end(windows::q7(events), output),
            8 => self.end(windows::q8(events), output),
            9 => self.end(winners::q9(events), output),
            10 => transforms::q10(events, &file.with_extension("q10")),
            11 => self.end(windows::q11(events), output),
            12 => self.end(windows::q12(events), output),
            13 => self.end(joins::q13(events), output),
            14 => self.end(transforms::q14(events), output),
            15 => self.end(statistics::q15(events), output),
            16 => self.end(statistics::q16(events), output),
            17 => self.end(statistics::q17(events), output),
            18 => self.end(rankings::q18(events), output),
            19 => self.end(rankings::q19(events), output),
            20 => self.end(joins::q20(events), output),
            21 => self.end(transforms::q21(events), output),
            _ => self.end(transforms::q22(events), output),
        }
        flow.build()
    }

    fn end(self, rows: Stream<impl Row + 'static>, output: Output) {
        match output {
            Output::Lines(end) => end(rows.map(|row| row.line())),
            Output::Digest(digests) => {
                let mut tally = digests.tally(self.upsert());
                rows.for_each(move |row| tally.add(&row));
            }
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("q{}", self.0))
    }
}

impl FromStr for Query {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let query = Self::all().find(|query| query.to_string() == name);
        query.ok_or_else(|| format!("there is no query `{name}`; they are `q0` to `q22`"))
    }
}
