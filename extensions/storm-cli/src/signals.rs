//! Turns SIGTERM and Ctrl-C into a drain.

use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use storm_local::{Report, RunError, Running};

use crate::error::{Error, say};

/// Holds signals from the moment that it is made, so that none is lost while a topology starts.
pub struct Stopper(Signals);

pub struct Ending {
    pub outcome: Result<Report, RunError>,
    pub was_interrupted: bool,
}

impl Stopper {
    pub fn new() -> Result<Self, Error> {
        Ok(Self(Signals::new([SIGTERM, SIGINT])?))
    }

    /// Waits for the run to end, by itself or on a signal.
    pub fn wait(mut self, running: &Running, drain: Duration) -> Ending {
        let handle = self.0.handle();
        thread::scope(|scope| {
            let listener = scope.spawn(|| self.listen(running, drain));
            let outcome = running.wait();
            handle.close();
            Ending { outcome, was_interrupted: listener.join().is_ok_and(|it| it == Some(SIGINT)) }
        })
    }

    /// Returns the signal that began the drain.
    fn listen(&mut self, running: &Running, drain: Duration) -> Option<i32> {
        let mut signals = self.0.forever();
        let first = signals.next()?;
        // A rolling restart sends SIGTERM to one worker at a time.
        if first == SIGTERM {
            running.begin_leave(drain)
        } else {
            running.begin_kill(drain)
        }
        say(format_args!("Draining for up to {drain:?}. Ctrl-C now stops at once."));
        // Supervisors often send SIGTERM twice, to the process and to its group, and mean it once.
        if signals.any(|signal| signal == SIGINT) {
            running.begin_kill(Duration::ZERO);
        }
        Some(first)
    }
}
