//! Makes a bolt's task in each mode.

use super::async_bolt::Concurrent;
use super::bolt::BoltDriver;
use super::interface::BoltTask;
use super::mode::{Async, Blocking, Stateful};
use super::parts::{Instance, TaskParts};
use crate::{Bolt, Context};

pub trait BoltMode<B> {
    const IS_ASYNC: bool;
    fn task(instance: Instance<B>, parts: TaskParts) -> Box<dyn BoltTask>;
}

impl<B: Bolt> BoltMode<B> for Blocking {
    const IS_ASYNC: bool = false;

    fn task(instance: Instance<B>, parts: TaskParts) -> Box<dyn BoltTask> {
        Box::new(BoltDriver::new(instance, parts, None))
    }
}

impl<B: Bolt> BoltMode<B> for Stateful {
    const IS_ASYNC: bool = false;

    fn task(instance: Instance<B>, parts: TaskParts) -> Box<dyn BoltTask> {
        <Blocking as BoltMode<B>>::task(instance, parts)
    }
}

impl<B: Bolt + Sync> BoltMode<B> for Async {
    const IS_ASYNC: bool = true;

    fn task(instance: Instance<B>, parts: TaskParts) -> Box<dyn BoltTask> {
        let instance = Box::new(|ctx: &Context| Ok(Concurrent::new(instance(ctx)?, ctx)));
        Box::new(BoltDriver::new(instance, parts, Some(Concurrent::<B>::drive)))
    }
}
