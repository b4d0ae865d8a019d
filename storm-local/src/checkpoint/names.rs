//! The names of a store's files. A file with any other name is not ours.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Manifest(u64),
    Parts(FileId),
    Savepoint(SavepointName),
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

/// Text that any store can have in a file's name, padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SavepointName([u8; 64]);

impl SavepointName {
    pub fn new(text: &str) -> Option<Self> {
        let mut name = [0; 64];
        name.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        let is_plain =
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        (is_plain && name[0].is_ascii_alphanumeric()).then_some(Self(name))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("it is ASCII").trim_end_matches('\0')
    }
}

impl Name {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(name) = text.strip_prefix("storm-").and_then(|it| it.strip_suffix(".savepoint"))
        {
            return SavepointName::new(name).map(Self::Savepoint);
        }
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

    pub fn savepoint(&self) -> Option<SavepointName> {
        if let Self::Savepoint(name) = *self { Some(name) } else { None }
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
            Self::Savepoint(name) => write!(f, "storm-{}.savepoint", name.as_str()),
            Self::Marker => f.write_str("storm.store"),
        }
    }
}
