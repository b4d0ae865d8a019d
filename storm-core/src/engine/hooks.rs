//! Calls one task's hooks.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::hook::{BoltInfo, EmitInfo, SpoutInfo, TaskHook};
use crate::{Context, Failure};

#[derive(Default)]
pub(crate) struct Hooks {
    any: AtomicBool,
    list: Mutex<Vec<Box<dyn TaskHook>>>,
}

impl Hooks {
    pub fn add(&self, mut hook: Box<dyn TaskHook>, ctx: &Context) {
        hook.prepare(ctx);
        self.list.lock().push(hook);
        self.any.store(true, Relaxed);
    }
}

impl Context {
    #[inline]
    pub(crate) fn has_hooks(&self) -> bool {
        self.0.hooks.any.load(Relaxed)
    }

    pub(crate) fn add_configured_hooks(&self) {
        if self.config().settings().debug {
            self.add_task_hook(DebugLog(None));
        }
        for make in &self.config().task_hooks {
            self.0.hooks.add(make(), self);
        }
    }

    #[cold]
    pub(crate) fn call_hooks(&self, call: &mut dyn FnMut(&mut dyn TaskHook)) {
        // Taken out of the lock, because a hook may add another.
        let mut hooks = std::mem::take(&mut *self.0.hooks.list.lock());
        self.must("a task hook", || {
            hooks.iter_mut().for_each(|hook| call(&mut **hook));
            Ok(())
        });
        self.0.hooks.list.lock().splice(..0, hooks);
    }

    /// Drops the hooks too, since they may hold the context that holds them.
    pub(crate) fn clean_up_hooks(&self) {
        self.call_hooks(&mut |hook| hook.cleanup());
        let hooks = std::mem::take(&mut *self.0.hooks.list.lock());
        drop(hooks);
    }
}

/// What `Config::debug` turns on. Message ids are left out, since they cannot be redacted.
struct DebugLog(Option<Context>);

macro_rules! log {
    ($hook:expr, $info:expr, $($rest:tt)*) => {{
        let ctx = $hook.0.as_ref().expect("set in prepare");
        let (topology, component, task) = (ctx.topology_name(), ctx.component(), $info.task.0);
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
