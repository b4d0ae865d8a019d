//! The chain of manifests, which lets only one process commit.
//!
//! To commit or to claim the store is to create manifest *n* + 1, having read or written *n*. The store
//! lets only one process do that. But old manifests are removed, so a process that wakes from a long
//! freeze can find its next number free again.
//!
//! So manifests are removed lowest first, and a writer checks, after creating *n* + 1, that *n* is
//! still there. If it is, *n* + 1 cannot have been used before. Only then does the writer remove *n*, and only
//! after that do sinks commit. A store that loses its latest manifest thus has no older one to fall back on.
//!
//! That check is fooled if *n* itself came back, through a late request or another woken process.
//! Wherever that could be, the writer also lists the store, and looks for a greater number.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use storm_core::Fault;
use tokio::task::JoinHandle;

use super::client::{CALLS_AT_ONCE, Client};
use super::envelope::{self, Flaw};
use super::manifest::Manifest;
use super::names::{FileId, Name};
use super::savepoint;
use crate::error::RunError;

/// Listing a large store takes many requests, so it is searched for orphans once in this many commits.
const LISTING_PERIOD: u64 = 32;
/// A listing is not atomic, and can miss a manifest while it is being replaced.
pub const LISTINGS_BEFORE_MISSING: usize = 3;

/// A manifest that is in the store, or was.
pub struct Link {
    pub manifest: Arc<Manifest>,
    bytes: Bytes,
    /// Whether this process made it with one request, so that nothing can bring it back once it is removed.
    is_made_once: bool,
}

impl Link {
    fn name(&self) -> Name {
        Name::Manifest(self.manifest.number)
    }
}

/// The latest manifest, unless the store is new.
pub async fn latest(client: &Client) -> Result<Option<Link>, RunError> {
    let (mut sought, mut misses) = (None, 0);
    while misses < LISTINGS_BEFORE_MISSING {
        let names = client.list().await?;
        if names.is_empty() {
            return Ok(None);
        }
        let last = last_number(&names);
        if let Some(number) = last
            && let Some(bytes) = client.read(Name::Manifest(number)).await?
        {
            let manifest = Manifest::decode(number, &bytes)
                .map_err(|flaw| client.flawed(Name::Manifest(number), flaw))?;
            return Ok(Some(Link { manifest: Arc::new(manifest), bytes, is_made_once: false }));
        }
        misses = if last == sought { misses + 1 } else { 1 };
        sought = last;
    }
    Err(client.missing("its manifest"))
}

/// Whether the store has gone on from this manifest.
pub async fn is_replaced(client: &Client, number: u64) -> Result<bool, RunError> {
    Ok(last_number(&client.list().await?) > Some(number))
}

fn last_number(names: &[Name]) -> Option<u64> {
    names.iter().filter_map(Name::manifest_number).max()
}

/// Fails unless the manifest is still in the store.
pub async fn confirm(client: &Client, link: &Link) -> Result<(), RunError> {
    confirm_up_to(client, link, link.manifest.number).await
}

/// `own` is the greatest number that is no sign of another writer.
async fn confirm_up_to(client: &Client, link: &Link, own: u64) -> Result<(), RunError> {
    match client.read(link.name()).await? {
        Some(bytes) if bytes == link.bytes => Ok(()),
        _ if is_replaced(client, own).await? => Err(client.fenced()),
        Some(_) => Err(client.flawed(link.name(), Flaw::Damaged("has been changed"))),
        None => Err(client.missing(link.name())),
    }
}

/// Marks the store as used, and refuses it if it lets a file be created twice.
pub async fn probe(client: &Client) -> Result<(), RunError> {
    let marker: Arc<[Bytes]> = envelope::seal(&(), Vec::new()).into();
    if client.create(Name::Marker, marker.clone()).await?
        && client.create(Name::Marker, marker).await?
    {
        return Err(RunError::Store {
            store: client.name(),
            action: format!("refuse to create {} twice", Name::Marker),
            cause: Fault::new("it ignores conditional writes, so two runs could both commit"),
        });
    }
    Ok(())
}

/// Adds manifests, and removes the files that they make needless.
#[derive(Default)]
pub struct Appender {
    sweep: Option<JoinHandle<()>>,
    /// The files that savepoints need, as of the last listing or savepoint.
    pub pinned: BTreeSet<FileId>,
}

impl Appender {
    /// Makes `next` the latest checkpoint, or fails as fenced if `base` no longer was.
    pub async fn append(
        &mut self,
        client: &Arc<Client>,
        base: Option<&Link>,
        next: Manifest,
    ) -> Result<Link, RunError> {
        let (bytes, failures) = (next.encode(), client.failures());
        if !client.create_or_find(Name::Manifest(next.number), [bytes.clone()].into()).await? {
            return Err(client.fenced());
        }
        let is_made_once = client.failures() == failures;
        if let Some(base) = base {
            confirm_up_to(client, base, next.number).await?;
        }

        let is_routine = next.barrier.is_some()
            && !next.is_finished
            && !next.number.is_multiple_of(LISTING_PERIOD);
        let names = match base {
            Some(base) if is_routine && base.is_made_once => {
                base.manifest.files().into_iter().map(Name::Parts).chain([base.name()]).collect()
            }
            _ => {
                let names = client.list().await?;
                self.pinned = savepoint::pinned(client, &names).await?;
                names
            }
        };
        if last_number(&names) > Some(next.number) {
            return Err(client.fenced());
        }

        // No later manifest can name any of these, so it is safe to go on even if fenced by now.
        let (live, mut garbage) = (next.files(), Vec::new());
        for name in names {
            match name {
                Name::Manifest(number) if number < next.number => client.remove(name).await?,
                Name::Parts(id) if self.pinned.contains(&id) => {}
                Name::Parts(id) if !live.contains(&id) && !next.precedes(id) => garbage.push(name),
                _ => {}
            }
        }
        self.sweep(client, garbage, next.is_finished).await;
        Ok(Link { manifest: Arc::new(next), bytes, is_made_once })
    }

    /// Removes files in the background. It waits for the sweep before, so that they cannot pile up.
    async fn sweep(&mut self, client: &Arc<Client>, garbage: Vec<Name>, is_last: bool) {
        if let Some(earlier) = self.sweep.take() {
            let _ = earlier.await;
        }
        let (is_inline, client) = (is_last || client.is_simulated, client.clone());
        let sweep = async move {
            stream::iter(garbage)
                .for_each_concurrent(CALLS_AT_ONCE, |it| client.try_remove(it))
                .await;
        };
        if is_inline {
            sweep.await;
        } else {
            self.sweep = Some(tokio::spawn(sweep));
        }
    }
}
