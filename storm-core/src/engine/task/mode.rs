//! Chooses, at compile time, between the blocking and the async way of driving a component.

use std::any::Any;
use std::fmt::Display;

use super::async_bolt::Concurrent;
use super::async_spout::Lender;
use super::bolt::{BoltDriver, Handler, run_batch};
use super::spout::{Caller, SpoutDriver};
use crate::engine::layout::TaskParts;
use crate::engine::{BoltTask, SpoutTask};
use crate::macro_support::{OtherError, Probe};
use crate::topology::{BoltNode, SpoutNode};
use crate::{Bolt, Context, Execute, ExecuteAsync, Fault, NextTuple, NextTupleAsync, Spout, Tuple};

/// The mode of a component whose `next_tuple` or `execute` is a plain function.
pub enum Blocking {}

/// The mode of a component whose `next_tuple` or `execute` is async.
pub enum Async {}

/// Makes one task's instance, on that task's thread.
pub type Instance<C> = Box<dyn FnOnce(&Context) -> Result<C, Fault> + Send>;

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
    fn handler() -> Box<dyn Any + Send>;
}

#[diagnostic::do_not_recommend]
impl<B: Execute<T>, T: Tuple> Accepts<T, Blocking> for B {
    fn handler() -> Box<dyn Any + Send> {
        Box::new(run_batch::<B, T> as Handler<B>)
    }
}

#[diagnostic::do_not_recommend]
impl<B: ExecuteAsync<T>, T: Tuple> Accepts<T, Async> for B {
    fn handler() -> Box<dyn Any + Send> {
        Box::new(run_batch::<Concurrent<B>, T> as Handler<Concurrent<B>>)
    }
}

#[diagnostic::on_unimplemented(
    message = "this closure returns `{Self}`, which is not the kind of component declared",
    label = "builds the wrong type",
    note = "return a `#[spout]` or `#[bolt]` type to match the declaration, or a `Result` of one"
)]
pub trait Built<C, Role> {
    fn built(self) -> Result<C, Fault>;
}

#[diagnostic::do_not_recommend]
impl<B: Bolt> Built<B, BoltNode<()>> for B {
    fn built(self) -> Result<B, Fault> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<S: Spout<Id>, Id: Send + 'static> Built<S, SpoutNode<Id>> for S {
    fn built(self) -> Result<S, Fault> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<C, Role, E: Display + 'static> Built<C, Role> for Result<C, E> {
    fn built(self) -> Result<C, Fault> {
        self.map_err(|error| Probe(&error).fault())
    }
}
