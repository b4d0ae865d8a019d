use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::{Wake, Waker};

use parking_lot::Mutex;

/// Gets one task's attention, whichever executor runs it.
#[derive(Debug, Default)]
pub struct Signal {
    ready: AtomicBool,
    interrupted: AtomicBool,
    has_user_wake: AtomicBool,
    executor: Mutex<Option<Waker>>,
}

impl Signal {
    /// Routes wakes to an executor, which must look at the task afterwards.
    pub fn attach(&self, executor: &Waker) {
        *self.executor.lock() = Some(executor.clone());
    }

    /// Has the executor look at the task.
    pub fn notify(&self) {
        if !self.ready.swap(true, AcqRel) {
            // Cloned so that the woken thread cannot preempt this one while it holds the lock.
            let executor = self.executor.lock().clone();
            if let Some(executor) = executor {
                executor.wake();
            }
        }
    }

    pub fn is_woken(&self) -> bool {
        self.ready.load(Acquire)
    }

    pub fn take_wake(&self) -> bool {
        self.ready.swap(false, AcqRel)
    }

    /// Ends the task's loop over tuples after the current call. Polling this flag is what lets the
    /// loop go without a clock.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
    }

    pub fn clear_interrupt(&self) {
        self.interrupted.store(false, Relaxed);
    }

    #[inline]
    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    /// Whether user code has woken the task since this was last asked.
    pub fn take_user_wake(&self) -> bool {
        self.has_user_wake.swap(false, AcqRel)
    }
}

/// The waker that user code gets.
impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.has_user_wake.store(true, Release);
        self.notify();
    }
}
