//! Notices a core whose step does not return, and evacuates it. It parks while no core is at work.

use std::time::Duration;

use super::core::{Core, Progress};
use super::parker::Parker;
use crate::runtime::sync::atomic::AtomicBool;
use crate::runtime::sync::atomic::Ordering::SeqCst;
use crate::runtime::sync::{ThreadProbe, thread};

/// The time between two looks. A step is meant to last under a millisecond.
const PERIOD: Duration = Duration::from_millis(8);
/// A step that spans two looks, and has computed for this long since the first, is not just unlucky.
const LONGEST_COMPUTATION: Duration = Duration::from_millis(4);

#[derive(Default)]
pub struct Watchdog {
    parker: Parker,
    is_shut_down: AtomicBool,
}

/// A core as it was when the watchdog first saw it at this progress.
struct Sighting {
    progress: Progress,
    cpu_time: Option<Duration>,
}

impl Sighting {
    fn of(core: &Core) -> Self {
        Self {
            progress: core.progress(),
            cpu_time: core.probe.get().and_then(ThreadProbe::cpu_time),
        }
    }

    fn still_holds(&self, core: &Core) -> bool {
        core.progress() == self.progress
    }
}

impl Watchdog {
    /// Must follow [`Core::begin_step`].
    pub fn notice_step(&self) {
        self.parker.unpark();
    }

    pub fn shut_down(&self) {
        self.is_shut_down.store(true, SeqCst);
        self.parker.unpark();
    }

    pub fn run(&self, cores: &[Core]) {
        let mut sightings: Vec<_> = cores.iter().map(Sighting::of).collect();
        while !self.is_shut_down.load(SeqCst) {
            for (core, seen) in cores.iter().zip(&mut sightings) {
                if !seen.still_holds(core) {
                    *seen = Sighting::of(core);
                }
            }
            thread::sleep(PERIOD);
            let must_look_again = evacuate_stuck_cores(cores, &sightings);
            let is_idle = || {
                cores.iter().zip(&sightings).all(|(core, seen)| seen.still_holds(core))
                    && !self.is_shut_down.load(SeqCst)
            };
            if !must_look_again {
                self.parker.park_if(is_idle, None);
            }
        }
    }
}

/// Why a step has spanned two looks.
#[derive(PartialEq)]
enum Delay {
    Computing,
    Waiting,
    /// It lacks only a processor. More threads would make that worse.
    Preempted,
}

/// Returns whether a late step has been given more time.
fn evacuate_stuck_cores(cores: &[Core], sightings: &[Sighting]) -> bool {
    let late: Vec<_> = (cores.iter().zip(sightings))
        .filter(|(core, seen)| seen.progress.is_in_step() && seen.still_holds(core))
        .map(|(core, seen)| (core, seen.progress, diagnose(core, seen)))
        .collect();
    let is_any_preempted = late.iter().any(|(.., delay)| *delay == Delay::Preempted);
    for (core, progress, delay) in late {
        if is_stuck(&delay, is_any_preempted) {
            core.evacuate(progress);
        }
    }
    is_any_preempted
}

/// A core that waits while another is preempted may only need a lock that the other holds.
fn is_stuck(delay: &Delay, is_any_preempted: bool) -> bool {
    match delay {
        Delay::Computing => true,
        Delay::Waiting => !is_any_preempted,
        Delay::Preempted => false,
    }
}

fn diagnose(core: &Core, seen: &Sighting) -> Delay {
    let probe = core.probe.get().expect("it has begun a step");
    match probe.cpu_time().zip(seen.cpu_time) {
        Some((now, then)) if now >= then + LONGEST_COMPUTATION => Delay::Computing,
        Some(_) if probe.is_runnable() => Delay::Preempted,
        _ => Delay::Waiting,
    }
}
