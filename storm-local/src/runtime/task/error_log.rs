//! Keeps a flood of errors from flooding the log.

use std::collections::VecDeque;
use std::sync::Once;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use storm_core::engine::nanos;
use storm_core::{Fault, TaskId};

use super::executor::is_inside_run;
use super::shared::TaskShared;
use crate::metrics::RecentError;
use crate::runtime::control::attempt::Attempt;

/// Storm's limits: it keeps ten errors, and records five in ten seconds.
const KEPT: usize = 10;
const BURST: u32 = 5;
const PERIOD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct ErrorLog {
    pub recent: VecDeque<RecentError>,
    limit: RateLimit,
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

impl Attempt {
    /// Counts and logs an error that the run survives.
    pub fn report(&self, task: TaskId, method: &str, fault: &Fault) {
        let mut tally = self.station(task).record.tally.lock();
        tally.panics += u64::from(fault.is_panic());
        tally.errors += u64::from(!fault.is_panic());
        drop(tally);
        self.log_error(self.station(task), format!("in {method}: {fault}"));
    }

    pub fn log_error(&self, station: &TaskShared, message: String) {
        let (at, task) = (Duration::from_nanos(self.now()), station.id);
        let admitted = station.errors.lock().limit.admit(at);
        if let Some(suppressed) = admitted {
            let (topology, component) = (&*self.layout.name, &*self.layout.spec(task).name);
            tracing::warn!(topology, component, task = task.number(), suppressed, "{message}");
        }
        let recent = &mut station.errors.lock().recent;
        if recent.len() == KEPT {
            recent.pop_front();
        }
        recent.push_back(RecentError { at, task, message });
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
        let (hook, limit, epoch) =
            (std::panic::take_hook(), Mutex::new(RateLimit::default()), Instant::now());
        std::panic::set_hook(Box::new(move |panic| {
            if !is_inside_run() || limit.lock().admit(epoch.elapsed()).is_some() {
                hook(panic);
            }
        }));
    });
}
