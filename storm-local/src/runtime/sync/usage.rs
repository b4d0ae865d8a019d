//! What the kernel knows of a thread. Only Linux tells.

use std::time::Duration;

pub use system::ThreadProbe;

/// The totals of one thread since it began.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu_time: Duration,
    /// How often it has given up its processor, for a lock, a sleep or I/O.
    pub waits: u32,
    /// How often its processor has been taken from it.
    pub preemptions: u32,
}

#[cfg(target_os = "linux")]
mod system {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::time::ClockId;
    use nix::unistd::{Pid, gettid};

    use super::{Duration, Usage};

    impl Usage {
        pub fn of_this_thread() -> Option<Self> {
            let counts = getrusage(UsageWho::RUSAGE_THREAD).ok()?;
            Some(Self {
                // The times that `getrusage` gives may be a timer tick old.
                cpu_time: ClockId::CLOCK_THREAD_CPUTIME_ID.now().ok()?.into(),
                waits: counts.voluntary_context_switches() as u32,
                preemptions: counts.involuntary_context_switches() as u32,
            })
        }
    }

    /// Lets other threads look at the one that made it.
    pub struct ThreadProbe(Pid);

    impl ThreadProbe {
        pub fn of_this_thread() -> Self {
            Self(gettid())
        }

        pub fn cpu_time(&self) -> Option<Duration> {
            // How Linux numbers a thread's clock. `pthread_getcpuclockid` has no safe wrapper.
            const PER_THREAD_SCHEDULER_CLOCK: i32 = 0b110;
            let clock = ClockId::from_raw((!self.0.as_raw() << 3) | PER_THREAD_SCHEDULER_CLOCK);
            Some(clock.now().ok()?.into())
        }

        /// Whether it is known to have a processor, or to wait for nothing else.
        pub fn is_runnable(&self) -> bool {
            // The state follows the thread's name, which is in brackets.
            std::fs::read_to_string(format!("/proc/self/task/{}/stat", self.0))
                .is_ok_and(|stat| stat.contains(") R "))
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Duration, Usage};

    impl Usage {
        pub fn of_this_thread() -> Option<Self> {
            None
        }
    }

    pub struct ThreadProbe;

    impl ThreadProbe {
        pub fn of_this_thread() -> Self {
            Self
        }

        pub fn cpu_time(&self) -> Option<Duration> {
            None
        }

        pub fn is_runnable(&self) -> bool {
            false
        }
    }
}
