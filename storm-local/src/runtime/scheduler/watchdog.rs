//! Notices a shift whose step does not return. It dozes while no shift is at work.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use super::Scheduler;

/// A step is meant to last under a millisecond. One that spans two looks is taken to be stuck.
const PERIOD: Duration = Duration::from_millis(8);

#[derive(Default)]
pub struct Watchdog {
    thread: OnceLock<Option<Thread>>,
    is_dozing: AtomicBool,
    is_dismissed: AtomicBool,
}

impl Watchdog {
    /// Returns whether it is running.
    pub fn start(&self, crew: &Arc<Scheduler>) -> bool {
        let start = || {
            let (builder, crew) =
                (thread::Builder::new().name("storm-watchdog".into()), crew.clone());
            Some(builder.spawn(move || crew.watchdog.watch(&crew)).ok()?.thread().clone())
        };
        self.thread.get_or_init(start).is_some()
    }

    /// A step has begun.
    pub fn arm(&self) {
        if self.is_dozing.load(SeqCst) && self.is_dozing.swap(false, SeqCst) {
            self.unpark();
        }
    }

    pub fn dismiss(&self) {
        self.is_dismissed.store(true, SeqCst);
        self.unpark();
    }

    fn unpark(&self) {
        self.thread.get().into_iter().flatten().for_each(Thread::unpark);
    }

    fn watch(&self, crew: &Scheduler) {
        let look =
            || crew.shifts.iter().map(|shift| shift.progress.load(SeqCst)).collect::<Vec<_>>();
        while !self.is_dismissed.load(SeqCst) {
            let before = look();
            thread::sleep(PERIOD);
            for (shift, &progress) in crew.shifts.iter().zip(&before).filter(|(_, at)| *at % 2 == 1)
            {
                shift.evacuate(progress);
            }
            self.is_dozing.store(true, SeqCst);
            if look() == before {
                thread::park();
            }
            self.is_dozing.store(false, SeqCst);
        }
    }
}
