//! The files that one input names: itself, all that a folder holds, or those that fit a pattern.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use storm_core::Context;
use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::xxh3_64;

use super::names;
use super::stamp::Stamp;
use crate::durable::folder_of;

/// As in a shell.
const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

pub struct Selection {
    pub path: PathBuf,
    /// Its leading part that has no wildcards.
    base: PathBuf,
    /// The rest, if there is any.
    pattern: Option<Pattern>,
    /// The pattern's parts up to any `**`, which spare the walk most folders.
    levels: Vec<Pattern>,
    depth: usize,
}

pub struct Found {
    pub name: PathBuf,
    pub stamp: Stamp,
}

impl Selection {
    /// A name that exists is taken as it is, whatever characters it has.
    pub fn new(path: PathBuf) -> io::Result<Self> {
        let has_wildcards = |path: &Path| path.to_string_lossy().contains(['*', '?', '[']);
        let mut literal = path.ancestors().filter(|part| !has_wildcards(part) || part.exists());
        let base = literal.next().unwrap_or(Path::new("")).to_owned();
        let rest = path.strip_prefix(&base).expect("an ancestor");
        let parse = |text: &str| {
            Pattern::new(text).map_err(|error| {
                io::Error::other(format!("it is neither a file nor a pattern ({})", error.msg))
            })
        };
        let parts = Vec::from_iter(rest.iter().map(|part| part.to_string_lossy()));
        let pattern = (!parts.is_empty()).then(|| parse(&parts.join("/"))).transpose()?;
        let levels = parts.iter().take_while(|part| *part != "**").map(|part| parse(part));
        let levels: Vec<_> = levels.collect::<Result<_, _>>()?;
        let depth =
            if pattern.is_some() && levels.len() == parts.len() { parts.len() } else { usize::MAX };
        Ok(Self { path, base, pattern, levels, depth })
    }

    pub fn is_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    /// Whether it stands for several files, however many there are now.
    pub fn is_several(&self) -> bool {
        self.is_pattern() || self.path.is_dir()
    }

    /// Whether a file of this name would be one of its files.
    pub fn covers(&self, name: &Path) -> bool {
        let Ok(rest) = name.strip_prefix(&self.base) else { return false };
        self.pattern.as_ref().is_none_or(|it| it.matches_with(&rest.to_string_lossy(), MATCHING))
    }

    /// Its regular files, oldest first, each once however many links it has. What cannot be looked at
    /// goes to `on_error`.
    pub fn list(&self, mut on_error: impl FnMut(&Path, io::Error)) -> Vec<Found> {
        let mut files = Vec::new();
        let mut add = |name: &Path, stamp: io::Result<Option<Stamp>>| match stamp {
            Ok(stamp) => files.extend(stamp.map(|stamp| Found { name: name.into(), stamp })),
            Err(error) => on_error(name, error),
        };
        if !self.is_several() {
            add(&self.path, Stamp::at(&self.path));
            return files;
        }
        let is_here = self.base.as_os_str().is_empty();
        let root = if is_here { Path::new(".") } else { &self.base };
        let walk = WalkDir::new(root).follow_links(true).min_depth(1).max_depth(self.depth);
        for entry in walk.into_iter().filter_entry(|entry| self.may_lead_to_a_file(entry)) {
            let (path, error) = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => (entry.into_path(), None),
                // A link back to a folder that is being walked is an error with no cause.
                Err(error) => {
                    match (error.path().unwrap_or(root).to_owned(), error.into_io_error()) {
                        (path, Some(error)) if error.kind() != ErrorKind::NotFound => {
                            (path, Some(error))
                        }
                        _ => continue,
                    }
                }
            };
            let name = path.strip_prefix(root).ok().filter(|_| is_here).unwrap_or(&path);
            match error {
                Some(error) if self.covers(name) || fs::metadata(name).is_ok() => {
                    add(name, Err(error))
                }
                None if self.covers(name) => add(name, Stamp::at(name)),
                _ => {}
            }
        }
        files.sort_by_cached_key(|Found { name, stamp }| {
            (stamp.modified, names::numbers(&name.to_string_lossy()), name.clone())
        });
        let mut seen = HashSet::new();
        files.retain(|file| !cfg!(unix) || seen.insert(file.stamp.id));
        files
    }

    fn may_lead_to_a_file(&self, entry: &DirEntry) -> bool {
        let name = entry.file_name().to_string_lossy();
        match entry.depth().checked_sub(1).map(|level| self.levels.get(level)) {
            None => true,
            Some(Some(level)) => level.matches_with(&name, MATCHING),
            Some(None) => {
                !name.starts_with('.') || (self.is_pattern() && !entry.file_type().is_dir())
            }
        }
    }
}

/// Which files are one task's.
#[derive(Clone, Copy)]
pub struct Share {
    task: u64,
    tasks: u64,
}

impl Share {
    pub const ALL: Self = Self { task: 0, tasks: 1 };

    pub fn of(ctx: &Context) -> Self {
        Self { task: ctx.task_index() as u64, tasks: ctx.task_count() as u64 }
    }

    /// For an input that is one file or stream, by its place in the list.
    pub fn has_input(self, index: usize) -> bool {
        index as u64 % self.tasks == self.task
    }

    /// For one of several files. It goes by the name, since tasks list a folder at different times.
    pub fn has_file(self, name: &Path) -> bool {
        xxh3_64(name.as_os_str().as_encoded_bytes()) % self.tasks == self.task
    }

    /// As `has_file`, but a log and what it is rotated to are the same task's.
    pub fn has_log(self, name: &Path) -> bool {
        self.tasks == 1 || {
            let file = names::of(name);
            let stem = file.split(|it: char| it == '.' || it.is_ascii_digit()).next().unwrap_or("");
            self.has_file(&folder_of(name).join(stem.trim_end_matches(['-', '_'])))
        }
    }
}
