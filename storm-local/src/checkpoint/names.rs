//! The names of a store's files. A file with any other name is not ours.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Manifest(u64),
    Parts(FileId),
    /// Made after the first manifest and never removed, so that a store that has lost its manifest
    /// does not pass for a new one.
    Marker,
}

/// One part file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId {
    pub generation: u64,
    pub barrier: u64,
    pub worker: usize,
    /// The state's number among those of that worker.
    pub state: usize,
}

impl Name {
    pub fn parse(text: &str) -> Option<Self> {
        let (stem, extension) = text.strip_prefix("storm")?.split_once('.')?;
        let numbers = stem.split('-').skip(1).map(|number| number.parse().ok());
        let name = match (extension, &numbers.collect::<Option<Vec<u64>>>()?[..]) {
            ("manifest", &[number]) => Self::Manifest(number),
            ("parts", &[generation, barrier, worker, state]) => {
                let (worker, state) = (worker.try_into().ok()?, state.try_into().ok()?);
                Self::Parts(FileId { generation, barrier, worker, state })
            }
            ("store", []) => Self::Marker,
            _ => return None,
        };
        (name.to_string() == text).then_some(name)
    }

    pub fn manifest_number(&self) -> Option<u64> {
        if let Self::Manifest(number) = *self { Some(number) } else { None }
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Manifest(number) => write!(f, "storm-{number:012}.manifest"),
            Self::Parts(FileId { generation, barrier, worker, state }) => {
                write!(f, "storm-{generation:06}-{barrier:012}-{worker}-{state}.parts")
            }
            Self::Marker => f.write_str("storm.store"),
        }
    }
}
