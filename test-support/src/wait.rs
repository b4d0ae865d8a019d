//! Waits for what happens on other threads, or in other processes.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// Only a broken test waits this long.
pub const FOREVER: Duration = Duration::from_secs(120);
/// A look may start a process, or ask a server.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Looks until what it sees is right, and returns that.
#[track_caller]
pub fn poll_until<T: Debug>(mut look: impl FnMut() -> T, is_right: impl Fn(&T) -> bool) -> T {
    let (began, mut pause) = (Instant::now(), Duration::from_millis(5));
    loop {
        let seen = look();
        if is_right(&seen) {
            return seen;
        }
        assert!(began.elapsed() < FOREVER, "gave up waiting, and last saw {seen:?}");
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}

/// Returns once the condition holds.
#[track_caller]
pub fn eventually(holds: impl FnMut() -> bool) {
    poll_until(holds, |&held| held);
}
