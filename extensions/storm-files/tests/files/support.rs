//! A folder of files, and ways to run a spout on them.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use flate2::Compression;
use flate2::write::GzEncoder;
use storm_core::prelude::*;
use storm_files::{FileSpout, Line};
use storm_local::testkit::SpoutHarness;
use storm_local::{DeadLetter, RunError};
use storm_macros::{topology, tuple};
use tempfile::TempDir;
pub use test_support::{FOREVER, Log, assert_mentions, run, secs, seeded};

#[tuple]
#[derive(PartialEq)]
pub struct Order {
    pub id: u64,
    pub item: String,
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Truncates the file, if there is one.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let mut file = File::options().append(true).open(self.path(name)).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub fn copy(&self, from: &str, to: &str) {
        fs::copy(self.path(from), self.path(to)).unwrap();
    }

    /// Compresses a file and removes it. As with the kubelet, the result has a time of its own.
    pub fn gzip(&self, name: &str) {
        self.write(&format!("{name}.gz"), gzip(fs::read(self.path(name)).unwrap()));
        self.remove(name);
    }

    /// Has a file modified so many seconds after a moment long ago.
    pub fn date(&self, name: &str, seconds: u64) {
        let file = File::open(self.path(name)).unwrap();
        file.set_modified(UNIX_EPOCH + secs(1_700_000_000 + seconds)).unwrap();
    }

    /// The lines of `log`, with their position in `position`.
    pub fn resumable(&self) -> FileSpout<String> {
        FileSpout::lines([self.path("log")]).resume_from(self.path("position"))
    }
}

pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(to_bytes).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Runs a spout to its end, and returns its tuples.
pub fn read<T: Tuple>(spout: FileSpout<T>) -> Result<Vec<T>, RunError> {
    let (tuples, outcome) = read_all_the_same(spout);
    outcome.map(|()| tuples)
}

/// As `read`, with the tuples of a run that is no success.
pub fn read_all_the_same<T: Tuple>(spout: FileSpout<T>) -> (Vec<T>, Result<(), RunError>) {
    let output = Log::new();
    let outcome = run(topology! {
        spout file = spout;
        bolt output = output.clone();
        file => output by global;
    });
    (output.all(), outcome.map(drop))
}

pub fn read_with_letters<T: Tuple>(spout: FileSpout<T>) -> (Vec<T>, Vec<DeadLetter<Line>>) {
    let (output, letters) = (Log::new(), Log::new());
    let topology = topology! {
        spout file = spout;
        bolt output = output.clone();
        bolt letters = letters.clone();
        file => output by global;
        file.dead_letters => letters by global;
    };
    run(topology).unwrap();
    (output.all(), letters.all())
}

pub fn harness<T: Tuple>(spout: FileSpout<T>) -> SpoutHarness<T> {
    SpoutHarness::new(spout, Config::default())
}

/// Takes all that a spout has now.
pub fn take<T: Tuple>(spout: &mut SpoutHarness<T>) -> Vec<Tracked<T>> {
    std::iter::from_fn(|| spout.next_tuple().pop()).collect()
}

/// Takes and acks all that a spout has now.
pub fn drain<T: Tuple>(spout: &mut SpoutHarness<T>) -> Vec<T> {
    let lines = take(spout).into_iter().map(|line| (line.clone(), spout.ack(line)).0);
    lines.collect()
}

/// As `drain`, but lets enough time pass for every writer to be taken to have finished.
pub fn drain_for_long<T: Tuple>(spout: &mut SpoutHarness<T>) -> Vec<T> {
    let mut tuples = drain(spout);
    for _ in 0..3 {
        spout.advance(secs(61));
        tuples.extend(drain(spout));
    }
    tuples
}
