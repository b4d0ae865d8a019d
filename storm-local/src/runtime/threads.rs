//! The real platform: the scheduler's threads, and a tokio pool for async executors and those that ask for it.

use std::future::poll_fn;
use std::num::NonZero;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use super::clock::Clock;
use super::platform::Platform;
use super::runnable::{Runnable, Step};
use super::scheduler::Scheduler;

/// A step lasts up to a millisecond, far longer than tokio expects of a poll, so the pool yields
/// and looks at its timers and sockets more often than by default.
const STEPS_PER_POLL: usize = 4;
const POLLS_PER_EVENT_CHECK: u32 = 3;
/// tokio's timers count milliseconds, so the pool takes a far shorter wait by yielding until it ends.
/// For a spout that paces itself, that cuts the median latency from 500 µs to 11.
const LONGEST_SPIN: Duration = Duration::from_micros(250);

pub struct Threads {
    scheduler: Arc<Scheduler>,
    pool: Mutex<Option<Runtime>>,
}

impl Default for Threads {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        Self { scheduler: Scheduler::new(cores), pool: Mutex::default() }
    }
}

impl Platform for Threads {
    fn clock(&self) -> Clock {
        Clock::Real(Instant::now())
    }

    fn cores(&self) -> usize {
        self.scheduler.cores()
    }

    fn launch(&self, executor: Box<dyn Runnable>, on_pool: bool) -> io::Result<()> {
        if !on_pool {
            return self.scheduler.launch(executor);
        }
        let mut pool = self.pool.lock();
        if pool.is_none() {
            let mut builder = Builder::new_multi_thread();
            builder.thread_name("storm-pool").event_interval(POLLS_PER_EVENT_CHECK).enable_all();
            *pool = Some(builder.build()?);
        }
        pool.as_ref().expect("just made").spawn(run_on_pool(executor));
        Ok(())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.scheduler.shut_down();
        if let Some(pool) = self.pool.get_mut().take() {
            pool.shutdown_background();
        }
    }
}

async fn run_on_pool(mut executor: Box<dyn Runnable>) {
    executor.attach(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
    let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
    poll_fn(|cx| {
        for _ in 0..STEPS_PER_POLL {
            match executor.step(None) {
                Step::Continue | Step::Again | Step::Stall(_) => {}
                Step::Yield => break,
                Step::Wait(None) => return Poll::Pending,
                Step::Wait(Some(time)) if time < LONGEST_SPIN => break,
                Step::Wait(Some(time)) => {
                    timer.as_mut().reset(tokio::time::Instant::now() + time);
                    if timer.as_mut().poll(cx).is_pending() {
                        return Poll::Pending;
                    }
                }
                Step::Ended => return Poll::Ready(()),
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
