//! Where a task gets its batches: from a reader's thread, or from the reader itself.

use std::time::Duration;

use storm_core::{Context, Fault};

use super::driver::Driver;
use super::options::Options;
use super::read_ahead::ReadAhead;
use super::traits::{Polled, Reader, Restart};

/// A simulation's clock stands still for a task that never sleeps.
const LEAST_SIMULATED_WAIT: Duration = Duration::from_millis(1);

pub enum Feed<R: Reader> {
    Thread(ReadAhead<R::Records>),
    Inline(Box<Driver<R>>),
}

impl<R: Reader> Feed<R> {
    pub fn start(driver: Driver<R>, options: Options) -> Result<Self, Fault> {
        if R::BLOCKS && !driver.ctx.is_simulated() {
            return ReadAhead::start(driver, options).map(Self::Thread);
        }
        Ok(Self::Inline(Box::new(driver)))
    }

    pub fn read(&mut self) -> Result<Polled<R::Records>, Fault> {
        match self {
            Self::Thread(thread) => thread.poll(),
            Self::Inline(driver) => Ok(match driver.read()? {
                Polled::Wait(time) if driver.ctx.is_simulated() => {
                    Polled::Wait(time.max(LEAST_SIMULATED_WAIT))
                }
                polled => polled,
            }),
        }
    }

    /// Once it is deactivated: what it had taken from the source by then.
    pub fn drain(&mut self) -> Result<Polled<R::Records>, Fault> {
        match self {
            Self::Thread(thread) => thread.poll(),
            Self::Inline(driver) => driver.drain(),
        }
    }

    pub fn set_active(&mut self, is_active: bool) {
        match self {
            Self::Thread(thread) => thread.set_active(is_active),
            Self::Inline(_) if is_active => {}
            Self::Inline(driver) => driver.idle(),
        }
    }

    /// Does the chores that no thread does. Returns how long the task may sleep before the next.
    pub fn tend(&mut self) -> Result<Duration, Fault> {
        let Self::Inline(driver) = self else { return Ok(Duration::MAX) };
        let rest = driver.tend();
        driver.check()?;
        Ok(if driver.restart == Restart::FromCommit { rest } else { Duration::MAX })
    }

    /// Nothing that is read from now on can be drained.
    pub fn stop(&self) {
        if let Self::Thread(thread) = self {
            thread.stop();
        }
    }

    pub fn close(self, ctx: &Context) -> Result<(), Fault> {
        match self {
            Self::Thread(thread) => thread.close(ctx),
            Self::Inline(driver) => driver.close(Duration::ZERO),
        }
    }
}
