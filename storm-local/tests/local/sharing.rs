//! Quick executors share threads, and that never costs one that blocks its parallelism.

#![cfg(target_os = "linux")]

use std::sync::{Arc, Barrier};

use crate::support::*;

fn is_on_shared_thread() -> bool {
    std::thread::current().name().is_some_and(|name| name.starts_with("storm-core-"))
}

/// Once it is on a shared thread, it blocks there until the test lets it go.
#[derive(Clone)]
struct Ambush {
    release: Arc<Barrier>,
    has_blocked: bool,
    entered: Log<()>,
}

#[bolt]
impl Ambush {
    fn execute(&mut self, _: u64) {
        if is_on_shared_thread() && !std::mem::replace(&mut self.has_blocked, true) {
            self.entered.push(());
            self.release.wait();
        }
    }
}

#[test]
fn executors_that_block_on_shared_threads_hold_up_no_other() {
    let (release, entered, moved) = (Arc::new(Barrier::new(2)), Log::new(), Log::new());
    let (shared, log) = (Log::new(), moved.clone());
    let has_shared = shared.clone();
    let running = submit(
        Config::default().acking(false),
        topology! {
            spout first = Numbers::endless().untracked();
            bolt ambush = Ambush { release: release.clone(), has_blocked: false, entered: entered.clone() };
            spout second = Numbers::endless().untracked();
            bolt bystander(executors = 4) = each(move |number, _| {
                if number % 1_000 == 0 {
                    if is_on_shared_thread() { has_shared.push(()) }
                    log.push(());
                }
                Ok(())
            });
            first => ambush by shuffle;
            second => bystander by shuffle;
        },
    );
    shared.wait_for(1);
    entered.wait_for(1);
    moved.wait_for(moved.len() + 200);
    release.wait();
    assert!(running.kill(FOREVER).unwrap().drained);
}

#[test]
fn a_component_can_keep_its_own_thread() {
    let (pinned, free) = (Log::new(), Log::new());
    let note = |log: &Log<()>| {
        let log = log.clone();
        each(move |_, _| {
            if is_on_shared_thread() {
                log.push(());
            }
            Ok(())
        })
    };
    let running = submit(
        Config::default(),
        topology! {
            spout numbers = Numbers::endless().untracked();
            bolt own(shared_pool = false) = note(&pinned);
            bolt any = note(&free);
            numbers => own by shuffle;
            numbers => any by shuffle;
        },
    );
    free.wait_for(50_000);
    running.kill(FOREVER).unwrap();
    assert_eq!(pinned.len(), 0);
}

/// Notes how many tuples its task got.
#[derive(Clone)]
struct Total(u64, Log<u64>);

#[bolt]
impl Total {
    fn execute(&mut self, _number: u64) {
        self.0 += 1;
    }

    fn cleanup(&mut self) {
        self.1.push(self.0);
    }
}

#[test]
fn a_fast_shuffle_stays_even_though_one_sender_has_everything() {
    const EACH: u64 = 1_000_000;
    let (shared, own) = (Log::new(), Log::new());
    let source = |ctx: &Context| Numbers::new(0..2 * EACH * ctx.task_index() as u64).untracked();
    run(topology! {
        spout numbers(executors = 2) = move |ctx| source(ctx);
        bolt on_cores(executors = 2) = Total(0, shared.clone());
        bolt on_threads(executors = 2, shared_pool = false) = Total(0, own.clone());
        numbers => on_cores by shuffle;
        numbers => on_threads by shuffle;
    })
    .unwrap();
    let shared = shared.all();
    assert!(shared.iter().all(|total| total.abs_diff(EACH) <= EACH / 20), "{shared:?}");
    assert_eq!((shared.iter().sum::<u64>(), own.all()), (2 * EACH, vec![EACH; 2]));
}

#[test]
fn a_fast_shuffle_stays_even_among_many_tasks() {
    const EACH: u64 = 50_000;
    let totals = Log::new();
    run(topology! {
        spout numbers(executors = 2) = Numbers::new(0..20 * EACH).untracked();
        bolt total(executors = 3, tasks = 40) = Total(0, totals.clone());
        numbers => total by shuffle;
    })
    .unwrap();
    let totals = totals.all();
    let even = totals.iter().sum::<u64>() / 40;
    assert!(even >= EACH / 2 && totals.len() == 40);
    assert!(totals.iter().all(|total| total.abs_diff(even) <= even / 20), "{totals:?}");
}

#[test]
fn tasks_that_get_no_tuples_do_not_keep_their_executor_from_sharing() {
    let shared = Log::new();
    let log = shared.clone();
    let topology = topology! {
        spout numbers = Numbers::endless().untracked();
        bolt note(executors = 1, tasks = 8) = each(move |_, _| {
            if is_on_shared_thread() {
                log.push(());
            }
            Ok(())
        });
        numbers => note by global;
    };
    let running = submit(Config::default(), topology);
    shared.wait_for(1);
    running.kill(FOREVER).unwrap();
    assert!(!shared.is_empty());
}

#[test]
fn a_config_can_keep_every_component_on_its_own_thread() {
    let shared = Log::new();
    let log = shared.clone();
    let topology = topology! {
        spout numbers = Numbers::new(0..500_000).untracked();
        bolt note = each(move |_, _| {
            if is_on_shared_thread() {
                log.push(());
            }
            Ok(())
        });
        numbers => note by shuffle;
    };
    submit(Config::default().shared_pool(false), topology).wait().unwrap();
    assert_eq!(shared.len(), 0);
}
