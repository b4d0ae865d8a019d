//! Counts a simulation's steps, so that it can be stopped after any of them.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use storm_core::checkpoint::Store;
use storm_core::{Config, Fault};
use tokio::sync::Notify;

/// All its users are on one thread.
pub struct Steps {
    left: AtomicU64,
    allowed: Notify,
    used_up: Notify,
}

impl Steps {
    pub fn unlimited() -> Arc<Self> {
        Arc::new(Self { left: u64::MAX.into(), allowed: Notify::new(), used_up: Notify::new() })
    }

    /// Waits until an executor may take a step.
    pub async fn take(&self) {
        while self.left.load(Relaxed) == 0 {
            self.allowed.notified().await;
        }
        self.count();
    }

    pub fn allow(&self, steps: u64) {
        self.left.store(steps, Relaxed);
        self.allowed.notify_waiters();
    }

    pub async fn used_up(&self) {
        while self.left.load(Relaxed) > 0 {
            self.used_up.notified().await;
        }
    }

    /// Has each call of the configuration's store count as a step.
    pub fn count_calls(self: &Arc<Self>, config: Config) -> Config {
        let Some(mut policy) = config.checkpoint_policy().cloned() else { return config };
        policy.store = policy.store.map(|store| Arc::new(Counted(store, self.clone())) as _);
        config.checkpoints(policy)
    }

    fn count(&self) {
        let left = self.left.load(Relaxed).saturating_sub(1);
        self.left.store(left, Relaxed);
        if left == 0 {
            self.used_up.notify_waiters();
        }
    }
}

/// A call cannot wait for its step. But its caller then yields, so the simulation stops before the next.
struct Counted(Arc<dyn Store>, Arc<Steps>);

impl Counted {
    fn store(&self) -> &dyn Store {
        self.1.count();
        &*self.0
    }
}

impl Store for Counted {
    fn create(&self, name: &str, chunks: &[&[u8]]) -> Result<bool, Fault> {
        self.store().create(name, chunks)
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        self.store().read(name)
    }

    fn list(&self) -> Result<Vec<String>, Fault> {
        self.store().list()
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        self.store().remove(name)
    }
}

impl Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
