//! Makes a spout's task in each mode.

use super::async_spout::Lender;
use super::interface::SpoutTask;
use super::mode::{Async, Blocking};
use super::parts::{Instance, TaskParts};
use super::spout::{Caller, SpoutDriver};
use crate::{NextTuple, NextTupleAsync};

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
