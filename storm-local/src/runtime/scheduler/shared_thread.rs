//! The loop of a core's thread: fire timers, run a member for a time slice, or else steal or park.

use std::time::{Duration, Instant};

use super::blocking::WaitMeter;
use super::core::Core;
use super::member::Member;
use super::placement;
use super::watchdog::Watchdog;
use crate::runtime::runnable::{CoreInfo, Step};
use crate::runtime::sync::{ThreadProbe, now};

/// How long a member keeps the thread while it has work. What it emits is then still in cache for
/// the next one.
const TIME_SLICE: Duration = Duration::from_micros(250);
/// A sink gets longer, so that it empties its queue and tuples do not grow cold there.
/// That is worth about 6% on word count.
const SINK_TIME_SLICE: Duration = Duration::from_millis(1);
/// A timer that an earlier one has overtaken stays until it fires, so this bounds their number.
const LONGEST_TIMER: Duration = Duration::from_secs(10);

struct SharedThread<'a> {
    cores: &'a [Core],
    core: &'a Core,
    watchdog: &'a Watchdog,
    meter: WaitMeter,
}

/// Runs the core with this number until it is shut down.
pub fn run(cores: &[Core], number: usize, watchdog: &Watchdog) {
    let core = &cores[number];
    core.probe.get_or_init(ThreadProbe::of_this_thread);
    placement::enter(core);
    let mut thread = SharedThread { cores, core, watchdog, meter: WaitMeter::start() };
    let mut unparked_at = now();
    while !core.is_shut_down() {
        thread.fire_timers();
        if let Some(member) = core.pop().or_else(|| placement::steal(cores)) {
            thread.run_time_slice(member);
            core.set_loaded(placement::is_loaded(now() - unparked_at));
        } else if core.park() {
            thread.meter = WaitMeter::start();
            unparked_at = now();
        }
    }
}

fn time_slice(member: &Member) -> Duration {
    if member.is_sink { SINK_TIME_SLICE } else { TIME_SLICE }
}

impl SharedThread<'_> {
    fn fire_timers(&self) {
        let now = now();
        while let Some(timer) = self.core.pop_due_timer(now) {
            if let Some(member) = timer.fire() {
                placement::schedule(self.cores, member);
            }
        }
    }

    fn run_time_slice(&mut self, mut member: Box<Member>) {
        member.set_running();
        let (info, began) = (self.info(), now());
        let mut step_began = began;
        loop {
            if !member.may_share_thread() {
                return member.send_back();
            }
            let step = self.watched_step(&mut member, info);
            let ended = now();
            let is_blocking = member.detector.fails_review(self.meter.measure(step_began, ended));
            member.last_slice = ended - began;
            match step {
                Step::Ended => return,
                _ if is_blocking => return member.send_back(),
                Step::Continue => step_began = ended,
                Step::Again if member.last_slice < time_slice(&member) => step_began = ended,
                Step::Again | Step::Stall(_) => {
                    member.set_queued();
                    return placement::reschedule(self.cores, self.core, member);
                }
                Step::Yield => {
                    member.set_queued();
                    return self.core.push(member);
                }
                Step::Wait(time) => return self.park_member(member, time, ended),
            }
        }
    }

    fn info(&self) -> CoreInfo {
        CoreInfo { number: self.core.number, time_slice: TIME_SLICE }
    }

    fn watched_step(&self, member: &mut Member, info: CoreInfo) -> Step {
        self.core.begin_step();
        self.watchdog.notice_step();
        let step = member.step(Some(info));
        self.core.end_step();
        step
    }

    fn park_member(&self, member: Box<Member>, timeout: Option<Duration>, now: Instant) {
        if let Some(timeout) = timeout {
            self.core.set_timer(now + timeout.min(LONGEST_TIMER), &member.handle);
        }
        if let Some(woken) = member.park() {
            placement::reschedule(self.cores, self.core, woken);
        }
    }
}
