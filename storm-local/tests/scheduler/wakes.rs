//! No wake-up is lost, and every thread ends. Each message here is needed for the scenario to end.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use crate::fake::{Ending, HEAVY, Inbox, Spec, below, one_in};
use crate::model::check;
use crate::runnable::{CoreInfo, Step};
use crate::scheduler::Scheduler;
use crate::sync::{asleep, compute, mpsc, now, thread};

const SCHEDULES: usize = 600;

fn any_spec() -> Spec {
    Spec { home: below(2), is_keyed: one_in(3), is_fickle: one_in(3), ..Spec::default() }
}

/// Steps that call `answer` once for each message, and end after `count` of them.
fn answering(
    inbox: Arc<Inbox>,
    count: usize,
    mut answer: impl FnMut(Option<CoreInfo>) + Send,
) -> impl FnMut(Option<CoreInfo>) -> Step + Send {
    let mut answered = 0;
    move |core| {
        let received = inbox.received();
        if answered == received {
            return Step::Wait(None);
        }
        if one_in(2) {
            compute(HEAVY);
        }
        answer(core);
        answered += 1;
        match below(4) {
            _ if answered == count => Step::Ended,
            0 => Step::Yield,
            1 => Step::Again,
            _ if answered < received => Step::Again,
            _ => Step::Wait(None),
        }
    }
}

/// Sends a fake messages from this thread, each when the last has been answered.
fn converse(scheduler: &Arc<Scheduler>, spec: Spec, mut also: impl FnMut() + Send + 'static) {
    const MESSAGES: usize = 3;
    let (inbox, (reply, replies)) = (spec.inbox.clone(), mpsc::channel());
    let answer = move |_| {
        reply.send(()).unwrap();
        also();
    };
    let ending = spec.launch(scheduler, answering(inbox.clone(), MESSAGES, answer));
    for _ in 0..MESSAGES {
        inbox.send();
        replies.recv().unwrap();
    }
    ending.wait();
}

/// Launches a fake that waits for a few deadlines in turn. A message moves its deadline closer.
fn launch_sleeper(scheduler: &Arc<Scheduler>, spec: Spec) -> Ending {
    let (inbox, mut due, mut left) = (spec.inbox.clone(), now(), 3);
    let mut seen = 0;
    spec.launch(scheduler, move |_| {
        let received = inbox.received();
        if std::mem::replace(&mut seen, received) < received && one_in(2) {
            due = due.min(now() + Duration::from_millis(1));
        }
        if now() >= due {
            if left == 0 {
                return Step::Ended;
            }
            compute(HEAVY);
            (due, left) = (now() + Duration::from_millis(5), left - 1);
        }
        Step::Wait(Some(due - now()))
    })
}

#[test]
fn a_wake_from_outside_finds_a_member_that_parks_or_changes_threads() {
    check(SCHEDULES, |scheduler| converse(scheduler, any_spec(), || ()));
}

#[test]
fn a_wake_survives_user_code_that_uses_up_the_unpark() {
    check(SCHEDULES, |scheduler| {
        converse(scheduler, any_spec(), || thread::park_timeout(Duration::ZERO));
    });
}

#[test]
fn a_wake_reaches_a_step_that_waits_for_it() {
    check(SCHEDULES, |scheduler| {
        let spec = any_spec();
        let (inbox, own) = (spec.inbox.clone(), spec.inbox.clone());
        let ending = spec.launch(scheduler, move |_| {
            while own.received() == 0 {
                asleep(thread::park);
            }
            Step::Ended
        });
        (0..below(40)).for_each(|_| shuttle::thread::yield_now());
        inbox.send();
        ending.wait();
    });
}

#[test]
fn members_wake_each_other_while_cores_steal() {
    const LAPS: usize = 3;
    static STEALS: AtomicUsize = AtomicUsize::new(0);
    check(SCHEDULES, |scheduler| {
        let ring = [(); 4].map(|()| any_spec());
        let endings = [0, 1, 2, 3].map(|at| {
            let (spec, next) = (ring[at].clone(), ring[(at + 1) % ring.len()].inbox.clone());
            let (inbox, home, mut was_heavy) = (spec.inbox.clone(), spec.home, false);
            let pass_on = move |core: Option<CoreInfo>| {
                // A heavy member leaves its home in no other way.
                if was_heavy && core.is_some_and(|core| core.number != home) {
                    STEALS.fetch_add(1, Relaxed);
                }
                next.send();
                was_heavy = true;
                compute(HEAVY);
            };
            spec.launch(scheduler, answering(inbox, LAPS, pass_on))
        });
        ring[0].inbox.send();
        ring[2].inbox.send();
        endings.into_iter().for_each(Ending::wait);
    });
    assert!(STEALS.load(Relaxed) > 0, "no schedule had a member away from home");
}

#[test]
fn timers_fire_while_members_are_woken_and_moved() {
    check(SCHEDULES, |scheduler| {
        let specs = [any_spec(), any_spec()];
        let endings = specs.clone().map(|spec| launch_sleeper(scheduler, spec));
        converse(scheduler, any_spec(), move || specs[below(2)].inbox.send());
        endings.into_iter().for_each(Ending::wait);
    });
}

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
        (0..below(30)).for_each(|_| shuttle::thread::yield_now());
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
            asleep(|| (0..below(4)).for_each(|_| shuttle::thread::yield_now()));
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

#[test]
fn a_yield_lets_those_that_are_ready_go_first() {
    check(SCHEDULES / 4, |scheduler| {
        let (other, has_run) = (Spec::default(), Arc::new(AtomicBool::new(false)));
        let (inbox, other_has_run) = (other.inbox.clone(), has_run.clone());
        let (ready, is_ready) = mpsc::channel();
        let own = inbox.clone();
        let second = other.launch(scheduler, move |_| {
            if own.received() == 0 {
                let _ = ready.send(());
                return Step::Wait(None);
            }
            has_run.store(true, Relaxed);
            Step::Ended
        });
        is_ready.recv().unwrap();
        let first = Spec::default().launch(scheduler, move |_| {
            if inbox.received() == 0 {
                inbox.send();
                return Step::Yield;
            }
            assert!(other_has_run.load(Relaxed));
            Step::Ended
        });
        [first, second].into_iter().for_each(Ending::wait);
    });
}
