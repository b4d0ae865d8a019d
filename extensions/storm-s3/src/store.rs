use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::mpsc;
use std::time::Duration;

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use storm_core::Fault;
use storm_core::checkpoint::Store;
use tokio::runtime::{Builder, Runtime};

use crate::faults::{Reply, classify};
use crate::setup::{self, SetupError};

/// How long the server may be silent.
const PATIENCE: Duration = Duration::from_secs(30);
/// An upload shows no progress, so it gets as long as it would take at this many bytes a second.
const SLOWEST_UPLOAD: u64 = 256 << 10;
/// The most that S3 takes in one request.
const LARGEST_FILE: u64 = 5 << 30;

/// A [`Store`] under one prefix of a bucket. Other objects there are left alone.
///
/// Making one sends no request.
pub struct S3Store {
    url: String,
    prefix: Path,
    client: AmazonS3,
    has_keys: bool,
    /// Connections belong to a runtime, and callers may have none. It is taken only by `drop`.
    runtime: Option<Runtime>,
}

impl S3Store {
    /// Takes `s3://BUCKET/PREFIX`, and reads the process's `AWS_*` variables.
    ///
    /// | Variable | Meaning |
    /// |---|---|
    /// | `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, `AWS_SESSION_TOKEN` | The keys. Without them it uses the role of the pod, container or instance |
    /// | `AWS_REGION` | By default, `us-east-1` |
    /// | `AWS_ENDPOINT_URL` | Another server than Amazon's |
    /// | `AWS_CA_BUNDLE` | A file of further certificates to trust |
    ///
    /// It also takes [`object_store`'s other variables](object_store::aws::AmazonS3ConfigKey). It reads nothing in `~/.aws`.
    ///
    /// # Errors
    /// If the URL or a variable is malformed.
    pub fn from_env(url: &str) -> Result<Self, SetupError> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::new(url, variables)
    }

    /// As [`from_env`](Self::from_env), with these variables in place of the process's.
    ///
    /// # Errors
    /// If the URL or a variable is malformed.
    pub fn new(
        url: &str,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Self, SetupError> {
        let variables: BTreeMap<String, String> = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
            .collect();
        let (bucket, prefix) = setup::parse_url(url)?;
        let client = setup::client(bucket, &variables)?;
        let runtime = Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("storm-s3")
            .enable_all()
            .build()
            .map_err(|cause| SetupError::new(format_args!("could not start a thread: {cause}")))?;
        let has_keys = variables.contains_key("AWS_ACCESS_KEY_ID");
        Ok(Self { url: url.into(), prefix, client, has_keys, runtime: Some(runtime) })
    }

    fn path(&self, name: &str) -> Path {
        self.prefix.clone().join(name)
    }

    /// Unlike `block_on`, this may be called on a thread of another runtime.
    fn wait_for<T: Send + 'static>(
        &self,
        call: impl Future<Output = Result<T, Fault>> + Send + 'static,
    ) -> Result<T, Fault> {
        let (sender, result) = mpsc::sync_channel(1);
        let runtime = self.runtime.as_ref().expect("it has not been dropped");
        runtime.spawn(async move { drop(sender.send(call.await)) });
        match result.recv().unwrap_or_else(|_| Err(Fault::new("the S3 client panicked"))) {
            Err(fault) if fault.is_transient() && !self.has_keys => Err(Fault::transient(
                format_args!("{fault}; if this machine has no role, set AWS_ACCESS_KEY_ID"),
            )),
            result => result,
        }
    }
}

impl Store for S3Store {
    fn create(&self, name: &str, chunks: &[&[u8]]) -> Result<bool, Fault> {
        let size: u64 = chunks.iter().map(|chunk| chunk.len() as u64).sum();
        if size > LARGEST_FILE {
            return Err(Fault::new(format_args!(
                "it has {size} bytes, and S3 takes 5 GiB at most; spread the state over more workers"
            )));
        }
        let (client, path, payload) = (self.client.clone(), self.path(name), chunks.concat());
        self.wait_for(async move {
            let put = client.put_opts(&path, payload.into(), PutMode::Create.into());
            match within(PATIENCE + Duration::from_secs(size / SLOWEST_UPLOAD), put).await? {
                Err(error)
                    if Reply::of(&error).is_some_and(|it| matches!(it.status, 304 | 412)) =>
                {
                    Ok(false)
                }
                result => result.map(|_| true).map_err(classify),
            }
        })
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        let (client, path) = (self.client.clone(), self.path(name));
        self.wait_for(async move {
            let Some(object) = if_found(within(PATIENCE, client.get(&path)).await?)? else {
                return Ok(None);
            };
            let mut file = Vec::with_capacity(object.meta.size.min(LARGEST_FILE) as usize);
            let mut chunks = object.into_stream();
            while let Some(chunk) = within(PATIENCE, chunks.try_next()).await?.map_err(classify)? {
                file.extend_from_slice(&chunk);
            }
            Ok(Some(file))
        })
    }

    fn list(&self) -> Result<Vec<String>, Fault> {
        let (client, prefix) = (self.client.clone(), self.prefix.clone());
        self.wait_for(async move {
            // It takes a request for each thousand files.
            let listing = within(4 * PATIENCE, client.list_with_delimiter(Some(&prefix))).await?;
            let objects = listing.map_err(classify)?.objects;
            Ok(objects.iter().filter_map(|it| it.location.filename()).map(Into::into).collect())
        })
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        let (client, path) = (self.client.clone(), self.path(name));
        self.wait_for(
            async move { if_found(within(PATIENCE, client.delete(&path)).await?).map(drop) },
        )
    }
}

async fn within<T>(limit: Duration, call: impl Future<Output = T>) -> Result<T, Fault> {
    let silent = |_| Fault::transient(format_args!("the server did not answer in {limit:?}"));
    tokio::time::timeout(limit, call).await.map_err(silent)
}

fn if_found<T>(result: object_store::Result<T>) -> Result<Option<T>, Fault> {
    let is_absent = |reply: Reply<'_>| reply.status == 404 && reply.code() != "NoSuchBucket";
    match result {
        Err(error) if Reply::of(&error).is_some_and(is_absent) => Ok(None),
        result => result.map(Some).map_err(classify),
    }
}

impl Drop for S3Store {
    fn drop(&mut self) {
        // A plain drop panics on a thread of another runtime.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Display for S3Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}

impl fmt::Debug for S3Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("S3Store").field(&self.url).finish()
    }
}
