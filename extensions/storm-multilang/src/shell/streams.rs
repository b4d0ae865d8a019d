//! Turns a child's emits into typed tuples on its component's streams.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use storm_core::hook::{EmitInfo, TaskHook};
use storm_core::{Anchor, Context, Direct, Out, Outputs, SpoutOut, TaskId, Tuple};

use super::MessageId;
use super::child::Child;
use super::message::Message;
use crate::values::decode;

/// The streams of a shell component: one output, or a struct made by [`streams!`](crate::streams).
///
/// `Id` is `()` for a bolt, and [`MessageId`] for a spout.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the streams of this shell component",
    note = "a bolt has `Out<T>` or `Direct<T>`, and a spout `SpoutOut<T, MessageId>` or \
            `Direct<T, MessageId>`; `streams!` makes a struct of several"
)]
pub trait ShellStreams<Id>: Outputs {
    #[doc(hidden)]
    fn emit_on(&mut self, stream: usize, emit: Emit<'_, Id>) -> Result<(), String>;
}

/// Declares the streams of a shell component that has several. The first is Storm's `default`.
///
/// ```
/// # use storm_core::Out;
/// # use storm_multilang::Shell;
/// storm_multilang::streams! {
///     struct Parsed { numbers: Out<u64>, rejected: Out<String> }
/// }
/// let parse = Shell::new("./parse.py").bolt_with::<Parsed>();
/// ```
#[macro_export]
macro_rules! streams {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $first:ident: $first_type:ty $(, $other:ident: $other_type:ty)* $(,)?
        }
    ) => {
        $(#[$attribute])*
        #[derive(Default)]
        $visibility struct $name {
            $visibility $first: $first_type,
            $($visibility $other: $other_type,)*
        }

        impl $crate::macro_support::Outputs for $name {
            const NAMES: &'static [&'static str] = &[stringify!($first), $(stringify!($other)),*];

            fn each(&mut self, mut visit: impl FnMut(&mut dyn $crate::macro_support::Output)) {
                visit(&mut self.$first);
                $(visit(&mut self.$other);)*
            }
        }

        impl $crate::macro_support::DefaultStream<$first_type> for $name {
            fn default_stream(&self) -> &$first_type {
                &self.$first
            }
        }

        impl<Id> $crate::ShellStreams<Id> for $name
        where
            $first_type: $crate::ShellStreams<Id>,
            $($other_type: $crate::ShellStreams<Id>,)*
        {
            fn emit_on(
                &mut self,
                stream: usize,
                emit: $crate::macro_support::Emit<'_, Id>,
            ) -> ::std::result::Result<(), ::std::string::String> {
                match <Self as $crate::macro_support::Outputs>::NAMES[stream] {
                    $(stringify!($other) => $crate::ShellStreams::emit_on(&mut self.$other, 0, emit),)*
                    _ => $crate::ShellStreams::emit_on(&mut self.$first, 0, emit),
                }
            }
        }
    };
}

/// One emit, for the stream that knows its type.
pub struct Emit<'a, Id> {
    values: &'a RawValue,
    task: Option<TaskId>,
    anchors: &'a [Anchor<'a>],
    id: Option<Id>,
}

impl<Id> Emit<'_, Id> {
    fn grouped<T: Tuple>(&self) -> Result<T, String> {
        match self.task {
            None => decode(self.values, None),
            Some(_) => Err("it names a task, so the stream must be a `Direct`".into()),
        }
    }

    fn direct<T: Tuple>(&self) -> Result<(TaskId, T), String> {
        let task = self.task.ok_or("it names no task, though the stream is a `Direct`")?;
        Ok((task, decode(self.values, None)?))
    }
}

impl ShellStreams<()> for () {
    fn emit_on(&mut self, _: usize, _: Emit<'_, ()>) -> Result<(), String> {
        unreachable!("a sink has no stream to be found")
    }
}

impl<T: Tuple> ShellStreams<()> for Out<T> {
    fn emit_on(&mut self, _: usize, emit: Emit<'_, ()>) -> Result<(), String> {
        emit.grouped().map(|tuple| self.emit_anchored(emit.anchors, tuple))
    }
}

impl<T: Tuple> ShellStreams<()> for Direct<T> {
    fn emit_on(&mut self, _: usize, emit: Emit<'_, ()>) -> Result<(), String> {
        emit.direct().map(|(task, tuple)| self.emit_to_anchored(task, emit.anchors, tuple))
    }
}

impl<T: Tuple> ShellStreams<MessageId> for SpoutOut<T, MessageId> {
    fn emit_on(&mut self, _: usize, emit: Emit<'_, MessageId>) -> Result<(), String> {
        emit.grouped().map(|tuple| match emit.id {
            Some(id) => self.emit_with_id(tuple, id),
            None => self.emit(tuple),
        })
    }
}

impl<T: Tuple> ShellStreams<MessageId> for Direct<T, MessageId> {
    fn emit_on(&mut self, _: usize, emit: Emit<'_, MessageId>) -> Result<(), String> {
        emit.direct().map(|(task, tuple)| match emit.id {
            Some(id) => self.emit_to_with_id(task, tuple, id),
            None => self.emit_to(task, tuple),
        })
    }
}

/// Emits for a child, and notes the tasks that each tuple goes to, which the child may ask for.
#[derive(Clone, Default)]
pub struct Relay {
    targets: Arc<Mutex<Vec<TaskId>>>,
}

impl TaskHook for Relay {
    fn emit(&mut self, info: &EmitInfo<'_>) {
        self.targets.lock().extend(info.targets);
    }
}

impl Relay {
    pub fn forward<O: ShellStreams<Id>, Id>(
        &self,
        message: &Message,
        (anchors, id): (&[Anchor<'_>], Option<Id>),
        out: &mut O,
        ctx: &Context,
    ) -> Result<(), String> {
        let name = message.stream.as_deref().unwrap_or("default");
        let emit = || {
            let stream = O::NAMES.iter().position(|&own| own == name || name == "default");
            let stream = stream.ok_or_else(|| format!("its streams are {:?}", O::NAMES))?;
            let values = message.tuple.as_deref().ok_or("it has no tuple")?;
            let task = message.task.filter(|&number| number != 0);
            let task = task.map(|number| find_task(number, ctx)).transpose()?;
            out.emit_on(stream, Emit { values, task, anchors, id })
        };
        emit().map_err(|why| format!("the child's emit on stream `{name}` is unfit: {why}"))
    }

    /// Follows an emit that the child is not waiting on, so that its tasks are in no later answer.
    pub fn forget(&self) {
        self.targets.lock().clear();
    }

    /// Tells the child where the emit that was just forwarded went, if it is waiting to know.
    pub fn answer(&self, message: &Message, child: &Child) {
        let targets = std::mem::take(&mut *self.targets.lock());
        if message.need_task_ids != Some(false) && message.task.unwrap_or(0) == 0 {
            child.tell(&targets);
        }
    }
}

fn find_task(number: u32, ctx: &Context) -> Result<TaskId, String> {
    let tasks = ctx.graph().components.iter().filter_map(|spec| ctx.tasks_of(&spec.name));
    let task = tasks.flatten().find(|task| task.number() == number);
    task.copied().ok_or_else(|| format!("there is no task {number}"))
}
