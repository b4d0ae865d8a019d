//! The watchdog frees those who wait behind a step that hangs, and nobody else.

use std::sync::Arc;
use std::time::Duration;

use crate::fake::{Spec, below, one_in};
use crate::model::check;
use crate::runnable::{CoreInfo, Step};
use crate::scenario::{SCHEDULES, answering, any_spec, converse, launch_sleeper, let_others_run};
use crate::scheduler::Scheduler;
use crate::sync::{asleep, compute, mpsc};

/// Runs `others` while a member hangs, from a step on core 0 until they have ended.
fn with_a_hang(scheduler: &Arc<Scheduler>, others: impl FnOnce()) {
    let (release, released) = mpsc::channel::<()>();
    let (spec, is_computing) = (Spec::default(), one_in(4));
    let inbox = spec.inbox.clone();
    let hang = move |_| {
        if is_computing {
            // It never looks asleep, and so must be found by its processor time.
            while released.try_recv() == Err(mpsc::TryRecvError::Empty) {
                compute(Duration::from_millis(1));
                shuttle::thread::yield_now();
            }
        } else {
            asleep(|| assert!(released.recv().is_err()));
        }
    };
    let ending = spec.launch(scheduler, answering(inbox.clone(), 1, hang));
    shuttle::thread::spawn(move || {
        let_others_run(below(30));
        inbox.send();
    });
    others();
    drop(release);
    ending.wait();
}

#[test]
fn a_step_that_hangs_holds_up_no_wake() {
    check(SCHEDULES, |scheduler| {
        with_a_hang(scheduler, || converse(scheduler, Spec { home: 0, ..any_spec() }, || ()));
    });
}

#[test]
fn a_step_that_hangs_holds_up_no_timer() {
    check(SCHEDULES, |scheduler| {
        with_a_hang(scheduler, || launch_sleeper(scheduler, Spec { home: 0, ..any_spec() }).wait());
    });
}

#[test]
fn a_core_takes_members_again_once_its_step_returns() {
    check(SCHEDULES, |scheduler| {
        let nap = |_| {
            asleep(|| let_others_run(below(4)));
            Step::Ended
        };
        Spec::default().launch(scheduler, nap).wait();
        let newcomer = |core: Option<CoreInfo>| {
            assert!(core.is_some(), "turned away by a core that is not stuck");
            Step::Ended
        };
        Spec::default().launch(scheduler, newcomer).wait();
    });
}

/// Has a step on core 0 make `call` while another member is ready there, which must not be evacuated.
fn with_a_bystander(scheduler: &Arc<Scheduler>, mut call: impl FnMut() + Send + 'static) {
    let spec = Spec::default();
    let inbox = spec.inbox.clone();
    let stays = |core: Option<CoreInfo>| assert!(core.is_some(), "evacuated");
    let bystander = spec.launch(scheduler, answering(inbox.clone(), 1, stays));
    let step = move |_| {
        inbox.send();
        call();
        Step::Ended
    };
    Spec::default().launch(scheduler, step).wait();
    bystander.wait();
}

#[test]
fn a_preempted_core_is_not_evacuated() {
    check(SCHEDULES / 4, |scheduler| with_a_bystander(scheduler, || let_others_run(10)));
}

#[test]
fn a_core_that_waits_for_a_preempted_one_is_not_evacuated() {
    check(SCHEDULES / 4, |scheduler| {
        let ((release, released), (enter, entered)) = (mpsc::channel::<()>(), mpsc::channel());
        let holder = Spec { home: 1, ..Spec::default() }.launch(scheduler, move |_| {
            enter.send(()).unwrap();
            // Blocked for the model, but runnable for the watchdog.
            assert!(released.recv().is_err());
            Step::Ended
        });
        entered.recv().unwrap();
        with_a_bystander(scheduler, || asleep(|| let_others_run(10)));
        drop(release);
        holder.wait();
    });
}
