//! Runs every executor on one paused tokio runtime, in an order that the seed decides.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::engine::{Layout, Shares, nanos};
use storm_core::topology::ComponentKind;
use storm_core::{Fault, TaskId};
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use crate::runtime::{Clock, FaultInjector, Injection, Platform, Runnable, Step};

/// One in this many busy steps takes a millisecond. The clock moves only when all executors sleep.
const STEPS_PER_MILLISECOND: u64 = 8;
const MOST_CALLS_PER_TURN: u64 = 64;
/// Fixed, so that a seed means the same run on every machine.
const CORES: usize = 2;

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
}

impl Virtual {
    /// On the current runtime, with no fault.
    pub fn here(seed: u64) -> Self {
        let (runtime, seeds) = (Handle::current(), Mutex::new(Shares::from_seed(seed)));
        Self { runtime, seeds, rules: Vec::new(), allowance: None, is_jittery: true }
    }

    fn dice(&self) -> Shares {
        Shares::from_seed(self.seeds.lock().draw())
    }
}

impl Platform for Virtual {
    fn clock(&self) -> Clock {
        Clock::Virtual(tokio::time::Instant::now())
    }

    fn cores(&self) -> usize {
        CORES
    }

    fn launch(&self, executor: Box<dyn Runnable>, _: bool) -> io::Result<()> {
        self.runtime.spawn(run(executor, self.dice(), self.is_jittery));
        Ok(())
    }

    fn fault_injector(&self, layout: &Layout, task: TaskId) -> Option<Box<dyn FaultInjector>> {
        let spec = layout.spec(task);
        let rules = self.rules.iter().filter(|rule| rule.bolt == *spec.name).cloned().collect();
        let allowance = self.allowance.clone().filter(|_| spec.kind == ComponentKind::Spout);
        Some(Box::new(SeededInjector { dice: self.dice(), rules, allowance }))
    }
}

async fn run(mut executor: Box<dyn Runnable>, mut dice: Shares, is_jittery: bool) {
    executor.attach(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
    loop {
        match executor.step(None) {
            Step::Again | Step::Yield
                if is_jittery && dice.draw().is_multiple_of(STEPS_PER_MILLISECOND) =>
            {
                sleep(Duration::from_millis(1)).await;
            }
            Step::Again if dice.draw().is_multiple_of(2) => tokio::task::yield_now().await,
            Step::Continue | Step::Again => {}
            Step::Yield => tokio::task::yield_now().await,
            Step::Wait(time) => {
                let executor = &mut executor;
                let woken =
                    poll_fn(
                        move |_| if executor.is_woken() { Poll::Ready(()) } else { Poll::Pending },
                    );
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
