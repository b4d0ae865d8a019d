//! Chooses, at compile time, between the blocking and the async way of driving a component.

use super::async_bolt::Concurrent;
use super::async_spout::Lender;
use super::bolt::BoltDriver;
use super::interface::{BoltTask, SpoutTask};
use super::parts::{Instance, TaskParts};
use super::spout::{Caller, SpoutDriver};
use crate::{Bolt, Context, NextTuple, NextTupleAsync};

/// The mode of a component whose `next_tuple` or `execute` is a plain function.
pub enum Blocking {}

/// The mode of a component whose `next_tuple` or `execute` is async.
pub enum Async {}

/// The mode of a blocking bolt that takes state.
pub enum Stateful {}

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

pub trait SpoutMode<S, Id> {
    const IS_ASYNC: bool;
    fn task(instance: Instance<S>, parts: TaskParts) -> Box<dyn SpoutTask>;
}

impl<S: NextTuple<Id>, Id: Send + 'static> SpoutMode<S, Id> for Blocking {
    const IS_ASYNC: bool = false;

    fn task(instance: Instance<S>, parts: TaskParts) -> Box<dyn SpoutTask> {
        Box::new(SpoutDriver::<S, Id, Caller>::new(instance, parts))
    }
}

impl<S: NextTupleAsync<Id>, Id: Send + 'static> SpoutMode<S, Id> for Async {
    const IS_ASYNC: bool = true;

    fn task(instance: Instance<S>, parts: TaskParts) -> Box<dyn SpoutTask> {
        Box::new(SpoutDriver::<S, Id, Lender<S, S::Outputs>>::new(instance, parts))
    }
}
