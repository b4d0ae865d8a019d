//! Which executors keep a shared thread, by what the kernel says of their steps.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::fake::Spec;
use crate::model::check;
use crate::runnable::Step;
use crate::sync::{be_preempted, compute, wait};

const STEPS: usize = 4_000;
const STEP: Duration = Duration::from_micros(250);

/// For each of a busy executor's steps, whether it ran on a shared thread.
fn shared_steps(also: fn(usize)) -> Vec<bool> {
    let log = Arc::new(Mutex::new(Vec::new()));
    let steps = log.clone();
    check(1, move |scheduler| {
        let steps = steps.clone();
        let ending = Spec::default().launch(scheduler, move |core| {
            let number = steps.lock().len();
            steps.lock().push(core.is_some());
            compute(STEP);
            also(number);
            if number + 1 < STEPS { Step::Again } else { Step::Ended }
        });
        ending.wait();
    });
    log.lock().clone()
}

#[track_caller]
fn assert_stays(also: fn(usize)) {
    assert_eq!(shared_steps(also).iter().position(|is_shared| !is_shared), None);
}

#[track_caller]
fn assert_leaves_for_good_by(step: usize, also: fn(usize)) {
    let last_shared = shared_steps(also).iter().rposition(|&is_shared| is_shared).unwrap();
    assert!(last_shared < step, "on a shared thread at step {last_shared}");
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

#[test]
fn a_short_wait_in_every_step_is_not_blocking() {
    assert_stays(|_| wait(Duration::from_micros(20)));
}

#[test]
fn preemption_is_not_blocking() {
    assert_stays(|_| be_preempted(millis(20)));
}

#[test]
fn a_few_waits_for_a_preempted_lock_holder_are_not_blocking() {
    assert_stays(|step| match step {
        5 | 9 | 30 => wait(millis(100)),
        _ if step % 4 == 0 => wait(Duration::from_micros(20)),
        _ => {}
    });
}

#[test]
fn long_waits_that_work_has_outweighed_are_forgotten() {
    assert_stays(|step| {
        if step % 400 == 0 {
            wait(millis(10));
        }
    });
}

#[test]
fn io_in_every_step_is_blocking() {
    assert_leaves_for_good_by(100, |_| wait(Duration::from_micros(100)));
}

#[test]
fn a_sleep_in_a_few_steps_is_blocking() {
    assert_leaves_for_good_by(150, |step| {
        if step % 20 == 0 {
            wait(millis(5));
        }
    });
}

#[test]
fn a_rare_long_sleep_is_blocking() {
    assert_leaves_for_good_by(1_000, |step| {
        if step % 150 == 0 {
            wait(millis(200));
        }
    });
}

#[test]
fn an_executor_that_stops_blocking_comes_back() {
    let steps = shared_steps(|step| {
        if step < 100 {
            wait(millis(1));
        }
    });
    assert!(!steps[99] && steps[500..].iter().all(|&is_shared| is_shared));
}
