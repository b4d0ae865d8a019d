//! What every part of one task's engine needs. A `Context` is the user's view of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64};

use parking_lot::Mutex;

use super::hooks::Hooks;
use super::host::Host;
use super::lead::LeadLimit;
use super::record::TaskRecord;
use crate::hook::TaskHook;
use crate::time::Nanos;
use crate::topology::ComponentSpec;
use crate::topology::layout::Layout;
use crate::{AnyTuple, DeadLetter, Failure, Fault, KeyHasher, Reason, TaskId, catch_panic};

pub struct TaskEnv {
    pub(crate) id: TaskId,
    /// Its component's position in the graph.
    pub(crate) component: usize,
    pub(crate) layout: Arc<Layout>,
    pub(crate) host: Host,
    pub(crate) record: Arc<TaskRecord>,
    pub(crate) hooks: Hooks,
    /// The inputs that a bolt has given up on, until its task emits them.
    pub(crate) letters: Mutex<Vec<DeadLetter<Box<dyn AnyTuple>>>>,
    /// In milliseconds: a bolt's watermark as its calls see it, or what a spout has promised.
    pub(crate) watermark: AtomicI64,
    pub(crate) lead_limit: LeadLimit,
    pub(crate) is_clock_timer: AtomicBool,
    pub(crate) is_careful: AtomicBool,
    pub(crate) refuses_requests: AtomicBool,
}

impl TaskEnv {
    pub(crate) fn spec(&self) -> &ComponentSpec {
        &self.layout.graph.components[self.component]
    }

    /// Its component's name.
    pub(crate) fn name(&self) -> Arc<str> {
        self.spec().name.clone()
    }

    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        self.host.clock.now()
    }

    pub(crate) fn seed(&self) -> u64 {
        let mut hasher = KeyHasher::default();
        hasher.write_number(self.layout.seed);
        hasher.write_number(self.id.number().into());
        hasher.finish()
    }

    #[inline]
    pub(crate) fn is_stateful(&self) -> bool {
        self.layout.checkpoints.is_some()
    }

    pub(crate) fn give_up_on(&self, tuple: Box<dyn AnyTuple>, tries: u32, cause: String) {
        let component = Some(self.name().to_string());
        self.letters.lock().push(DeadLetter { tuple, tries, component, cause });
        self.host.signal.notify();
    }

    /// Counts and logs the failure of an input.
    pub(crate) fn count_failure(&self, input: usize, why: &Failure) {
        self.record.counters.lock().inputs[input].fail(why.reason);
        match &why.fault {
            Some(fault) => self.host.errors.report("execute", fault),
            None if why.reason == Reason::Dropped => {
                self.host.errors.report("execute", &Fault::new(why));
            }
            None => {}
        }
    }

    /// Calls user code whose failure ends the run.
    #[inline]
    pub(crate) fn must<R>(
        &self,
        method: &'static str,
        call: impl FnOnce() -> Result<R, Fault>,
    ) -> Option<R> {
        catch_panic(call).map_err(|fault| self.host.errors.abort(method, fault)).ok()
    }

    #[inline]
    pub(crate) fn call_hooks(&self, mut call: impl FnMut(&mut dyn TaskHook)) {
        self.must("a task hook", || {
            self.hooks.lock().iter_mut().for_each(|hook| call(&mut **hook));
            Ok(())
        });
    }

    /// Drops the hooks too, since they may hold the context that holds them. A panic in one does
    /// not keep the others, or the component, from cleaning up.
    pub(crate) fn clean_up_hooks(&self) {
        let hooks = std::mem::take(&mut *self.hooks.lock());
        for mut hook in hooks {
            self.must("a task hook", || {
                hook.cleanup();
                Ok(())
            });
            self.must("a task hook", || {
                drop(hook);
                Ok(())
            });
        }
    }
}
