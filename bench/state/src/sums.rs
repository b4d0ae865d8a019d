//! Sums by key, as fast as they go.

use std::hash::Hash;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use storm_core::StateKey;
use storm_core::prelude::*;
use storm_local::{Checkpoints, LocalCluster};
use storm_macros::{bolt, topology};

use crate::digest::Digest;
use crate::events::{Event, EventKey, Events, event_of};
use crate::timed::Operator;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Kind {
    Plain,
    Managed,
    Fallible,
    Unstored,
    Expiring,
    PlainText,
    ManagedText,
    Timed(Operator),
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain | Self::PlainText => "`HashMap`, no acking",
            Self::Managed | Self::ManagedText => "`State`",
            Self::Fallible => "`State`, in a bolt that returns a `Result`",
            Self::Unstored => "`State`, with no store",
            Self::Expiring => "`State`, with `expire_after` on each event",
            Self::Timed(job) => job.name(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Sums {
    pub kind: Kind,
    pub keys: u64,
    pub events: u64,
}

impl Sums {
    /// Returns the seconds from the submit to the end of the run, with its last checkpoint.
    pub fn run(&self) -> Result<f64> {
        let (seconds, digest) = self.measure(tempfile::tempdir()?.path())?;
        ensure!(digest == self.expected(), "the sums are wrong");
        Ok(seconds)
    }

    /// Returns those seconds and the digest, unchecked. Checkpoints go to `folder`.
    pub fn measure(&self, folder: &Path) -> Result<(f64, u64)> {
        let digest = Digest::default();
        macro_rules! of {
            ($key:ty, $bolt:expr) => {
                topology! {
                    spout events(executors = 2) = Events::<$key>::new(self.keys, self.events);
                    bolt sums(executors = 2) = $bolt;
                    events => sums by fields(key);
                }
            };
        }
        let topology = match self.kind {
            Kind::Plain => of!(u64, Plain(Default::default(), digest.clone())),
            Kind::PlainText => of!(String, Plain(Default::default(), digest.clone())),
            Kind::Managed | Kind::Unstored => of!(u64, Managed::<u64>::new(&digest)),
            Kind::ManagedText => of!(String, Managed::<String>::new(&digest)),
            Kind::Fallible => of!(u64, Fallible(digest.clone())),
            Kind::Timed(job) => job.topology(Events::new(self.keys, self.events), digest.clone()),
            Kind::Expiring => of!(u64, Expiring(digest.clone())),
        };
        let config = match self.kind {
            Kind::Plain | Kind::PlainText => Config::default().acking(false),
            Kind::Unstored => Config::default(),
            _ => Config::default().checkpoints(Checkpoints::folder(folder)),
        };
        let began = Instant::now();
        LocalCluster::new().submit("sums", config, topology)?.wait()?;
        Ok((began.elapsed().as_secs_f64(), digest.get()))
    }

    /// The digest, from one loop with no engine.
    pub fn expected(&self) -> u64 {
        let expected = Digest::default();
        let events = (0..self.events).map(|number| event_of::<u64>(number, self.keys));
        match self.kind {
            Kind::Timed(job) => job.compute(events, self.keys, &expected),
            _ => expected.add(events.map(|event| (event.key, event.value))),
        }
        expected.get()
    }
}

#[derive(Clone)]
struct Plain<K>(foldhash::HashMap<K, u64>, Digest);

#[bolt]
impl<K: EventKey + Hash + Eq> Plain<K> {
    fn execute(&mut self, event: Event<K>) {
        *self.0.entry(event.key).or_default() += event.value;
    }

    fn finish(&mut self) {
        self.1.add_all(self.0.iter());
    }
}

#[derive(Clone)]
struct Managed<K>(Digest, std::marker::PhantomData<K>);

#[bolt]
impl<K: EventKey + StateKey> Managed<K> {
    fn new(digest: &Digest) -> Self {
        Self(digest.clone(), std::marker::PhantomData)
    }

    fn execute(&mut self, event: Event<K>, sum: &mut State<K, u64>) {
        *sum.or_default() += event.value;
    }

    fn finish(&mut self, sum: &State<K, u64>) {
        self.0.add_all(sum.iter());
    }
}

#[derive(Clone)]
struct Fallible(Digest);

#[bolt]
impl Fallible {
    fn execute(&mut self, event: Event<u64>, sum: &mut State<u64, u64>) -> Result<(), &str> {
        let sum = sum.or_default();
        *sum = sum.checked_add(event.value).ok_or("the sum overflows")?;
        Ok(())
    }

    fn finish(&mut self, sum: &State<u64, u64>) {
        self.0.add_all(sum.iter());
    }
}

#[derive(Clone)]
struct Expiring(Digest);

#[bolt]
impl Expiring {
    fn execute(&mut self, event: Event<u64>, sum: &mut State<u64, u64>) {
        *sum.or_default() += event.value;
        sum.expire_after(Duration::from_secs(3_600));
    }

    fn finish(&mut self, sum: &State<u64, u64>) {
        self.0.add_all(sum.iter());
    }
}

#[test]
fn every_kind_gets_the_right_sums() {
    use Kind::*;
    let untimed = [Plain, Managed, Fallible, Unstored, Expiring, PlainText, ManagedText];
    for kind in untimed.into_iter().chain(crate::timed::ALL.map(Timed)) {
        Sums { kind, keys: 5_000, events: 30_000 }.run().unwrap();
    }
}
