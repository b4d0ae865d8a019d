//! Writes down every event of a simulation.

use std::fmt::Arguments;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use storm_core::hook::{BoltInfo, EmitInfo, SpoutInfo, TaskHook};
use storm_core::{Context, Failure};

#[derive(Clone)]
pub struct Tracer {
    pub lines: Arc<Mutex<Vec<String>>>,
    start: Instant,
    ctx: Option<Context>,
}

impl Tracer {
    pub fn new(start: Instant) -> Self {
        Self { lines: Arc::default(), start, ctx: None }
    }

    fn write(&self, event: Arguments<'_>) {
        let ctx = self.ctx.as_ref().expect("set in prepare");
        let (at, component, task) = (ctx.now() - self.start, ctx.component(), ctx.task_id());
        self.lines.lock().push(format!("{at:?} {component}[{task}] {event}"));
    }
}

impl TaskHook for Tracer {
    fn prepare(&mut self, ctx: &Context) {
        self.ctx = Some(ctx.clone());
    }

    fn emit(&mut self, info: &EmitInfo<'_>) {
        self.write(format_args!("emit {:?} on {} to {:?}", info.tuple, info.stream, info.targets));
    }

    fn spout_ack(&mut self, info: &SpoutInfo<'_>) {
        self.write(format_args!("tree complete after {:?}", info.latency));
    }

    fn spout_fail(&mut self, _: &SpoutInfo<'_>, why: &Failure) {
        self.write(format_args!("tree failed: {why}"));
    }

    fn bolt_ack(&mut self, info: &BoltInfo<'_>) {
        self.write(format_args!("ack {:?}", info.tuple));
    }

    fn bolt_fail(&mut self, info: &BoltInfo<'_>, why: &Failure) {
        self.write(format_args!("fail {:?}: {why}", info.tuple));
    }
}
