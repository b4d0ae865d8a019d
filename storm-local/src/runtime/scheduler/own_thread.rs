//! The loop of an executor that has a thread to itself.

use super::blocking::WaitMeter;
use super::member::Member;
use crate::runtime::runnable::Step;
use crate::runtime::sync::{now, thread};

/// Steps the member until it ends, or returns it once it has passed a trial.
pub fn run(mut member: Box<Member>) -> Option<Box<Member>> {
    member.set_running();
    loop {
        let (step, has_passed) = if member.may_share_thread() {
            step_on_trial(&mut member)
        } else {
            (member.step(None), false)
        };
        match step {
            Step::Ended => return None,
            _ if has_passed => return Some(member),
            Step::Again | Step::Continue | Step::Yield | Step::Stall(_) => {}
            // User code may have parked too, and used up an unpark that was meant for this loop.
            Step::Wait(_) if member.is_woken() => {}
            Step::Wait(None) => thread::park(),
            Step::Wait(Some(time)) => thread::park_timeout(time),
        }
    }
}

fn step_on_trial(member: &mut Member) -> (Step, bool) {
    let (mut meter, began) = (WaitMeter::start(), now());
    let step = member.step(None);
    (step, member.detector.passes_trial(meter.measure(began, now())))
}
