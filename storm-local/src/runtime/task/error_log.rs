//! Keeps a flood of errors from flooding the log.

use std::collections::VecDeque;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Layout, nanos};

use crate::metrics::RecentError;
use crate::runtime::clock::Clock;
use crate::runtime::inside::is_inside_run;

/// Storm's limits: it keeps ten errors, and records five in ten seconds.
const KEPT: usize = 10;
const BURST: u32 = 5;
const PERIOD: Duration = Duration::from_secs(10);

/// One task's errors.
pub struct ErrorLog {
    layout: Arc<Layout>,
    task: TaskId,
    clock: Clock,
    recent: Mutex<VecDeque<RecentError>>,
    limit: Mutex<RateLimit>,
}

#[derive(Default)]
struct RateLimit {
    period: u64,
    admitted: u32,
    suppressed: u64,
}

impl RateLimit {
    /// If there is room for one more, returns how many were suppressed before it.
    fn admit(&mut self, at: Duration) -> Option<u64> {
        let period = nanos(at) / nanos(PERIOD);
        if std::mem::replace(&mut self.period, period) != period {
            self.admitted = 0;
        }
        if self.admitted == BURST {
            self.suppressed += 1;
            return None;
        }
        self.admitted += 1;
        Some(std::mem::take(&mut self.suppressed))
    }
}

impl ErrorLog {
    pub fn new(layout: Arc<Layout>, task: TaskId, clock: Clock) -> Self {
        Self { layout, task, clock, recent: Mutex::default(), limit: Mutex::default() }
    }

    pub fn log(&self, message: String) {
        let (at, task) = (Duration::from_nanos(self.clock.now()), self.task);
        let admitted = self.limit.lock().admit(at);
        if let Some(suppressed) = admitted {
            let (topology, component) = (&*self.layout.name, &*self.layout.spec(task).name);
            tracing::warn!(topology, component, task = task.number(), suppressed, "{message}");
        }
        let mut recent = self.recent.lock();
        if recent.len() == KEPT {
            recent.pop_front();
        }
        recent.push_back(RecentError { at, task, message });
    }

    /// Oldest first.
    pub fn recent(&self) -> Vec<RecentError> {
        self.recent.lock().iter().cloned().collect()
    }
}

/// Applies the same limit to what the panic hook prints for tasks. Other threads' panics, and the
/// hook itself, are left as they were.
pub fn limit_panic_messages() {
    static INSTALL: Once = Once::new();
    if std::thread::panicking() {
        return;
    }
    INSTALL.call_once(|| {
        let (hook, limit, start) =
            (std::panic::take_hook(), Mutex::new(RateLimit::default()), Instant::now());
        std::panic::set_hook(Box::new(move |panic| {
            if !is_inside_run() || limit.lock().admit(start.elapsed()).is_some() {
                hook(panic);
            }
        }));
    });
}
