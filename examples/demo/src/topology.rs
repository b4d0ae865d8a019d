//! Parses clicks, finds each one's country, and counts the visits by page and by country.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::thread;
use std::time::Duration;

use storm_core::prelude::*;
use storm_local::Reliable;
use storm_macros::{bolt, topology, tuple};

use crate::clicks;

const COUNTRIES: [&str; 7] = ["BR", "DE", "IN", "JP", "KE", "MX", "US"];
const ONE_TIMEOUT_IN: u64 = 5_000;
/// Early, so that there is an error to look at.
const FIRST_TIMEOUT: u64 = 100;

#[tuple]
struct Click {
    id: u64,
    #[redact]
    address: Ipv4Addr,
    page: CompactString,
}

#[tuple]
struct Visit {
    page: CompactString,
    country: CompactString,
}

#[tuple]
struct Total {
    key: CompactString,
    visits: u64,
}

pub fn build(clicks: u64, lookup: Duration) -> Topology {
    let second = Duration::from_secs(1);
    topology! {
        spout clicks = Reliable::iter((0..clicks).map(clicks::line));
        bolt parse(executors = 2) = Parse;
        // The bottleneck. Its spare tasks leave room for a rebalance.
        bolt locate(executors = 1, tasks = 8) = Locate { lookup, calls: 0 };
        bolt pages(executors = 2, tasks = 4, tick = second) = Count::by(|visit| visit.page);
        bolt countries(executors = 2, tick = second) = Count::by(|visit| visit.country);
        bolt report = Report::default();
        bolt quarantine = Quarantine;

        clicks         => parse      by shuffle;
        parse          => locate     by shuffle;
        parse.rejected => quarantine by shuffle;
        locate         => pages      by fields(page);
        locate         => countries  by fields(country);
        pages          => report     by global;
        countries      => report     by global;
    }
}

#[derive(Clone)]
struct Parse;

#[bolt]
impl Parse {
    fn execute(&mut self, line: String, out: &mut Out<Click>, rejected: &mut Out<String>) {
        match Self::read(&line) {
            Some(click) => out.emit(click),
            None => rejected.emit(line),
        }
    }

    fn read(line: &str) -> Option<Click> {
        let mut words = line.split(' ');
        let (id, address) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Click { id, address, page: words.next()?.into() })
    }
}

/// Stands for a blocking call to a slow service, which now and then fails.
#[derive(Clone)]
struct Locate {
    lookup: Duration,
    calls: u64,
}

#[bolt]
impl Locate {
    fn execute(&mut self, click: Click, out: &mut Out<Visit>) -> Result<(), Fault> {
        thread::sleep(self.lookup);
        self.calls += 1;
        if self.calls % ONE_TIMEOUT_IN == FIRST_TIMEOUT {
            return Err(Fault::new("the location service timed out"));
        }
        let country = COUNTRIES[click.address.to_bits() as usize % COUNTRIES.len()];
        out.emit(Visit { page: click.page, country: country.into() });
        Ok(())
    }
}

/// Counts visits since its last tick.
#[derive(Clone)]
struct Count {
    key: fn(Visit) -> CompactString,
    visits: BTreeMap<CompactString, u64>,
}

#[bolt]
impl Count {
    fn by(key: fn(Visit) -> CompactString) -> Self {
        Self { key, visits: BTreeMap::new() }
    }

    fn execute(&mut self, visit: Visit) {
        *self.visits.entry((self.key)(visit)).or_default() += 1;
    }

    fn tick(&mut self, out: &mut Out<Total>) {
        self.hand_on(out);
    }

    fn finish(&mut self, out: &mut Out<Total>) {
        self.hand_on(out);
    }

    fn hand_on(&mut self, out: &mut Out<Total>) {
        while let Some((key, visits)) = self.visits.pop_first() {
            out.emit(Total { key, visits });
        }
    }
}

#[derive(Clone, Default)]
struct Report(BTreeMap<CompactString, u64>);

#[bolt]
impl Report {
    fn execute(&mut self, total: Total) {
        *self.0.entry(total.key).or_default() += total.visits;
    }

    fn finish(&mut self) {
        self.0.iter().for_each(|(key, visits)| println!("{key} : {visits}"));
    }
}

#[derive(Clone)]
struct Quarantine;

#[bolt]
impl Quarantine {
    fn execute(&mut self, _line: String) {}
}
