//! Turns Ctrl-C into a kill that drains.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use signal_hook::{consts::SIGINT, flag};
use storm_local::{Report, RunError, Running};

/// What a shell reports for a command that Ctrl-C ended.
pub const EXIT_CODE: u8 = 130;
/// The queues hold well under a second of work; the rest is room for a crowded machine.
const DRAIN_DEADLINE: Duration = Duration::from_secs(30);
const POLL_PERIOD: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct CtrlC {
    /// Set in the signal handler itself. Ctrl-C also ends whatever feeds standard input, and that
    /// must not pass for the real end of the input.
    was_pressed: Arc<AtomicBool>,
    /// Once there is nothing to drain, Ctrl-C ends the process as usual.
    run_has_ended: Arc<AtomicBool>,
}

impl CtrlC {
    pub fn catch() -> io::Result<Self> {
        let ctrl_c = Self::default();
        flag::register(SIGINT, ctrl_c.was_pressed.clone())?;
        flag::register_conditional_default(SIGINT, ctrl_c.run_has_ended.clone())?;
        Ok(ctrl_c)
    }

    pub fn was_pressed(&self) -> bool {
        self.was_pressed.load(SeqCst)
    }

    /// Waits for the run to end, killing it if Ctrl-C is pressed. Calls `meanwhile` now and then.
    pub fn wait_for(
        &self,
        running: &Running,
        meanwhile: impl Fn() + Send,
    ) -> Result<Report, RunError> {
        thread::scope(|scope| {
            let (_hung_up_on_return, hang_up) = mpsc::channel::<()>();
            scope.spawn(move || {
                while hang_up.recv_timeout(POLL_PERIOD) == Err(RecvTimeoutError::Timeout) {
                    if self.was_pressed() {
                        return running.begin_kill(DRAIN_DEADLINE);
                    }
                    meanwhile();
                }
            });
            let outcome = running.wait();
            self.run_has_ended.store(true, SeqCst);
            outcome
        })
    }
}
