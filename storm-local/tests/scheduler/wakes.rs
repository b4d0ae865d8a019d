//! No wake-up is lost, and every thread ends. Each message here is needed for the scenario to end.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use crate::fake::{Ending, HEAVY, Spec, below};
use crate::model::check;
use crate::runnable::{CoreInfo, Step};
use crate::scenario::{SCHEDULES, answering, any_spec, converse, launch_sleeper, let_others_run};
use crate::sync::{asleep, compute, mpsc, now, thread};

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
        let_others_run(below(40));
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

#[test]
fn a_timer_fires_on_one_core_while_its_member_parks_on_another() {
    check(SCHEDULES * 2, |scheduler| {
        let sleeper = Spec { home: 1, ..Spec::default() };
        let (inbox, own, mut due) = (sleeper.inbox.clone(), sleeper.inbox.clone(), None);
        let (stepped, steps) = mpsc::channel();
        let ending = sleeper.launch(scheduler, move |_| {
            let has_message = own.received() > 0;
            stepped.send(has_message).unwrap();
            if !has_message {
                return Step::Wait(None);
            }
            // In two parts, so that it needs a new timer after the first.
            let left = *due.get_or_insert(now() + 2 * HEAVY) - now();
            if left.is_zero() { Step::Ended } else { Step::Wait(Some(left.min(HEAVY))) }
        });
        steps.recv().unwrap();
        // A wake from core 0 draws it there, and one from outside sends it home.
        let from_core = inbox.clone();
        let waker = Spec::default().launch(scheduler, move |_| {
            from_core.send();
            Step::Ended
        });
        while !steps.recv().unwrap() {}
        let_others_run(below(24));
        inbox.send();
        [waker, ending].into_iter().for_each(Ending::wait);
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
