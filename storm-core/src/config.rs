use std::any::type_name;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::checkpoint::Policy;
use crate::hook::{TaskHook, WorkerHook};

type Maker<H> = Arc<dyn Fn() -> Box<H> + Send + Sync>;

/// How to run a topology.
///
/// ```
/// # use std::time::Duration;
/// # use storm_core::Config;
/// let config = Config::default().message_timeout(Duration::from_secs(5)).set("top.words", 10);
/// assert_eq!(config.get::<usize>("top.words").unwrap(), Some(10));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Config {
    settings: Settings,
    user: BTreeMap<String, String>,
    pub(crate) checkpoints: Option<Policy>,
    pub(crate) task_hooks: Vec<Maker<dyn TaskHook>>,
    pub(crate) worker_hooks: Vec<Maker<dyn WorkerHook>>,
}

/// The values in a [`Config`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// See [`Config::message_timeout`].
    pub message_timeout: Duration,
    /// See [`Config::max_pending`].
    pub max_pending: Option<usize>,
    /// See [`Config::acking`].
    pub acking: bool,
    /// See [`Config::workers`].
    pub workers: usize,
    /// See [`Config::debug`].
    pub debug: bool,
    /// See [`Config::queue_capacity`].
    pub queue_capacity: usize,
    /// See [`Config::give_up_after`].
    pub give_up_after: Duration,
    /// See [`Config::shared_pool`].
    pub shared_pool: bool,
    /// See [`Config::metrics_window`].
    pub metrics_window: Duration,
    /// Whether [`Config::shared_pool`] was given `false`, rather than left alone.
    pub own_threads: bool,
}

/// A key of your own does not hold what [`Config::get`] was asked for.
#[derive(Clone, Debug, thiserror::Error)]
#[error("config key `{key}` must hold a `{wanted}`: {cause}")]
pub struct BadSetting {
    key: String,
    wanted: &'static str,
    cause: String,
}

impl BadSetting {
    /// The key that was asked for.
    pub fn key(&self) -> &str {
        &self.key
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            message_timeout: Duration::from_secs(30),
            max_pending: None,
            acking: true,
            workers: 1,
            debug: false,
            queue_capacity: 131_072,
            give_up_after: Duration::from_secs(60),
            shared_pool: false,
            metrics_window: Duration::from_secs(10),
            own_threads: false,
        }
    }
}

impl Config {
    /// How long a tree may show no life before it fails (30 s). Waiting in the queue of a bolt that
    /// is making progress counts as life.
    pub fn message_timeout(mut self, timeout: Duration) -> Self {
        self.settings.message_timeout = timeout;
        self
    }

    /// Stops asking a spout task for tuples while this many of its trees are pending. There is no
    /// limit by default, because backpressure already bounds the queues.
    pub fn max_pending(mut self, trees: usize) -> Self {
        self.settings.max_pending = Some(trees);
        self
    }

    /// With `false`, nothing is tracked, and a spout's `ack` follows each emit at once.
    pub fn acking(mut self, acking: bool) -> Self {
        self.settings.acking = acking;
        self
    }

    /// How many workers share the executors (1). Tuples are serialised between workers.
    pub fn workers(mut self, workers: usize) -> Self {
        self.settings.workers = workers;
        self
    }

    /// Logs every emit, ack and fail through `tracing`, at the info level.
    pub fn debug(mut self, debug: bool) -> Self {
        self.settings.debug = debug;
        self
    }

    /// The most tuples that may wait for one task before its senders pause (131,072). Few tasks
    /// come near it: a slow one accepts 100 ms of work, and a fast one 1,024 tuples or 1 to 25 ms of its
    /// traffic. Large tuples fill a queue sooner, at 16 MB or less.
    pub fn queue_capacity(mut self, tuples: usize) -> Self {
        self.settings.queue_capacity = tuples;
        self
    }

    /// Ends the run once a spout task has had nothing but failures for this long (60 s).
    pub fn give_up_after(mut self, time: Duration) -> Self {
        self.settings.give_up_after = time;
        self
    }

    /// With `true`, runs every executor on the cluster's tokio pool. Use that only when no component
    /// blocks. With `false`, keeps each on a thread of its own, as thread-local state needs.
    ///
    /// If it is not called, an executor starts on its own thread, and shares one while it is quick.
    pub fn shared_pool(mut self, shared: bool) -> Self {
        (self.settings.shared_pool, self.settings.own_threads) = (shared, !shared);
        self
    }

    /// How far back recent metrics reach (10 s).
    pub fn metrics_window(mut self, window: Duration) -> Self {
        self.settings.metrics_window = window;
        self
    }

    /// Says where and how often state is saved, given a `storm_local::Checkpoints`. This makes the
    /// topology stateful, even if no bolt takes state.
    pub fn checkpoints(mut self, checkpoints: impl Into<Policy>) -> Self {
        self.checkpoints = Some(checkpoints.into());
        self
    }

    /// Gives every task a clone of `hook`.
    pub fn task_hook(mut self, hook: impl TaskHook + Clone) -> Self {
        let hook = Prototype::new(hook);
        self.task_hooks.push(Arc::new(move || Box::new(hook.instance())));
        self
    }

    /// Gives every worker a clone of `hook`.
    pub fn worker_hook(mut self, hook: impl WorkerHook + Clone) -> Self {
        let hook = Prototype::new(hook);
        self.worker_hooks.push(Arc::new(move || Box::new(hook.instance())));
        self
    }

    /// Sets a key of your own.
    pub fn set(mut self, key: impl Into<String>, value: impl ToString) -> Self {
        self.user.insert(key.into(), value.to_string());
        self
    }

    /// Reads a key of your own.
    ///
    /// # Errors
    /// If its value does not parse as a `V`.
    pub fn get<V: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<V>, BadSetting> {
        self.user.get(key).map(|value| value.parse()).transpose().map_err(|error: V::Err| {
            BadSetting { key: key.to_owned(), wanted: type_name::<V>(), cause: error.to_string() }
        })
    }

    /// A clone of each worker hook, made when the iterator reaches it.
    #[doc(hidden)]
    pub fn worker_hooks(&self) -> impl Iterator<Item = Box<dyn WorkerHook>> {
        self.worker_hooks.iter().map(|make| make())
    }

    /// What [`checkpoints`](Self::checkpoints) was given.
    pub fn checkpoint_policy(&self) -> Option<&Policy> {
        self.checkpoints.as_ref()
    }

    /// The built-in settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }
}

/// The hook that the others are cloned from.
struct Prototype<H>(Mutex<Option<H>>);

impl<H: Clone> Prototype<H> {
    fn new(hook: H) -> Self {
        Self(Mutex::new(Some(hook)))
    }

    fn instance(&self) -> H {
        self.0.lock().clone().expect("taken only to be dropped")
    }
}

impl<H> Drop for Prototype<H> {
    // It outlives the run, and goes on whichever thread lets go last, which may be running other tasks.
    fn drop(&mut self) {
        let hook = self.0.get_mut().take();
        if catch_unwind(AssertUnwindSafe(|| drop(hook))).is_err() {
            tracing::error!("the hook `{}` panicked in drop", type_name::<H>());
        }
    }
}

impl fmt::Debug for Config {
    // The user's values are left out because they may be passwords.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut config = f.debug_struct("Config");
        config.field("settings", &self.settings).field("keys", &self.user.keys());
        config.finish_non_exhaustive()
    }
}
