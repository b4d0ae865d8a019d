//! Calls a store: off the runtime's threads, through outages, and with errors that name it.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use storm_core::checkpoint::Store;
use storm_core::{Fault, catch_panic};
use tokio::time::Instant;
use tracing::Dispatch;
use tracing::subscriber::NoSubscriber;

use super::envelope::{Flaw, VERSION};
use super::names::Name;
use crate::error::RunError;

/// How many calls one job makes at once. It hides an object store's latency, and is no strain on a disk.
pub const CALLS_AT_ONCE: usize = 16;
/// One try a second is no load on a store, and its return is noticed soon.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));
const WARNING_PERIOD: Duration = Duration::from_secs(10);

pub struct Client {
    store: Arc<dyn Store>,
    pub is_simulated: bool,
    /// How long one call is tried for.
    patience: Duration,
    failures: AtomicU64,
    last_warning: Mutex<Option<Instant>>,
}

impl Client {
    pub fn new(store: Arc<dyn Store>, is_simulated: bool) -> Self {
        Self {
            store,
            is_simulated,
            patience: Duration::MAX,
            failures: AtomicU64::new(0),
            last_warning: Mutex::new(None),
        }
    }

    pub fn giving_up_after(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// How many calls have been made again. Each may yet take effect, however late.
    pub fn failures(&self) -> u64 {
        self.failures.load(Ordering::Relaxed)
    }

    /// Whether this very call made the file.
    pub async fn create(&self, name: Name, chunks: Arc<[Bytes]>) -> Result<bool, RunError> {
        self.persist(format!("create {name}"), move |store| {
            let chunks: Vec<_> = chunks.iter().map(|chunk| &chunk[..]).collect();
            store.create(&name.to_string(), &chunks)
        })
        .await
    }

    /// Whether the file now has these bytes. An attempt that reported an error may have made it.
    pub async fn create_or_find(&self, name: Name, chunks: Arc<[Bytes]>) -> Result<bool, RunError> {
        if self.create(name, chunks.clone()).await? {
            return Ok(true);
        }
        let is_same = |file: Bytes| {
            let rest =
                chunks.iter().try_fold(&file[..], |rest, chunk| rest.strip_prefix(&chunk[..]));
            rest.is_some_and(<[u8]>::is_empty)
        };
        Ok(self.read(name).await?.is_some_and(is_same))
    }

    pub async fn read(&self, name: Name) -> Result<Option<Bytes>, RunError> {
        let file = self.persist(format!("read {name}"), move |store| store.read(&name.to_string()));
        Ok(file.await?.map(Bytes::from))
    }

    /// Our own files, in order.
    pub async fn list(&self) -> Result<Vec<Name>, RunError> {
        let names = self.persist("list its files".into(), |store| store.list()).await?;
        let mut names: Vec<_> = names.iter().filter_map(|name| Name::parse(name)).collect();
        names.sort_unstable();
        Ok(names)
    }

    pub async fn remove(&self, name: Name) -> Result<(), RunError> {
        self.persist(format!("remove {name}"), move |store| store.remove(&name.to_string())).await
    }

    /// Removes a file that only takes up room. If that fails, a later listing finds it again.
    pub async fn try_remove(&self, name: Name) {
        if let Err(cause) = self.call(move |store| store.remove(&name.to_string())).await {
            self.warn(&format!("remove {name}"), &cause, "It will be removed later");
        }
    }

    /// Does work that may take long, such as the checksum of a large file.
    pub async fn offload<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        if self.is_simulated {
            let result = work();
            // As in a real run, the caller may be dropped before it learns the result.
            tokio::task::yield_now().await;
            return result;
        }
        match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
            Ok(result) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and will drop this future.
            Err(Err(_)) => std::future::pending().await,
        }
    }

    async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn Store) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let store = self.store.clone();
        self.offload(move || catch_panic(|| call(&*store))).await
    }

    /// Makes a call until it succeeds, or fails with more than an outage.
    async fn persist<T: Send + 'static>(
        &self,
        action: String,
        call: impl Fn(&dyn Store) -> Result<T, Fault> + Clone + Send + 'static,
    ) -> Result<T, RunError> {
        let (began, mut pause, mut has_warned) = (Instant::now(), PAUSES.0, false);
        loop {
            match self.call(call.clone()).await {
                Ok(result) => {
                    if has_warned {
                        let (store, lasted) = (self.name(), began.elapsed());
                        tracing::info!(
                            "the checkpoint store `{store}` is back, after {lasted:.1?}"
                        );
                    }
                    return Ok(result);
                }
                Err(cause) if cause.is_transient() && began.elapsed() < self.patience => {
                    self.failures.fetch_add(1, Ordering::Relaxed);
                    has_warned |= self.warn(&action, &cause, "Checkpoints wait until it can");
                }
                Err(cause) => return Err(RunError::Store { store: self.name(), action, cause }),
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(PAUSES.1);
        }
    }

    /// Returns whether it was time for another warning.
    fn warn(&self, action: &str, cause: &Fault, outlook: &str) -> bool {
        let mut last = self.last_warning.lock();
        let is_due = last.is_none_or(|last| last.elapsed() >= WARNING_PERIOD);
        if is_due {
            *last = Some(Instant::now());
            let store = self.name();
            let warning =
                format!("the checkpoint store `{store}` cannot {action}: {cause}. {outlook}");
            tracing::warn!("{warning}");
            // In a program that keeps no log, the run would seem to hang for no reason.
            if !self.is_simulated && tracing::dispatcher::get_default(Dispatch::is::<NoSubscriber>)
            {
                let _ = writeln!(io::stderr(), "warning: {warning}");
            }
        }
        is_due
    }

    pub fn name(&self) -> String {
        self.store.to_string()
    }

    pub fn flawed(&self, file: impl ToString, flaw: Flaw) -> RunError {
        let (store, file) = (self.name(), file.to_string());
        match flaw {
            Flaw::Damaged(flaw) => RunError::Damaged { store, file, flaw: flaw.into() },
            Flaw::Version(found) => RunError::StoreVersion { store, file, found, known: VERSION },
        }
    }

    pub fn missing(&self, file: impl ToString) -> RunError {
        self.flawed(file, Flaw::Damaged("is missing"))
    }

    pub fn fenced(&self) -> RunError {
        RunError::Fenced { store: self.name() }
    }

    pub fn superseded(&self) -> RunError {
        RunError::Superseded { store: self.name() }
    }
}
