//! A folder of files, and ways to run a spout on them.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use storm_core::prelude::*;
use storm_files::{FileSpout, Line};
use storm_local::testkit::SpoutHarness;
use storm_local::{DeadLetter, RunError};
use storm_macros::{topology, tuple};
use tempfile::TempDir;
pub use test_support::{FOREVER, Log, assert_mentions, run, seeded};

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

    /// The lines of `log`, with their position in `position`.
    pub fn resumable(&self) -> FileSpout<String> {
        FileSpout::lines([self.path("log")]).resume_from(self.path("position"))
    }
}

pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(to_bytes).collect()
}

/// Runs a spout to its end, and returns its tuples.
pub fn read<T: Tuple>(spout: FileSpout<T>) -> Result<Vec<T>, RunError> {
    let output = Log::new();
    run(topology! {
        spout file = spout;
        bolt output = output.clone();
        file => output by global;
    })?;
    Ok(output.all())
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

pub fn harness(spout: FileSpout<String>) -> SpoutHarness<String> {
    SpoutHarness::new(spout, Config::default())
}

/// Takes all that a spout has now.
pub fn take(spout: &mut SpoutHarness<String>) -> Vec<Tracked<String>> {
    std::iter::from_fn(|| spout.next_tuple().pop()).collect()
}

/// Takes and acks all that a spout has now.
pub fn drain(spout: &mut SpoutHarness<String>) -> Vec<String> {
    let lines = take(spout).into_iter().map(|line| (line.clone(), spout.ack(line)).0);
    lines.collect()
}
