//! An executor gives turns to some tasks of one component. It neither blocks nor sleeps: its
//! platform calls [`Runnable::step`] and does the waiting.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::engine::{Layout, Nanos};

use super::runner::{Runner, Turn};
use crate::runtime::control::attempt::{Attempt, Phase};
use crate::runtime::runnable::{CoreInfo, Runnable, Step};

/// A longer wait is taken in parts, so that deadlines cannot overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);

thread_local! {
    static IS_INSIDE_RUN: Cell<bool> = const { Cell::new(false) };
}

/// Whether the caller is part of a run, and so must not wait for one.
pub fn is_inside_run() -> bool {
    IS_INSIDE_RUN.get()
}

/// Counts a supervisor's thread as part of its run, since worker hooks are called on it.
pub fn adopt_thread() {
    IS_INSIDE_RUN.set(true);
}

/// The side of an executor that others see.
#[derive(Default)]
pub struct ExecutorHandle {
    /// Its position among its component's executors.
    pub number: usize,
    pub has_own_thread: bool,
    door: Mutex<Handoff>,
    has_news: AtomicBool,
    /// One more than the time at which the current turn began; zero between turns.
    turn_began: AtomicU64,
    turn_task: AtomicUsize,
    /// The current turn is waiting for room in a queue, which is not its fault.
    pub is_held_up: AtomicBool,
}

#[derive(Default)]
struct Handoff {
    arrivals: Vec<Runner>,
    waker: Option<Waker>,
    is_retired: bool,
    is_closed: bool,
}

impl ExecutorHandle {
    pub fn new(number: usize, has_own_thread: bool) -> Arc<Self> {
        Arc::new(Self { number, has_own_thread, ..Self::default() })
    }

    /// Hands over a task, or returns it if the executor has ended.
    pub fn admit(&self, runner: Runner) -> Option<Runner> {
        let mut door = self.door.lock();
        if door.is_closed {
            return Some(runner);
        }
        door.arrivals.push(runner);
        self.knock(&door);
        None
    }

    /// Has the executor pass on the tasks that belong elsewhere, and end once it has none.
    pub fn retire(&self) {
        let mut door = self.door.lock();
        door.is_retired = true;
        self.knock(&door);
    }

    /// When the current turn began or last showed progress, and the index of its task.
    pub fn busy(&self) -> Option<(Nanos, usize)> {
        let began = self.turn_began.load(Relaxed).checked_sub(1)?;
        Some((began, self.turn_task.load(Relaxed)))
    }

    /// As [`busy`](Self::busy), unless the turn is only waiting for room.
    pub fn working(&self) -> Option<(Nanos, usize)> {
        self.busy().filter(|_| !self.is_held_up.load(Relaxed))
    }

    pub fn show_progress(&self, now: Nanos) {
        let _ =
            self.turn_began.fetch_update(Relaxed, Relaxed, |began| (began > 0).then_some(now + 1));
    }

    fn knock(&self, door: &Handoff) {
        self.has_news.store(true, Release);
        door.waker.iter().for_each(Waker::wake_by_ref);
    }
}

pub struct Executor {
    run: Arc<Attempt>,
    component: usize,
    seat: Arc<ExecutorHandle>,
    tasks: Vec<Slot>,
    is_retired: bool,
    may_ever_share: bool,
}

struct Slot {
    runner: Runner,
    /// When it wants its next turn, unless it is woken sooner.
    due: Nanos,
}

impl Executor {
    pub fn new(run: Arc<Attempt>, component: usize, seat: Arc<ExecutorHandle>) -> Self {
        // Whoever divides tasks among executors, by declaring spare ones or by a rebalance, is asking
        // for that many threads.
        let options = &run.layout.graph.components[component].options;
        let may_ever_share = options.shared_pool.is_none()
            && options.task_count() == options.executor_count()
            && !run.station(run.layout.tasks(component)[0]).is_seated();
        Self { run, component, seat, tasks: Vec::new(), is_retired: false, may_ever_share }
    }

    /// Takes in and passes on tasks. Returns whether the executor has ended.
    #[cold]
    fn exchange_tasks(&mut self) -> bool {
        let mut door = self.seat.door.lock();
        self.seat.has_news.store(false, Relaxed);
        self.is_retired = door.is_retired;
        door.is_closed = door.is_retired && door.arrivals.is_empty() && self.tasks.is_empty();
        let (arrivals, is_closed) = (std::mem::take(&mut door.arrivals), door.is_closed);
        let waker = door.waker.clone().expect("attached");
        drop(door);

        let staying = std::mem::take(&mut self.tasks).into_iter().map(|slot| slot.runner);
        for mut runner in staying.chain(arrivals) {
            let station = self.run.station(runner.id());
            let home = station.home();
            if !Arc::ptr_eq(&home, &self.seat) {
                let Some(refused) = home.admit(runner) else { continue };
                runner = refused;
            }
            station.move_to(&self.seat, &waker);
            self.tasks.push(Slot { runner, due: 0 });
        }
        self.run.announce();
        is_closed
    }
}

impl Runnable for Executor {
    fn name(&self) -> String {
        let component = self.run.layout.graph.components[self.component].name.escape_debug();
        format!("{component}-{}", self.seat.number)
    }

    fn attach(&mut self, waker: Waker) {
        self.seat.door.lock().waker = Some(waker);
    }

    /// Executors are dealt to the cores in turn, which spreads each component and also the small ones.
    fn home_core(&self, cores: usize) -> usize {
        let earlier = &self.run.layout.graph.components[..self.component];
        let offset: usize = earlier.iter().map(|spec| spec.options.executor_count()).sum();
        // They were dealt to the processes in turn too, so this one has only every so many.
        let processes = self.run.peers.me.map_or(1, |_| self.run.layout.config.settings().workers);
        (offset + self.seat.number) / processes % cores
    }

    fn set_shared(&mut self, home_core: Option<usize>) {
        let stations = self.tasks.iter().map(|slot| self.run.station(slot.runner.id()));
        stations.for_each(|station| station.affinity.set_home_core(home_core));
    }

    fn is_woken(&self) -> bool {
        self.seat.has_news.load(Acquire)
            || self.tasks.iter().any(|slot| slot.runner.signal().is_woken())
    }

    fn may_share_thread(&self) -> bool {
        let is_quick = |slot: &Slot| slot.runner.pace().is_proven_quick();
        self.may_ever_share
            && !self.is_retired
            && self.run.phase() == Phase::Running
            && self.tasks.first().is_some_and(is_quick)
    }

    fn is_keyed(&self) -> bool {
        self.run.layout.graph.inputs(self.component).any(|edge| !edge.grouping.fields.is_empty())
    }

    fn is_sink(&self) -> bool {
        self.run.layout.graph.outputs(self.component).next().is_none()
    }

    /// Gives one turn to each task that wants one.
    fn step(&mut self, core: Option<CoreInfo>) -> Step {
        if (self.is_retired || self.seat.has_news.load(Acquire)) && self.exchange_tasks() {
            return Step::Ended;
        }
        IS_INSIDE_RUN.set(true);
        let (mut now, mut stall) = (self.run.now(), None);
        self.tasks.retain_mut(|Slot { runner, due }| {
            if stall.is_some() || !(runner.signal().take_wake() || *due <= now) {
                return true;
            }
            self.seat.turn_task.store(Layout::index(runner.id()), Relaxed);
            self.seat.turn_began.store(now + 1, Relaxed);
            let turn = runner.turn(&mut now, core);
            *due = if let Turn::Until(time) = turn { time } else { 0 };
            if let Turn::Stall(time) = turn {
                stall = Some(time);
            }
            !matches!(turn, Turn::Ended)
        });
        IS_INSIDE_RUN.set(false);
        if let Some(time) = stall {
            // Rotating keeps one slow task from starving the rest.
            self.tasks.rotate_left(1);
            return Step::Stall(Duration::from_nanos(time));
        }
        self.seat.turn_began.store(0, Relaxed);
        match self.tasks.iter().map(|slot| slot.due).min() {
            Some(0) => Step::Again,
            None if self.is_retired => Step::Again,
            None | Some(Nanos::MAX) => Step::Wait(None),
            Some(due) => Step::Wait(Some(
                Duration::from_nanos(due.saturating_sub(self.run.now())).min(LONGEST_WAIT),
            )),
        }
    }
}
