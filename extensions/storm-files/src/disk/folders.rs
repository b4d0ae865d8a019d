//! Lists folders, at most once a survey each, and finds the files that a log was rotated to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, mem};

use super::names::{self, Kinship};
use super::stamp::{FileId, Stamp, race};
use crate::durable::folder_of;

/// Linux gives up on a chain of symbolic links at the same length.
const MOST_LINKS: usize = 40;

/// A file that is named after a log.
pub struct Relative {
    pub path: PathBuf,
    pub stamp: Stamp,
    pub kinship: Kinship,
}

#[derive(Default)]
struct Listing {
    /// The folder's own, if it is sure to change when the folder does.
    stamp: Option<Stamp>,
    /// Regular files, by name.
    files: BTreeMap<String, PathBuf>,
    subfolders: Vec<PathBuf>,
}

type Inodes = HashMap<u64, (PathBuf, Stamp)>;

#[derive(Default)]
pub struct Folders {
    /// Where else rotated files are kept. A relative path starts at the log's folder.
    archive: Option<PathBuf>,
    current: HashMap<PathBuf, Arc<Listing>>,
    earlier: HashMap<PathBuf, Arc<Listing>>,
    inodes: HashMap<PathBuf, Inodes>,
}

impl Folders {
    pub fn new(archive: Option<PathBuf>) -> Self {
        Self { archive, ..Self::default() }
    }

    /// Has each folder looked at again when it is next needed.
    pub fn expire(&mut self) {
        self.earlier = mem::take(&mut self.current);
        self.inodes.clear();
    }

    /// Oldest first.
    pub fn relatives(&mut self, log: &Path) -> io::Result<Vec<Relative>> {
        let (name, mut relatives) = (names::of(log), Vec::<Relative>::new());
        let ranges = names::ranges(&name);
        let mut is_rotated_nearer = false;
        for (listing, is_subfolder) in self.around(log)? {
            if is_subfolder && listing.files.contains_key(&*name) {
                // That is another log of the same name.
                continue;
            }
            for (other, path) in
                ranges.iter().flat_map(|it| listing.files.range::<String, _>(&it.start..&it.end))
            {
                let Some(mut kinship) = Kinship::of(&name, other) else { continue };
                is_rotated_nearer |= kinship.is_certain && !is_subfolder;
                kinship.is_certain &= !(is_subfolder && is_rotated_nearer);
                let stamp = Stamp::at(path)?.ok_or_else(race)?;
                relatives.push(Relative { path: path.clone(), stamp, kinship });
            }
        }
        // Compression may give a file a new time, so a date counts first. File times are coarse, and
        // among equals a higher number is older.
        relatives.sort_by_cached_key(|Relative { path, stamp, kinship }| {
            let numbers = Reverse(names::numbers(&names::of(path)));
            (kinship.date.clone(), stamp.modified, numbers, path.clone())
        });
        Ok(relatives)
    }

    /// The file `id`, under any name, wherever the log's relatives could be.
    pub fn find(&mut self, log: &Path, id: FileId) -> io::Result<Option<(PathBuf, Stamp)>> {
        if !self.inodes.contains_key(folder_of(log)) {
            let listings = self.around(log)?;
            let files = listings.iter().flat_map(|(listing, _)| listing.files.values());
            let stamped = files.filter_map(|path| Some((path.clone(), Stamp::at(path).ok()??)));
            let inodes = stamped.map(|file| (file.1.id.inode, file)).collect();
            self.inodes.insert(folder_of(log).into(), inodes);
        }
        let found = self.inodes[folder_of(log)].get(&id.inode);
        Ok(found.filter(|(_, stamp)| id.may_be(stamp.id)).cloned())
    }

    /// The files that are named as `first` and `last` are, with numbers between theirs, in order.
    pub fn between(&mut self, first: &Path, last: &Path) -> io::Result<Vec<PathBuf>> {
        let (from, to) = (names::of(first), names::of(last));
        if first.parent() != last.parent() || names::shape(&from) != names::shape(&to) {
            return Ok(Vec::new());
        }
        let (shape, from, to) = (names::shape(&from), names::numbers(&from), names::numbers(&to));
        let listing = self.listing(folder_of(last))?;
        let series = listing.files.iter().filter(|(name, _)| names::shape(name) == shape);
        let mut files = Vec::from_iter(series.map(|(name, path)| (names::numbers(name), path)));
        files.retain(|(numbers, _)| from < *numbers && *numbers < to);
        files.sort();
        Ok(files.into_iter().map(|(_, path)| path.clone()).collect())
    }

    /// The log's folder, the archive, and then the subfolders, which are marked as such.
    fn around(&mut self, log: &Path) -> io::Result<Vec<(Arc<Listing>, bool)>> {
        let own = self.listing(folder_of(log))?;
        let archive = self.archive.as_ref().map(|archive| folder_of(log).join(archive));
        let mut listings = vec![(own.clone(), false)];
        if let Some(archive) = archive.as_ref().filter(|archive| *archive != folder_of(log)) {
            listings.push((self.listing(archive)?, false));
        }
        for folder in own.subfolders.iter().filter(|it| Some(*it) != archive.as_ref()) {
            // Most have nothing to do with the log, and need not be open to us.
            listings.extend(self.listing(folder).ok().map(|listing| (listing, true)));
        }
        Ok(listings)
    }

    fn listing(&mut self, folder: &Path) -> io::Result<Arc<Listing>> {
        if let Some(listing) = self.current.get(folder) {
            return Ok(listing.clone());
        }
        let listing = match (fs::metadata(folder), self.earlier.remove(folder)) {
            (Err(error), _) if error.kind() == ErrorKind::NotFound => Arc::default(),
            (Ok(now), Some(earlier)) if earlier.stamp == Some(Stamp::of(&now)) => earlier,
            (metadata, _) => Arc::new(Listing::read(folder, Stamp::of(&metadata?))?),
        };
        self.current.insert(folder.into(), listing.clone());
        Ok(listing)
    }
}

impl Listing {
    fn read(folder: &Path, stamp: Stamp) -> io::Result<Self> {
        let mut listing = Self { stamp: Some(stamp).filter(Stamp::is_settled), ..Self::default() };
        let entries = match fs::read_dir(folder) {
            // A file may be open to us in a folder that is not.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(Self::default()),
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            let kind = entry.file_type()?;
            if kind.is_dir() {
                listing.subfolders.push(entry.path());
            } else if kind.is_file() {
                listing.files.insert(entry.file_name().to_string_lossy().into(), entry.path());
            }
        }
        listing.subfolders.sort();
        Ok(listing)
    }
}

/// Follows symbolic links, even to a file that does not exist.
pub fn resolve(name: &Path) -> PathBuf {
    let mut path = name.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(target);
    }
    match (fs::canonicalize(folder_of(&path)), path.file_name()) {
        (Ok(folder), Some(name)) => folder.join(name),
        _ => path,
    }
}
