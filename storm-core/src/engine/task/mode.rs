//! Chooses, at compile time, between the blocking and the async way of driving a component.

use std::any::Any;

use super::async_bolt::Concurrent;
use super::async_spout::Lender;
use super::bolt::BoltDriver;
use super::input_loop::InputLoop;
use super::interface::{BoltTask, SpoutTask};
use super::parts::{Instance, TaskParts};
use super::spout::{Caller, SpoutDriver};
use crate::{Bolt, Context, Execute, ExecuteAsync, NextTuple, NextTupleAsync, Tuple};

/// The mode of a component whose `next_tuple` or `execute` is a plain function.
pub enum Blocking {}

/// The mode of a component whose `next_tuple` or `execute` is async.
pub enum Async {}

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

/// A bolt that takes `T` tuples in its [`Mode`](Bolt::Mode). Code that is generic over bolts asks
/// for `B: Accepts<T, B::Mode>`.
#[diagnostic::on_unimplemented(
    message = "bolt `{Self}` does not take `{T}` tuples",
    label = "this edge brings it `{T}` tuples",
    note = "change the edge, or give the bolt an `#[input]` method that takes a `{T}`"
)]
pub trait Accepts<T, Mode> {
    #[doc(hidden)]
    fn input_loop() -> Box<dyn Any + Send>;
}

#[diagnostic::do_not_recommend]
impl<B: Execute<T>, T: Tuple> Accepts<T, Blocking> for B {
    fn input_loop() -> Box<dyn Any + Send> {
        InputLoop::<B>::erased::<T>()
    }
}

#[diagnostic::do_not_recommend]
impl<B: ExecuteAsync<T>, T: Tuple> Accepts<T, Async> for B {
    fn input_loop() -> Box<dyn Any + Send> {
        InputLoop::<Concurrent<B>>::erased::<T>()
    }
}
