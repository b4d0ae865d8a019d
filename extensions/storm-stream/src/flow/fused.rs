//! The bolt that runs the steps between two shuffles.

use std::panic::Location;
use std::sync::Arc;

use parking_lot::Mutex;
use storm_core::topology::{BoltNode, DynNode, Grouped, Options};
use storm_core::{Blocking, Bolt, Context, DynOutputs, Execute, Fault, Input, Source};
use storm_core::{TopologyBuilder, Tuple, catch_panic};

use super::step::{BoxedStep, Call, Port, Release};

const STREAM_NAMES: [&str; 8] = ["out", "out2", "out3", "out4", "out5", "out6", "out7", "out8"];

/// A fused bolt, while steps are added to it.
#[derive(Clone)]
pub(super) struct Group {
    pub position: usize,
    pub node: DynNode,
    /// What the components after it are named from.
    pub label: String,
    outline: Arc<Mutex<Outline>>,
}

#[derive(Default)]
struct Outline {
    /// Where each step was written.
    places: Vec<&'static Location<'static>>,
    can_fail: bool,
}

impl Group {
    /// Adds a bolt that has no steps yet. They begin at the port.
    pub fn open<T: Tuple>(
        builder: &mut TopologyBuilder,
        name: &str,
        label: String,
    ) -> (Self, BoltNode<Fused<T>>, Port<T>) {
        let (head, outline) = (Port::new(), Arc::<Mutex<Outline>>::default());
        let (port, shared) = (head.clone(), outline.clone());
        let position = builder.graph().components.len();
        let node = builder.bolt_with(name, Options::default(), move |_: &Context| Fused {
            head: port.instantiate(),
            outline: shared.clone(),
            calls: 0,
        });
        (Self { position, node: node.dynamic(), label, outline }, node, head)
    }

    /// Returns the step's number.
    #[track_caller]
    pub fn add_step(&self, builder: &mut TopologyBuilder, name: &str) -> usize {
        self.outline.lock().places.push(Location::caller());
        let steps = builder.steps_mut(self.position);
        steps.push(name.to_owned());
        steps.len() - 1
    }

    pub fn mark_fallible(&self) {
        self.outline.lock().can_fail = true;
    }

    /// Returns the stream, and its position among the bolt's.
    pub fn add_stream<T: Tuple>(
        &self,
        builder: &mut TopologyBuilder,
    ) -> (storm_core::topology::Stream<T, Grouped>, usize) {
        let position = builder.graph().components[self.position].streams.len();
        let name = STREAM_NAMES.get(position).copied();
        let name = name.unwrap_or_else(|| format!("out{}", position + 1).leak());
        (builder.add_stream(self.node, name), position)
    }
}

pub(super) struct Fused<T> {
    head: BoxedStep<T>,
    outline: Arc<Mutex<Outline>>,
    calls: u64,
}

impl<T> Fused<T> {
    /// Undoes what the engine cannot, and says which step failed.
    #[cold]
    fn blame(&mut self, fault: &Fault, call: &Call, ctx: &Context) -> Fault {
        self.head.each_buffer(&mut |buffer| buffer.undo(call.serial));
        let own = ctx.graph().component(ctx.component()).expect("it is running");
        let (name, place) = (&own.steps[call.step], self.outline.lock().places[call.step]);
        fault.within(format_args!("step `{name}` at {}:{}", place.file(), place.line()))
    }
}

impl<T: Tuple> Bolt for Fused<T> {
    type Outputs = DynOutputs;
    type Mode = Blocking;

    const TICKS: bool = false;

    fn can_fail(&self) -> bool {
        self.outline.lock().can_fail
    }

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.head.each_buffer(&mut |buffer| buffer.prepare(ctx));
        Ok(())
    }

    fn release(&mut self, outputs: &mut DynOutputs, _: &Context) -> Result<(), Fault> {
        self.head.each_buffer(&mut |buffer| buffer.release(Release::Output, outputs));
        Ok(())
    }

    fn barrier(&mut self, outputs: &mut DynOutputs, ctx: &Context) -> Result<(), Fault> {
        self.flush(outputs, ctx)
    }

    fn flush(&mut self, outputs: &mut DynOutputs, _: &Context) -> Result<(), Fault> {
        self.head.each_buffer(&mut |buffer| buffer.release(Release::Everything, outputs));
        Ok(())
    }
}

impl<T: Tuple> Execute<T> for Fused<T> {
    #[inline]
    fn execute(
        &mut self,
        input: Input<'_, T>,
        outputs: &mut DynOutputs,
        _: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.calls += 1;
        let call = &mut Call { serial: self.calls, step: 0, fault: None };
        let result = catch_panic(|| {
            self.head.push(input.take(), outputs, call);
            Ok(())
        });
        match call.fault.take().or(result.err()) {
            None => Ok(()),
            Some(fault) => Err(self.blame(&fault, call, ctx)),
        }
    }
}
