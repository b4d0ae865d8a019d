//! Stands in for `runtime::sync`: shuttle's primitives, and a kernel that the fakes control.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

pub use shuttle::sync::{atomic, mpsc};
pub use shuttle::thread_local;

std::thread_local! {
    /// All of a model's threads run on the test's one real thread.
    static CLOCK: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

thread_local! {
    static ACCOUNT: ThreadProbe = ThreadProbe(Arc::default());
}

pub fn now() -> Instant {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    *EPOCH + CLOCK.get()
}

#[derive(Default)]
pub struct Mutex<T>(shuttle::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> shuttle::sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

pub mod thread {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

    pub use shuttle::thread::{Builder, Thread, current, park};

    use super::{Arc, CLOCK, Duration};

    pub fn sleep(_: Duration) {
        shuttle::thread::yield_now();
    }

    /// Shuttle has no time, so another thread ends the wait, whenever it is scheduled.
    pub fn park_timeout(time: Duration) {
        let (sleeper, due) = (current(), CLOCK.get() + time);
        let is_parked = Arc::new(AtomicBool::new(true));
        let is_wanted = is_parked.clone();
        shuttle::thread::spawn(move || {
            if is_wanted.load(Relaxed) {
                CLOCK.set(CLOCK.get().max(due));
                sleeper.unpark();
            }
        });
        park();
        is_parked.store(false, Relaxed);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub cpu_time: Duration,
    pub waits: u32,
    pub preemptions: u32,
}

impl Usage {
    pub fn of_this_thread() -> Option<Self> {
        Some(account(|account| account.usage))
    }
}

#[derive(Default)]
struct Account {
    usage: Usage,
    is_asleep: bool,
}

#[derive(Clone)]
pub struct ThreadProbe(Arc<parking_lot::Mutex<Account>>);

impl ThreadProbe {
    pub fn of_this_thread() -> Self {
        ACCOUNT.with(Self::clone)
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        Some(self.0.lock().usage.cpu_time)
    }

    pub fn is_runnable(&self) -> bool {
        !self.0.lock().is_asleep
    }
}

fn account<R>(change: impl FnOnce(&mut Account) -> R) -> R {
    ACCOUNT.with(|probe| change(&mut probe.0.lock()))
}

fn spend(time: Duration, book: impl FnOnce(&mut Usage)) {
    CLOCK.set(CLOCK.get() + time);
    account(|account| book(&mut account.usage));
}

pub fn compute(time: Duration) {
    spend(time, |usage| usage.cpu_time += time);
}

pub fn wait(time: Duration) {
    spend(time, |usage| usage.waits += 1);
}

pub fn be_preempted(time: Duration) {
    spend(time, |usage| usage.preemptions += 1);
}

/// Shows the thread to the watchdog as asleep during the call.
pub fn asleep(call: impl FnOnce()) {
    account(|account| account.is_asleep = true);
    call();
    account(|account| account.is_asleep = false);
}
