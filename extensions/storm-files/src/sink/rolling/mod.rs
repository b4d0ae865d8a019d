//! A folder of files, each written by one task and hidden until it is finished.

mod folder;
mod group;
mod name;
mod owner;
mod published;
mod site;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use folder::Folder;
pub use group::Group;
use owner::Owner;
pub use published::PublishedFolder;
use site::{Limits, Site};
use storm_core::{CompactString, Context, Fault, Secrets, Tuple};

use super::format::Format;
use crate::durable::create_folder;

type Namer<T> = dyn Fn(&T) -> Result<CompactString, Fault> + Send + Sync;

/// The files of a sink that rolls: where they go, what they are called, and when each is finished.
///
/// A file is hidden by a leading dot until it is finished, and never changes after that. Its name
/// ends in the time that it was begun and a number of its own, so that no other task or run
/// overwrites it: `orders-20241231T235900Z-5f3a9c01-000042.jsonl`.
///
/// ```
/// # use std::time::Duration;
/// # use storm_files::{JsonLinesSink, Rolling};
/// #[storm_macros::tuple]
/// struct Order { shop: String, cents: u64 }
///
/// let files = Rolling::in_folder("archive")
///     .named(|order: &Order| [format!("shop={}", order.shop), "orders".to_owned()])
///     .max_age(Duration::from_secs(300));
/// let sink = JsonLinesSink::rolling(files);
/// ```
#[must_use]
#[derive(Clone)]
pub struct Rolling<T> {
    folder: PathBuf,
    namer: Option<Arc<Namer<T>>>,
    limits: Limits,
}

impl<T: Tuple> Rolling<T> {
    /// Files whose names begin with `part`, in this folder. It is created if it is missing.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        let limits = Limits { bytes: 128 << 20, age: Duration::from_secs(60) };
        Self { folder: folder.into(), namer: None, limits }
    }

    /// Names a tuple's file in parts: any subfolders, and then the start of the file's own name.
    ///
    /// A part is always one name inside the folder. A `/`, a leading dot and the like are escaped as
    /// in a URL. A part of over 190 bytes fails its tuple.
    pub fn named<P>(self, parts: impl Fn(&T) -> P + Send + Sync + 'static) -> Self
    where
        P: IntoIterator<Item: Display>,
    {
        Self { namer: Some(Arc::new(move |tuple| name::join(parts(tuple)))), ..self }
    }

    /// Finishes a file before it grows past this size (128 MiB). A larger record has a file to itself.
    pub fn max_bytes(self, bytes: u64) -> Self {
        Self { limits: Limits { bytes, ..self.limits }, ..self }
    }

    /// Finishes a file this long after it was begun (a minute), even if no more tuples come.
    pub fn max_age(self, age: Duration) -> Self {
        Self { limits: Limits { age, ..self.limits }, ..self }
    }

    /// Makes the folder, and finishes the files that dead tasks have left in it.
    pub(super) fn open(&self, format: Format, ctx: &Context) -> Result<Site, Fault> {
        let site = Site {
            path: self.folder.clone(),
            format,
            limits: self.limits,
            shown: |name| Secrets::of_input::<T>([name]).scrub(name),
            finished: ctx.counter("files"),
            ctx: ctx.clone(),
        };
        create_folder(&site.path)
            .and_then(|()| Owner::recover(&site.path, format))
            .and_then(|()| PublishedFolder::recover(&site))
            .map_err(|error| site.away(&error))?;
        Ok(site)
    }

    #[inline]
    pub(super) fn name_of(&self, tuple: &T) -> Result<CompactString, Fault> {
        self.namer.as_ref().map_or(Ok(CompactString::const_new("part")), |namer| namer(tuple))
    }

    /// How often to look for files that are old enough.
    pub(super) fn check_period(&self) -> Duration {
        (self.limits.age / 20).clamp(Duration::from_millis(10), Duration::from_secs(1))
    }
}
