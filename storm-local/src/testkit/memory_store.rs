//! A checkpoint store in memory, which fails when told to.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::Fault;
use storm_core::checkpoint::Store;
use storm_core::engine::random_share;
use tokio::time::Instant;

/// A [`Store`] that outlives a run, but not the test. Clones share their files and their faults.
///
/// ```
/// # use storm_core::Config;
/// # use storm_local::{Checkpoints, testkit::MemoryStore};
/// let store = MemoryStore::new();
/// store.fail_at_random(7, 0.1);
/// let config = Config::default().checkpoints(Checkpoints::store(store.clone()));
/// ```
#[derive(Clone, Default)]
pub struct MemoryStore {
    files: Arc<Mutex<Files>>,
    faults: Arc<Mutex<Faults>>,
}

type Files = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
struct Faults {
    calls: u64,
    /// The seed, and the share of calls that fail.
    random: Option<(u64, f64)>,
    /// How long it is away, and since when. That is set by a call, which has the run's clock.
    away: Option<(Duration, Option<Instant>)>,
    /// The first call that fails.
    broken: Option<(u64, Fault)>,
}

impl MemoryStore {
    /// An empty store that does not fail.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same files as another process would see them, with faults of its own.
    #[must_use]
    pub fn connect(&self) -> Self {
        Self { files: self.files.clone(), faults: Arc::default() }
    }

    /// Gives this share of calls, from 0 to 1, a transient error. Half of those take effect first.
    pub fn fail_at_random(&self, seed: u64, share: f64) {
        self.faults.lock().random = Some((seed, share));
    }

    /// Gives every call a transient error for this long, counted from the next one.
    pub fn go_away_for(&self, outage: Duration) {
        self.faults.lock().away = Some((outage, None));
    }

    /// Lets this many more calls through. All later ones have no effect, and return the fault.
    pub fn fail_after(&self, calls: u64, fault: Fault) {
        let mut faults = self.faults.lock();
        faults.broken = Some((faults.calls.saturating_add(calls), fault));
    }

    /// Ends all faults.
    pub fn heal(&self) {
        let mut faults = self.faults.lock();
        *faults = Faults { calls: faults.calls, ..Faults::default() };
    }

    /// How many calls have been made, failed ones included.
    pub fn calls(&self) -> u64 {
        self.faults.lock().calls
    }

    /// A copy of every file, by name.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        self.files.lock().clone()
    }

    /// Adds, damages or removes files.
    pub fn edit<R>(&self, edit: impl FnOnce(&mut BTreeMap<String, Vec<u8>>) -> R) -> R {
        edit(&mut self.files.lock())
    }

    fn call<R>(&self, effect: impl FnOnce(&mut Files) -> R) -> Result<R, Fault> {
        let mut faults = self.faults.lock();
        let call = faults.calls;
        faults.calls += 1;
        if let Some((_, fault)) = faults.broken.as_ref().filter(|(first, _)| call >= *first) {
            return Err(fault.clone());
        }
        if let Some((outage, since)) = &mut faults.away {
            if since.get_or_insert_with(Instant::now).elapsed() < *outage {
                return Err(Fault::transient("the store is away"));
            }
            faults.away = None;
        }
        let (seed, share) = faults.random.unwrap_or_default();
        let draw = random_share(seed, call);
        if draw < share / 2.0 {
            return Err(Fault::transient("the request was lost"));
        }
        let result = self.edit(effect);
        if draw < share { Err(Fault::transient("the reply was lost")) } else { Ok(result) }
    }
}

impl Store for MemoryStore {
    fn create(&self, name: &str, chunks: &[&[u8]]) -> Result<bool, Fault> {
        self.call(|files| {
            !files.contains_key(name) && files.insert(name.into(), chunks.concat()).is_none()
        })
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        self.call(|files| files.get(name).cloned())
    }

    fn list(&self) -> Result<Vec<String>, Fault> {
        self.call(|files| files.keys().cloned().collect())
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        self.call(|files| drop(files.remove(name)))
    }
}

impl Display for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory")
    }
}
