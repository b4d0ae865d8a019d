//! The tokio runtime that drives writers' sockets and timers. Their futures run elsewhere: each on
//! its task's thread, where it may block.

use std::io;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use parking_lot::Mutex;
use storm_core::{Context, Fault};
use tokio::runtime::{Builder, EnterGuard, Handle, Runtime};

/// A process has one at a time, for as long as it has a sink.
static SHARED: Mutex<Weak<Threads>> = Mutex::new(Weak::new());

#[derive(Clone)]
pub struct IoRuntime {
    handle: Handle,
    /// `None` in a simulation, whose own runtime has the clock.
    threads: Option<Arc<Threads>>,
}

struct Threads(Option<Runtime>);

impl IoRuntime {
    pub fn of(ctx: &Context) -> io::Result<Self> {
        if ctx.is_simulated() {
            return Ok(Self { handle: Handle::current(), threads: None });
        }
        let mut shared = SHARED.lock();
        let threads = match shared.upgrade() {
            Some(threads) => threads,
            None => {
                let runtime =
                    Builder::new_multi_thread().thread_name("storm-io").enable_all().build();
                Arc::new(Threads(Some(runtime?)))
            }
        };
        *shared = Arc::downgrade(&threads);
        let handle = threads.0.as_ref().expect("until it is dropped").handle().clone();
        Ok(Self { handle, threads: Some(threads) })
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// Unlike tokio's `block_on`, this may be called on a thread of another runtime.
    pub fn wait_for(&self, work: impl Future<Output = Result<(), Fault>>) -> Result<(), Fault> {
        let _entered = self.enter();
        let work = tokio::task::unconstrained(work);
        if self.threads.is_some() {
            return futures_executor::block_on(work);
        }
        work.now_or_never().unwrap_or_else(|| {
            Err(Fault::new(
                "its `open` awaits, which a simulation cannot; run it on a `LocalCluster`",
            ))
        })
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
