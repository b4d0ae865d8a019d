//! One task's hooks.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::lock::{Guard, Lock};
use crate::hook::TaskHook;

type List = Vec<Box<dyn TaskHook>>;

#[derive(Default)]
pub(crate) struct Hooks {
    any: AtomicBool,
    list: Lock<List>,
    /// Kept apart until the list is next locked, because a hook may add another.
    added: Lock<List>,
    has_added: AtomicBool,
}

impl Hooks {
    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    pub fn add(&self, hook: Box<dyn TaskHook>) {
        let mut added = self.added.lock();
        added.push(hook);
        self.has_added.store(true, Relaxed);
        self.any.store(true, Relaxed);
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, List> {
        let mut list = self.list.lock();
        if self.has_added.load(Relaxed) {
            let mut added = self.added.lock();
            self.has_added.store(false, Relaxed);
            list.append(&mut added);
        }
        list
    }
}
