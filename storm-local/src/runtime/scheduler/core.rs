//! The side of a shared thread that other threads reach: its run queue, its timers and its state.

use std::mem;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::member::{Member, MemberHandle};
use super::parker::Parker;
use super::run_queue::RunQueue;
use super::timers::{Timer, Timers};
use crate::runtime::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::runtime::sync::atomic::{AtomicBool, AtomicU64};
use crate::runtime::sync::{Mutex, ThreadProbe};

#[derive(Default)]
pub struct Core {
    pub number: usize,
    pub parker: Parker,
    /// Set by its thread, before the first step.
    pub probe: OnceLock<ThreadProbe>,
    waiting: Mutex<Waiting>,
    /// Whether it has been busy for so long that other cores should help.
    is_loaded: AtomicBool,
    is_shut_down: AtomicBool,
    progress: AtomicU64,
}

/// The members that depend on this core to go on.
#[derive(Default)]
struct Waiting {
    run_queue: RunQueue,
    timers: Timers,
    /// A step has not returned, so nothing may be left to wait here.
    is_stuck: bool,
}

/// A count that goes up before and after each of a core's steps.
#[derive(Clone, Copy, PartialEq)]
pub struct Progress(u64);

impl Progress {
    pub fn is_in_step(self) -> bool {
        self.0 % 2 == 1
    }
}

impl Core {
    pub fn new(number: usize) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn is_loaded(&self) -> bool {
        self.is_loaded.load(Relaxed)
    }

    pub fn set_loaded(&self, is_loaded: bool) {
        self.is_loaded.store(is_loaded, Relaxed);
    }

    /// Queues a member, or sends it back to its own thread if this core is stuck.
    pub fn push(&self, member: Box<Member>) {
        let mut waiting = self.waiting.lock();
        if waiting.is_stuck {
            drop(waiting);
            return member.send_back();
        }
        waiting.run_queue.push(member);
        drop(waiting);
        self.parker.unpark();
    }

    pub fn pop(&self) -> Option<Box<Member>> {
        self.waiting.lock().run_queue.pop()
    }

    pub fn has_ready_members(&self) -> bool {
        !self.waiting.lock().run_queue.is_empty()
    }

    /// Only for the core's own thread, which is then neither parked nor stuck.
    pub fn set_timer(&self, due: Instant, member: &Arc<MemberHandle>) {
        if member.claim_timer(due) {
            self.waiting.lock().timers.insert(due, member);
        }
    }

    pub fn pop_due_timer(&self, now: Instant) -> Option<Timer> {
        self.waiting.lock().timers.pop_due(now)
    }

    /// Sleeps until there is a member to run or a timer to fire. Returns whether it slept.
    pub fn park(&self) -> bool {
        let next_timer = self.waiting.lock().timers.next_due();
        let is_idle = || {
            let is_idle = !self.has_ready_members() && !self.is_shut_down();
            if is_idle {
                self.set_loaded(false);
            }
            is_idle
        };
        self.parker.park_if(is_idle, next_timer)
    }

    pub fn progress(&self) -> Progress {
        Progress(self.progress.load(SeqCst))
    }

    pub fn begin_step(&self) {
        self.progress.fetch_add(1, SeqCst);
    }

    pub fn end_step(&self) {
        self.progress.fetch_add(1, SeqCst);
        self.waiting.lock().is_stuck = false;
    }

    /// Sends back every member that waits for this core, unless the step at `stuck_at` has ended.
    pub fn evacuate(&self, stuck_at: Progress) {
        let mut waiting = self.waiting.lock();
        if self.progress() != stuck_at {
            return;
        }
        let Waiting { run_queue, timers, .. } =
            mem::replace(&mut *waiting, Waiting { is_stuck: true, ..Waiting::default() });
        drop(waiting);
        let parked = timers.into_all().filter_map(Timer::fire);
        run_queue.into_members().chain(parked).for_each(Member::send_back);
    }

    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down.load(SeqCst)
    }

    pub fn shut_down(&self) {
        self.is_shut_down.store(true, SeqCst);
        self.parker.unpark();
    }
}
