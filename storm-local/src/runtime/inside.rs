//! Whether a thread is working for a run. If so, it must not wait for one: that could be itself.

use std::cell::Cell;

thread_local! {
    static IS_INSIDE_RUN: Cell<bool> = const { Cell::new(false) };
}

pub fn is_inside_run() -> bool {
    IS_INSIDE_RUN.get()
}

pub fn set_inside_run(is_inside: bool) {
    IS_INSIDE_RUN.set(is_inside);
}
