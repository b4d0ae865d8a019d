//! How runners get to their executors, at the start and in a rebalance.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Waker;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::Layout;

use super::runner::Runner;

/// Where one executor receives runners.
#[derive(Default)]
pub struct Handoff {
    state: Mutex<State>,
    has_news: AtomicBool,
}

#[derive(Default)]
struct State {
    arrivals: Vec<Runner>,
    waker: Option<Waker>,
    is_retired: bool,
    is_closed: bool,
}

/// What an executor finds in its handoff.
pub struct News {
    pub arrivals: Vec<Runner>,
    pub waker: Waker,
    pub is_retired: bool,
    /// The executor is retired and has no task, so it must end. Nothing more will arrive.
    pub is_closed: bool,
}

impl Handoff {
    /// Hands over a runner, or returns it if the executor has ended.
    pub fn admit(&self, runner: Runner) -> Option<Runner> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Some(runner);
        }
        state.arrivals.push(runner);
        self.wake(&state);
        None
    }

    /// Has the executor pass on the tasks that belong elsewhere, and end once it has none.
    pub fn retire(&self) {
        let mut state = self.state.lock();
        state.is_retired = true;
        self.wake(&state);
    }

    pub fn attach(&self, waker: Waker) {
        self.state.lock().waker = Some(waker);
    }

    pub fn has_news(&self) -> bool {
        self.has_news.load(Acquire)
    }

    pub fn take_news(&self, has_tasks: bool) -> News {
        let mut state = self.state.lock();
        self.has_news.store(false, Relaxed);
        state.is_closed = state.is_retired && state.arrivals.is_empty() && !has_tasks;
        News {
            arrivals: std::mem::take(&mut state.arrivals),
            waker: state.waker.clone().expect("attached before the first step"),
            is_retired: state.is_retired,
            is_closed: state.is_closed,
        }
    }

    fn wake(&self, state: &State) {
        self.has_news.store(true, Release);
        state.waker.iter().for_each(Waker::wake_by_ref);
    }
}

/// For each task, the handoff of the executor that it belongs to.
pub struct Assignments(Vec<Mutex<Option<Arc<Handoff>>>>);

impl Assignments {
    pub fn new(layout: &Layout) -> Self {
        Self(layout.all_tasks().map(|_| Mutex::default()).collect())
    }

    /// `None` until the task is first assigned, and for the tasks of other processes.
    pub fn get(&self, task: TaskId) -> Option<Arc<Handoff>> {
        self.0[Layout::index(task)].lock().clone()
    }

    /// Hands a runner to the executor that it belongs to. Returns it if it is to stay with `holder`.
    pub fn pass_on(&self, mut runner: Runner, holder: &Arc<Handoff>) -> Option<Runner> {
        let mut refused_by = holder.clone();
        loop {
            // An executor refuses once it has ended. Either a later rebalance has replaced it, or the
            // run is over and any executor will do for the cleanup.
            let assigned = self.get(runner.id()).expect("assigned before it ran");
            if Arc::ptr_eq(&assigned, &refused_by) {
                return Some(runner);
            }
            runner = assigned.admit(runner)?;
            refused_by = assigned;
        }
    }

    /// Returns the former one.
    pub fn set(&self, task: TaskId, handoff: Arc<Handoff>) -> Option<Arc<Handoff>> {
        self.0[Layout::index(task)].lock().replace(handoff)
    }
}
