//! Runs every executor on one paused tokio runtime, in an order that the seed decides.

use std::any::Any;
use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::engine::{Layout, Shares, nanos};
use storm_core::topology::ComponentKind;
use storm_core::{Fault, TaskId, Timestamp};
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use super::steps::Steps;
use crate::runtime::{Clock, FaultInjector, Injection, Platform, Runnable, Step};

/// One in this many busy steps takes a millisecond. The clock moves only when all executors sleep.
const STEPS_PER_MILLISECOND: u64 = 8;
const MOST_CALLS_PER_TURN: u64 = 64;
/// Fixed, so that a seed means the same run on every machine.
const CORES: usize = 2;
/// A simulation begins as the year 2025 does, unless it follows another.
pub const FIRST_START: Timestamp = Timestamp::from_millis(1_735_689_600_000);

/// A harness reaches into it between its steps.
type Executor = Mutex<Box<dyn Runnable>>;

#[derive(Clone)]
pub struct FaultRule {
    pub bolt: String,
    pub chance: f64,
    pub harm: Harm,
}

#[derive(Clone, Copy)]
pub enum Harm {
    Fail,
    Drop,
    Delay(Duration),
}

pub struct Virtual {
    pub runtime: Handle,
    pub seeds: Mutex<Shares>,
    pub rules: Vec<FaultRule>,
    /// If set, the only calls of `next_tuple` that may be made.
    pub allowance: Option<Arc<AtomicUsize>>,
    /// Whether steps take time.
    pub is_jittery: bool,
    /// The wall clock's time at the start.
    pub start: Timestamp,
    pub steps: Arc<Steps>,
    pub executors: Mutex<Vec<Weak<Executor>>>,
}

impl Virtual {
    /// On the current runtime, with no fault.
    pub fn here(seed: u64) -> Self {
        Self {
            runtime: Handle::current(),
            seeds: Mutex::new(Shares::from_seed(seed)),
            rules: Vec::new(),
            allowance: None,
            is_jittery: true,
            start: FIRST_START,
            steps: Steps::unlimited(),
            executors: Mutex::default(),
        }
    }

    /// Lends a state or the position of a component's one task, if it has that and it is a `P`.
    pub fn lend<P: Any, R>(
        &self,
        (component, name): (usize, &str),
        call: impl FnOnce(&mut P) -> R,
    ) -> Option<R> {
        for executor in self.executors.lock().iter().filter_map(Weak::upgrade) {
            if let Some(parameter) = executor.lock().parameter(component, name) {
                return parameter.downcast_mut().map(call);
            }
        }
        None
    }

    fn dice(&self) -> Shares {
        Shares::from_seed(self.seeds.lock().draw())
    }
}

impl Platform for Virtual {
    fn clock(&self) -> Clock {
        Clock::Virtual(tokio::time::Instant::now(), self.start)
    }

    fn cores(&self) -> usize {
        CORES
    }

    fn launch(&self, executor: Box<dyn Runnable>, _: bool) -> io::Result<()> {
        let executor = Arc::new(Mutex::new(executor));
        self.executors.lock().push(Arc::downgrade(&executor));
        self.runtime.spawn(run(executor, self.dice(), self.is_jittery, self.steps.clone()));
        Ok(())
    }

    fn fault_injector(&self, layout: &Layout, task: TaskId) -> Option<Box<dyn FaultInjector>> {
        let spec = layout.spec(task);
        let rules = self.rules.iter().filter(|rule| rule.bolt == *spec.name).cloned().collect();
        let allowance = self.allowance.clone().filter(|_| spec.kind == ComponentKind::Spout);
        Some(Box::new(SeededInjector { dice: self.dice(), rules, allowance }))
    }
}

async fn run(executor: Arc<Executor>, mut dice: Shares, is_jittery: bool, steps: Arc<Steps>) {
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    executor.lock().attach(waker);
    loop {
        steps.take().await;
        let step = executor.lock().step(None);
        match step {
            Step::Again | Step::Yield
                if is_jittery && dice.draw().is_multiple_of(STEPS_PER_MILLISECOND) =>
            {
                sleep(Duration::from_millis(1)).await;
            }
            Step::Again if dice.draw().is_multiple_of(2) => tokio::task::yield_now().await,
            Step::Continue | Step::Again => {}
            Step::Yield => tokio::task::yield_now().await,
            Step::Wait(time) => {
                let is_woken = || executor.lock().is_woken();
                let woken = poll_fn(|_| if is_woken() { Poll::Ready(()) } else { Poll::Pending });
                match time {
                    Some(time) => drop(timeout(time, woken).await),
                    None => woken.await,
                }
            }
            Step::Stall(time) => sleep(time).await,
            Step::Ended => return,
        }
    }
}

struct SeededInjector {
    dice: Shares,
    rules: Vec<FaultRule>,
    allowance: Option<Arc<AtomicUsize>>,
}

impl FaultInjector for SeededInjector {
    fn budget(&mut self, wanted: usize) -> usize {
        if let Some(allowance) = &self.allowance {
            return allowance.swap(0, Relaxed);
        }
        // Each tuple must get its own throw of the dice.
        let most = if self.rules.is_empty() { MOST_CALLS_PER_TURN } else { 1 };
        wanted.min((self.dice.draw() % most) as usize + 1)
    }

    fn injection(&mut self) -> Option<Injection> {
        let mut strikes = |rule: &&FaultRule| {
            (self.dice.draw() >> 11) as f64 / ((1_u64 << 53) as f64) < rule.chance
        };
        Some(match self.rules.iter().find(&mut strikes)?.harm {
            Harm::Fail => Injection::Fail(Fault::new("a simulated failure")),
            Harm::Drop => Injection::Drop,
            Harm::Delay(time) => Injection::Delay(nanos(time)),
        })
    }
}
