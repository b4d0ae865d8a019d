//! Savepoints: copies of a manifest, under a name, whose part files are not removed.
//!
//! A writer that takes one creates it and then looks for a later manifest. One that claims the store
//! creates its manifest and then looks for savepoints. So either the first learns that it is fenced, or
//! the second learns which files to keep.

use std::collections::BTreeSet;

use super::client::Client;
use super::manifest::Manifest;
use super::names::{FileId, Name, SavepointName};
use crate::error::RunError;

/// `None` if it has been removed.
pub async fn read(client: &Client, name: SavepointName) -> Result<Option<Manifest>, RunError> {
    let file = client.read(Name::Savepoint(name)).await?;
    let manifest = file.as_ref().map(Manifest::decode_savepoint).transpose();
    manifest.map_err(|flaw| client.flawed(Name::Savepoint(name), flaw))
}

/// The one that the user has named.
pub async fn find(client: &Client, name: &str) -> Result<SavepointName, RunError> {
    let known: Vec<_> = client.list().await?.iter().filter_map(Name::savepoint).collect();
    let found = known.iter().find(|known| known.as_str() == name);
    found.copied().ok_or_else(|| lacking(client, name, &known))
}

pub async fn named(client: &Client, name: &str) -> Result<Manifest, RunError> {
    read(client, find(client, name).await?).await?.ok_or_else(|| lacking(client, name, &[]))
}

fn lacking(client: &Client, name: &str, known: &[SavepointName]) -> RunError {
    let known = known.iter().map(|known| known.as_str().to_owned()).collect();
    RunError::NotInStore { store: client.name(), wanted: format!("savepoint `{name}`"), known }
}

/// Returns whether the name was free, or was taken for the same request by an attempt that was cut short.
pub async fn create(
    client: &Client,
    name: SavepointName,
    manifest: &Manifest,
) -> Result<bool, RunError> {
    while !client.create_or_find(Name::Savepoint(name), [manifest.encode()].into()).await? {
        match read(client, name).await {
            Ok(Some(other)) if other.nonce == manifest.nonce => {
                client.remove(Name::Savepoint(name)).await?;
            }
            Ok(None) => {}
            Ok(Some(_)) | Err(RunError::Damaged { .. }) => return Ok(false),
            Err(error) => return Err(error),
        }
    }
    Ok(true)
}

/// The files that the savepoints in a listing need.
pub async fn pinned(client: &Client, names: &[Name]) -> Result<BTreeSet<FileId>, RunError> {
    let mut files = BTreeSet::new();
    for name in names.iter().filter_map(Name::savepoint) {
        match read(client, name).await {
            Ok(manifest) => files.extend(manifest.iter().flat_map(Manifest::files)),
            // Nothing can start from it, which is no reason to end a run.
            Err(damage @ RunError::Damaged { .. }) => {
                tracing::warn!("a savepoint is lost: {damage}")
            }
            Err(error) => return Err(error),
        }
    }
    Ok(files)
}
