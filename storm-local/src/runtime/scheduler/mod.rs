//! Lets busy executors that never block share one thread per core.
//!
//! Every executor starts on a thread of its own, because user code may block. But for one that only
//! computes, a thread is a cost: each batch is a wake, the kernel moves it away from its cache, and
//! what it allocates is freed elsewhere. So an executor that passes a trial joins a *core*, whose
//! shared thread gives its members time slices in turn. Its own thread waits to get it back.
//!
//! ```text
//!                passes its trial                     popped, or stolen
//!   own thread ------------------->  in a run queue  ------------------->  on a shared thread
//!     ^    ^                           |   ^    ^                             |    |    |
//!     |    +---- its core is stuck ----+   |    +----- time slice is over ----+    |    |
//!     |                                    |                                       |    |
//!     |                                    +-- wake or timer -- parked <-- idle ---+    |
//!     |                                                                                 |
//!     +------------------------- it blocks, or is no longer quick ----------------------+
//! ```
//!
//! An executor travels as a boxed [`Member`], and only the thread that holds the box can step it.
//! A member may block at any time. The [`watchdog`] then sends those that wait for that core back to
//! their own threads, so they lose a few milliseconds at most.
//!
//! [`own_thread`] and [`shared_thread`] are the two loops that step executors. [`placement`] decides
//! which core runs a member, and [`blocking`] whether it may share a thread at all.

mod blocking;
mod core;
mod member;
mod own_thread;
mod parker;
mod placement;
mod run_queue;
mod shared_thread;
mod timers;
mod watchdog;

use std::io;
use std::sync::Arc;
use std::task::{Wake, Waker};

use self::core::Core;
use self::member::{Member, MemberHandle};
use self::watchdog::Watchdog;
use super::runnable::Runnable;
use super::sync::{Mutex, mpsc, thread};

pub struct Scheduler {
    cores: Box<[Core]>,
    watchdog: Watchdog,
    /// Each of these threads is started when a member first needs it.
    has_started_core: Box<[Mutex<bool>]>,
    has_started_watchdog: Mutex<bool>,
}

impl Scheduler {
    pub fn new(cores: usize) -> Arc<Self> {
        Arc::new(Self {
            cores: (0..cores).map(Core::new).collect(),
            watchdog: Watchdog::default(),
            has_started_core: (0..cores).map(|_| Mutex::default()).collect(),
            has_started_watchdog: Mutex::default(),
        })
    }

    pub fn cores(&self) -> usize {
        self.cores.len()
    }

    /// Starts the executor on a thread of its own. That has no runtime, so a bolt may block on one.
    pub fn launch(self: &Arc<Self>, runnable: Box<dyn Runnable>) -> io::Result<()> {
        let (scheduler, thread) = (self.clone(), thread::Builder::new().name(runnable.name()));
        thread.spawn(move || scheduler.run_to_end(runnable)).map(drop)
    }

    /// Ends the scheduler's threads. No executor may be left.
    pub fn shut_down(&self) {
        self.cores.iter().for_each(Core::shut_down);
        self.watchdog.shut_down();
    }

    /// The life of an executor's own thread.
    fn run_to_end(self: Arc<Self>, runnable: Box<dyn Runnable>) {
        let home = runnable.home_core(self.cores());
        let mut member = Member::new(runnable, home);
        let waker = MemberWaker { scheduler: self.clone(), member: member.handle.clone() };
        member.attach(Waker::from(Arc::new(waker)));
        while let Some(mut proven) = own_thread::run(member) {
            if !self.start_threads(home) {
                member = proven;
                continue;
            }
            let (own_thread, returns) = mpsc::channel();
            proven.join(own_thread);
            self.cores[home].push(proven);
            // If it ends on a shared thread, the sender is dropped with it.
            let Ok(returned) = returns.recv() else { return };
            member = returned;
        }
    }

    /// Returns whether this core's thread and the watchdog's are running.
    fn start_threads(self: &Arc<Self>, core: usize) -> bool {
        let watch = |this: &Self| this.watchdog.run(&this.cores);
        let work = move |this: &Self| shared_thread::run(&this.cores, core, &this.watchdog);
        self.start_once(&self.has_started_watchdog, "storm-watchdog".into(), watch)
            && self.start_once(&self.has_started_core[core], format!("storm-core-{core}"), work)
    }

    fn start_once(
        self: &Arc<Self>,
        has_started: &Mutex<bool>,
        name: String,
        run: impl FnOnce(&Self) + Send + 'static,
    ) -> bool {
        let (mut has_started, this) = (has_started.lock(), self.clone());
        if !*has_started {
            *has_started = thread::Builder::new().name(name).spawn(move || run(&this)).is_ok();
        }
        *has_started
    }
}

struct MemberWaker {
    scheduler: Arc<Scheduler>,
    member: Arc<MemberHandle>,
}

impl Wake for MemberWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if let Some(member) = self.member.wake() {
            placement::schedule(&self.scheduler.cores, member);
        }
    }
}
