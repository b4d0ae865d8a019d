//! An executor gives turns to some tasks of one component. It neither blocks nor sleeps: its
//! platform calls [`Runnable::step`] and does the waiting.

use std::any::Any;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use storm_core::engine::Nanos;
use storm_core::topology::ComponentKind;

use super::attempt::Attempt;
use super::executor_handle::ExecutorHandle;
use super::handoff::{Assignments, Handoff};
use super::role::NextTurn;
use super::runner::Runner;
use crate::runtime::inside::set_inside_run;
use crate::runtime::phase::Phase;
use crate::runtime::runnable::{CoreInfo, Runnable, Step};

/// A longer wait is taken in parts, so that deadlines cannot overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);

/// More executors than this share channels even on their own threads, so that memory stays linear.
const OWN_GROUPS: usize = 32;

/// Of several tasks, each may empty its queue within these bounds. With one batch in each pass, small
/// batches would make a task look slow, which would make its batches smaller still.
const TURNS_IN_A_ROW: usize = 32;
const TIME_IN_A_ROW: Nanos = 100_000;

/// With fewer calls than this behind it, it has little to gain from sharing a thread.
const PROOF: u64 = 1_024;
/// A step gives no further turn after this long, or the watchdog would take it to be stuck.
const LONGEST_STEP: Nanos = 1_000_000;
/// Spouts stop sooner, and yield, so that their tuples are executed while they are still in cache.
const LONGEST_SPOUT_STEP: Nanos = 250_000;

pub struct Executor {
    attempt: Arc<Attempt>,
    assignments: Arc<Assignments>,
    component: usize,
    handle: Arc<ExecutorHandle>,
    handoff: Arc<Handoff>,
    tasks: Vec<Slot>,
    pass: Pass,
    is_spout: bool,
    /// The channel group that its tasks have yet to join.
    next_group: Option<usize>,
    is_retired: bool,
    may_ever_share: bool,
}

/// One round of the tasks, which may take several steps.
#[derive(Default)]
struct Pass {
    /// The position of the next task.
    next: usize,
    /// Whether a task has more to do at once.
    is_busy: bool,
    is_split: bool,
}

struct Slot {
    runner: Runner,
    /// When it wants its next turn, unless it is woken sooner.
    due: Nanos,
}

impl Executor {
    /// It has no task until one comes through its [`handoff`](Self::handoff).
    pub fn new(
        attempt: Arc<Attempt>,
        assignments: Arc<Assignments>,
        component: usize,
        handle: ExecutorHandle,
    ) -> Self {
        // Whoever rebalances is asking for that many threads.
        let options = &attempt.layout.graph.components[component].options;
        let may_ever_share = options.shared_pool.is_none()
            && !attempt.layout.config.settings().own_threads
            && handle.generation == 1;
        let is_spout = attempt.layout.graph.components[component].kind == ComponentKind::Spout;
        Self {
            is_spout,
            pass: Pass::default(),
            attempt,
            assignments,
            component,
            handle: Arc::new(handle),
            handoff: Arc::default(),
            tasks: Vec::new(),
            next_group: None,
            is_retired: false,
            may_ever_share,
        }
    }

    pub fn handoff(&self) -> Arc<Handoff> {
        self.handoff.clone()
    }

    /// Tasks fill their batches together if they run on one thread, so that its lock is not contended.
    fn channel_group(&self, home_core: Option<usize>) -> usize {
        home_core.map_or(self.handle.number % OWN_GROUPS, |core| OWN_GROUPS + core)
    }

    /// Takes in and passes on tasks. Returns whether the executor has ended.
    #[cold]
    fn exchange_tasks(&mut self) -> bool {
        let news = self.handoff.take_news(!self.tasks.is_empty());
        self.is_retired = news.is_retired;
        let present = std::mem::take(&mut self.tasks).into_iter().map(|slot| slot.runner);
        for runner in present.chain(news.arrivals) {
            if let Some(mut runner) = self.assignments.pass_on(runner, &self.handoff) {
                runner.join(self.channel_group(None));
                runner.shared().arrive_at(&self.handle, &news.waker);
                self.tasks.push(Slot { runner, due: 0 });
            }
        }
        self.pass = Pass::default();
        self.attempt.events.announce_change();
        news.is_closed
    }

    fn go_on_with_pass(&mut self, core: Option<CoreInfo>) -> Step {
        let (mut now, is_alone) = (self.attempt.now(), self.tasks.len() == 1);
        let step_ends = now + if self.is_spout { LONGEST_SPOUT_STEP } else { LONGEST_STEP };
        let pass = &mut self.pass;
        while let Some(Slot { runner, due }) = self.tasks.get_mut(pass.next) {
            if now >= step_ends {
                pass.is_split = true;
                return if self.is_spout { Step::Yield } else { Step::Continue };
            }
            if runner.shared().signal.take_wake() || *due <= now {
                let next = take_turns(runner, &self.handle, &mut now, core, is_alone);
                *due = if let NextTurn::At(time) = next { time } else { 0 };
                match next {
                    NextTurn::Now => pass.is_busy = true,
                    NextTurn::AfterStall(time) => {
                        *pass = Pass::default();
                        // Rotating keeps one slow task from starving the rest.
                        self.tasks.rotate_left(1);
                        return Step::Stall(Duration::from_nanos(time));
                    }
                    NextTurn::Never => {
                        self.tasks.remove(pass.next);
                        continue;
                    }
                    NextTurn::Yield | NextTurn::At(_) => {}
                }
            }
            pass.next += 1;
        }
        self.end_pass()
    }

    fn end_pass(&mut self) -> Step {
        let Pass { is_busy, is_split, .. } = std::mem::take(&mut self.pass);
        match self.tasks.iter().map(|slot| slot.due).min() {
            Some(0) if is_busy => Step::Again,
            Some(0) => Step::Yield,
            // This step may have used up the wake of a task that an earlier one had passed.
            _ if is_split => Step::Yield,
            None if self.is_retired => Step::Again,
            None | Some(Nanos::MAX) => Step::Wait(None),
            Some(due) => Step::Wait(Some(
                Duration::from_nanos(due.saturating_sub(self.attempt.now())).min(LONGEST_WAIT),
            )),
        }
    }
}

fn take_turns(
    runner: &mut Runner,
    handle: &ExecutorHandle,
    now: &mut Nanos,
    core: Option<CoreInfo>,
    is_alone: bool,
) -> NextTurn {
    let (until, mut turns) = (*now + TIME_IN_A_ROW, 0);
    loop {
        handle.begin_turn(runner.id(), *now);
        let next = runner.turn(now, core, is_alone);
        turns += 1;
        if !matches!(next, NextTurn::Now) || is_alone || turns == TURNS_IN_A_ROW || *now >= until {
            return next;
        }
    }
}

impl Runnable for Executor {
    fn name(&self) -> String {
        let component = self.attempt.layout.graph.components[self.component].name.escape_debug();
        format!("{component}-{}", self.handle.number)
    }

    fn attach(&mut self, waker: Waker) {
        self.handoff.attach(waker);
    }

    /// Executors are dealt to the cores in turn, which spreads each component and also the small ones.
    fn home_core(&self, cores: usize) -> usize {
        let earlier = &self.attempt.layout.graph.components[..self.component];
        let offset: usize = earlier.iter().map(|spec| spec.options.executor_count()).sum();
        // They were dealt to the processes in turn too, so this one has only every so many.
        let processes = self.attempt.processes.count();
        (offset + self.handle.number) / processes % cores
    }

    fn set_shared(&mut self, home_core: Option<usize>) {
        self.tasks.iter().for_each(|slot| slot.runner.shared().affinity.set_home_core(home_core));
        // Joining may wait for a lock, and the caller may be the watchdog.
        self.next_group = Some(self.channel_group(home_core));
    }

    fn is_woken(&self) -> bool {
        self.handoff.has_news()
            || self.tasks.iter().any(|slot| slot.runner.shared().signal.is_woken())
    }

    fn parameter(&mut self, component: usize, name: &str) -> Option<&mut dyn Any> {
        self.tasks.first_mut().filter(|_| self.component == component)?.runner.parameter(name)
    }

    fn may_share_thread(&self) -> bool {
        let calls = || self.tasks.iter().map(|slot| slot.runner.quick_calls()).sum::<Option<u64>>();
        self.may_ever_share
            && !self.is_retired
            && self.attempt.phase() == Phase::Running
            && calls().is_some_and(|calls| calls >= PROOF)
    }

    fn is_spout(&self) -> bool {
        self.is_spout
    }

    fn is_sink(&self) -> bool {
        self.attempt.layout.graph.outputs(self.component).next().is_none()
    }

    /// Gives turns to each task that wants them.
    fn step(&mut self, core: Option<CoreInfo>) -> Step {
        if (self.is_retired || self.handoff.has_news()) && self.exchange_tasks() {
            return Step::Ended;
        }
        set_inside_run(true);
        if let Some(group) = self.next_group.take() {
            self.tasks.iter_mut().for_each(|slot| slot.runner.join(group));
        }
        let step = self.go_on_with_pass(core);
        set_inside_run(false);
        if !matches!(step, Step::Stall(_)) {
            self.handle.end_turn();
        }
        step
    }
}
