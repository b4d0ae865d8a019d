use std::any::Any;
use std::sync::Arc;

use super::letters::Letters;
use crate::engine::exchange::group::Outbound;
use crate::engine::exchange::router::Subscriber;
use crate::{Context, Fault, Output};

/// Makes one task's instance, on that task's thread.
pub type Instance<C> = Box<dyn FnOnce(&Context) -> Result<C, Fault> + Send>;

/// Makes a bolt's `InputLoop` for one edge.
pub type MakeLoop = Box<dyn Fn() -> Box<dyn Any + Send> + Send>;

/// Makes a stream that was added at run time.
pub type MakeStream = fn() -> Box<dyn Output>;

/// What a task is made from, besides its instance.
pub struct TaskParts {
    pub(super) ctx: Context,
    pub(super) outbound: Arc<Outbound>,
    /// By stream.
    pub(super) subscribers: Vec<Vec<Subscriber>>,
    /// By input: the bolt's `InputLoop` for that edge's tuples.
    pub(super) input_loops: Vec<Box<dyn Any + Send>>,
    /// Those of a bolt with `DynOutputs`.
    pub(super) streams: Vec<Box<dyn Output>>,
    pub(super) letters: Vec<Box<dyn Letters>>,
}
