//! All that differs between a real run and a simulated one.

use std::io;

use storm_core::engine::{Layout, Nanos};
use storm_core::{Fault, TaskId};

use super::clock::Clock;
use super::runnable::Runnable;

pub trait Platform: Send + Sync {
    fn clock(&self) -> Clock;
    /// How many shared threads there can be.
    fn cores(&self) -> usize;
    /// Steps the executor until it has ended.
    fn launch(&self, executor: Box<dyn Runnable>, on_pool: bool) -> io::Result<()>;

    fn fault_injector(&self, _layout: &Layout, _task: TaskId) -> Option<Box<dyn FaultInjector>> {
        None
    }
}

/// Varies one task's turns, and injects its faults.
pub trait FaultInjector: Send {
    /// How many calls this turn may make, of the `wanted`. For a spout that may be none.
    fn budget(&mut self, wanted: usize) -> usize;
    /// What befalls a bolt's next tuple.
    fn injection(&mut self) -> Option<Injection>;
}

#[cfg_attr(not(feature = "testkit"), expect(dead_code))]
pub enum Injection {
    Fail(Fault),
    Drop,
    /// Its call blocks the executor for this long.
    Delay(Nanos),
}
