//! Lets a `Tracked` tuple that is acked within its own call cost no lock or atomic operation.
//!
//! Until that call returns, its claim has no receipt. An ack on the task's thread only leaves word
//! here, and the tuple is then acked like any other. Any other verdict goes through the table.

use std::cell::Cell;
use std::sync::Arc;

use super::claims::Claims;

thread_local! {
    /// The table and key of the claim that the current call has.
    static OUT: Cell<Option<(*const Claims, usize)>> = const { Cell::new(None) };
    /// That claim's handle on its table, once it has been acked.
    static ACKED: Cell<Option<Arc<Claims>>> = const { Cell::new(None) };
}

#[inline(always)]
pub fn begin(claims: &Arc<Claims>, key: usize) {
    OUT.set(Some((Arc::as_ptr(claims), key)));
}

/// Acks a claim if it is still provisional, and otherwise gives its handle back.
#[inline(always)]
pub fn ack(claims: Arc<Claims>, key: usize) -> Option<Arc<Claims>> {
    if OUT.get() != Some((Arc::as_ptr(&claims), key)) {
        return Some(claims);
    }
    // A call may drive a test harness, whose own calls must not take its place.
    let outer = ACKED.replace(Some(claims))?;
    ACKED.replace(Some(outer))
}

/// Ends the call. If its claim was acked, returns that claim's handle for the next to use.
#[inline(always)]
pub fn end(claims: &Arc<Claims>) -> Option<Arc<Claims>> {
    OUT.set(None);
    let acked = ACKED.take()?;
    if Arc::ptr_eq(&acked, claims) { Some(acked) } else { ACKED.replace(Some(acked)) }
}
