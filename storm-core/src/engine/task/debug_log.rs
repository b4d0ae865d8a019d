use crate::hook::{BoltInfo, EmitInfo, SpoutInfo, TaskHook};
use crate::{Context, Failure};

/// What `Config::debug` turns on. Message ids are left out, since they cannot be redacted.
#[derive(Default)]
pub struct DebugLog(Option<Context>);

macro_rules! log {
    ($hook:expr, $info:expr, $($rest:tt)*) => {{
        let ctx = $hook.0.as_ref().expect("set in prepare");
        let (topology, component, task) = (ctx.topology_name(), ctx.component(), $info.task.number());
        tracing::info!(target: "storm::debug", topology, component, task, $($rest)*)
    }};
}

impl TaskHook for DebugLog {
    fn prepare(&mut self, ctx: &Context) {
        self.0 = Some(ctx.clone());
    }

    fn emit(&mut self, info: &EmitInfo<'_>) {
        log!(self, info, stream = info.stream, tuple = ?info.tuple, targets = ?info.targets, "emit");
    }

    fn spout_ack(&mut self, info: &SpoutInfo<'_>) {
        log!(self, info, stream = info.stream, latency = ?info.latency, "ack");
    }

    fn spout_fail(&mut self, info: &SpoutInfo<'_>, why: &Failure) {
        log!(self, info, stream = info.stream, %why, "fail");
    }

    fn bolt_ack(&mut self, info: &BoltInfo<'_>) {
        log!(self, info, source = info.source.component(), tuple = ?info.tuple, "ack");
    }

    fn bolt_fail(&mut self, info: &BoltInfo<'_>, why: &Failure) {
        log!(self, info, source = info.source.component(), tuple = ?info.tuple, %why, "fail");
    }
}
