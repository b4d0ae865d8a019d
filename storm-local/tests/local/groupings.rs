//! Which task gets which tuple.

use std::collections::{BTreeMap, BTreeSet};

use storm_local::Reliable;

use crate::support::*;

#[test]
fn shuffle_is_exactly_even() {
    let record = Record::new();
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..30_000);
            bolt record(executors = 6) = record.clone();
            numbers => record by shuffle;
        },
    );
    sim.wait().unwrap();
    assert_eq!(record.per_task(6), [5_000; 6]);
}

/// Takes `slowdown` times as long on its first task.
#[derive(Clone)]
struct Uneven {
    slowdown: u32,
}

#[bolt]
impl Uneven {
    async fn execute(&self, _input: u64, ctx: &Context) {
        tokio::time::sleep(ms(10) * if ctx.task_index() == 0 { self.slowdown } else { 1 }).await;
    }
}

fn shares(tasks: usize, slowdown: u32) -> Vec<u64> {
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..3_000);
            bolt uneven(executors = tasks) = Uneven { slowdown };
            numbers => uneven by shuffle;
        },
    );
    sim.wait().unwrap().metrics["uneven"].tasks.iter().map(|task| task.total.executed).collect()
}

#[test]
fn shuffle_is_even_among_equally_slow_tasks() {
    assert_eq!(shares(4, 1), [750; 4]);
}

#[test]
fn shuffle_gives_a_slow_task_at_most_twice_what_it_deserves() {
    for tasks in [2, 4, 8] {
        let (deserved, got) = (3_000 / (10 * (tasks as u64 - 1) + 1), shares(tasks, 10)[0]);
        assert!((deserved / 2..=deserved * 2).contains(&got), "of {tasks}: {got} for {deserved}");
    }
}

#[test]
fn shuffle_goes_round_a_stuck_task() {
    let (gate, others) = (Log::<()>::new(), Log::new());
    let (opened, log) = (gate.clone(), others.clone());
    let running = submit(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..5_000);
            bolt some(executors = 3) = each(move |n, ctx| {
                if ctx.task_index() == 0 { opened.wait_for(1) } else { log.push(n) }
                Ok(())
            });
            numbers => some by shuffle;
        },
    );
    others.wait_for(4_900);
    gate.push(());
    assert_eq!(running.wait().unwrap().acked, 5_000);
}

#[test]
fn all_reaches_each_task_once_with_several_on_an_executor() {
    let record = Record::new();
    run(topology! {
        spout numbers = Numbers::new(9..10);
        bolt record(executors = 3, tasks = 6) = record.clone();
        numbers => record by all;
    })
    .unwrap();
    assert_eq!(sorted(record.0.all()), (0..6).map(|task| (task, 9)).collect::<Vec<_>>());
}

#[test]
fn global_uses_the_lowest_task_and_none_uses_any() {
    let (lowest, any) = (Record::new(), Record::new());
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers(executors = 2) = Numbers::new(0..2_000);
            bolt lowest(executors = 4) = lowest.clone();
            bolt any(executors = 4) = any.clone();
            numbers => lowest by global;
            numbers => any by none;
        },
    );
    sim.wait().unwrap();
    assert_eq!(lowest.per_task(4), [4_000, 0, 0, 0]);
    assert!(
        any.per_task(4).iter().all(|count| (850..1_150).contains(count)),
        "{:?}",
        any.per_task(4)
    );
    assert_eq!(any.0.len(), 4_000);
}

#[tuple]
struct Visit {
    site: CompactString,
    user: u64,
    weight: f64,
}

fn tasks_by_key<T, K: Ord>(
    seen: Vec<(usize, T)>,
    key: impl Fn(T) -> K,
) -> BTreeMap<K, BTreeSet<usize>> {
    let mut tasks = BTreeMap::<K, BTreeSet<usize>>::new();
    seen.into_iter()
        .for_each(|(task, tuple)| _ = tasks.entry(key(tuple)).or_default().insert(task));
    tasks
}

#[test]
fn fields_brings_equal_keys_together_from_every_sender() {
    let visits = (0..6_000_u64).map(|n| Visit {
        site: format!("site{}", n % 7).into(),
        user: n % 31,
        weight: n as f64,
    });
    let record = Record::new();
    run(topology! {
        spout visits(executors = 3) = Reliable::iter(visits);
        bolt record(executors = 2, tasks = 5) = record.clone();
        visits => record by fields(site, user);
    })
    .unwrap();
    assert!(record.per_task(5).iter().all(|&count| count > 600));
    let tasks = tasks_by_key(record.0.all(), |visit| (visit.site, visit.user));
    assert_eq!(tasks.len(), 7 * 31);
    assert!(tasks.values().all(|tasks| tasks.len() == 1));
}

#[test]
fn trees_complete_over_many_targets() {
    let report = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..500);
            bolt spread = auto(|n, out| (0..20).for_each(|child| out.emit(n * 20 + child)));
            bolt sink(tasks = 150) = Sink;
            numbers => spread by shuffle;
            spread => sink by fields(self);
        },
    )
    .wait()
    .unwrap();
    assert_eq!((report.acked, report.failed), (500, 0));
    assert!(report.metrics["sink"].tasks.iter().all(|task| task.total.executed > 30));
}

#[test]
fn partial_key_alternates_between_a_keys_two_tasks() {
    let record = Record::new();
    run(topology! {
        spout visits = Reliable::iter((0..3).map(|user| Visit { site: "key1".into(), user, weight: 0.0 }));
        bolt record(executors = 6) = record.clone();
        visits => record by partial_key(site);
    })
    .unwrap();
    let by_turn =
        sorted(record.0.all().into_iter().map(|(task, visit)| (visit.user, task)).collect());
    assert!(by_turn[0].1 == by_turn[2].1 && by_turn[0].1 != by_turn[1].1, "{by_turn:?}");
}

#[test]
fn partial_key_evens_out_a_hot_key() {
    let record = Record::new();
    run(topology! {
        spout keys = Reliable::iter((0..8_000_u64).map(|n| if n % 5 < 2 { 0 } else { n % 101 }));
        bolt record(executors = 4) = record.clone();
        keys => record by partial_key(self);
    })
    .unwrap();
    assert!(record.per_task(4).iter().all(|&count| count < 2_200), "{:?}", record.per_task(4));
    assert!(tasks_by_key(record.0.all(), |key| key).values().all(|tasks| tasks.len() <= 2));
}

#[test]
fn local_or_shuffle_leaves_its_worker_only_when_it_must() {
    let (both, remote) = (Record::new(), Record::new());
    let sim = simulate(
        Config::default().workers(2),
        topology! {
            spout numbers = Numbers::new(0..100);
            bolt remote(tasks = 2) = remote.clone();
            bolt both(executors = 4) = both.clone();
            numbers => remote by local_or_shuffle;
            numbers => both by local_or_shuffle;
        },
    );
    sim.wait().unwrap();
    assert_eq!((both.per_task(4), remote.per_task(2)), (vec![50, 0, 50, 0], vec![50, 50]));
}

/// Picks the `count` lowest tasks.
#[derive(Clone)]
struct Lowest {
    count: usize,
    prepared: Log<(TaskId, &'static str, Vec<TaskId>)>,
}

impl<T> Grouping<T> for Lowest {
    fn prepare(&mut self, ctx: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        assert_eq!(Some(subscription.targets), ctx.tasks_of("record"));
        self.prepared.push((
            subscription.sender,
            subscription.stream.name,
            subscription.targets.to_vec(),
        ));
        Ok(())
    }

    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        (0..self.count).for_each(|position| chosen.add(position));
    }
}

#[test]
fn a_custom_grouping_chooses_any_number_of_tasks() {
    for (count, tasks) in [(2, 4), (3, 6), (0, 2)] {
        let (record, prepared) = (Record::new(), Log::new());
        let report = run(topology! {
            spout numbers(executors = 2) = Numbers::new(0..1);
            bolt record(executors = tasks) = record.clone();
            numbers => record by custom(Lowest { count, prepared: prepared.clone() });
        });
        assert_eq!(report.unwrap().acked, 2);
        assert_eq!(
            record.per_task(tasks),
            (0..tasks).map(|task| if task < count { 2 } else { 0 }).collect::<Vec<_>>()
        );
        let prepared = sorted(prepared.take())
            .into_iter()
            .map(|(task, stream, targets)| (task.number(), stream, targets.len()));
        assert!(prepared.eq([(1, "out", tasks), (2, "out", tasks)]));
    }
}

#[test]
fn a_grouping_that_chooses_a_missing_task_ends_the_run() {
    let error = run(topology! {
        spout numbers = Numbers::new(0..1);
        bolt record = Sink;
        numbers => record by custom(Lowest { count: 2, prepared: Log::new() });
    });
    let error = error.unwrap_err().to_string();
    assert!(error.contains("`numbers`") && error.contains("position 1 of 1 targets"), "{error}");
}

#[derive(Clone)]
struct Address(&'static str);

#[bolt]
impl Address {
    fn execute(&mut self, input: u64, out: &mut Direct<u64>, ctx: &Context) {
        let tasks = ctx.tasks_of(if input < 30 { self.0 } else { "second" }).unwrap();
        out.emit_to(tasks[input as usize % tasks.len()], input);
    }
}

#[test]
fn direct_reaches_only_the_named_task() {
    let (first, second) = (Record::new(), Record::new());
    let report = run(topology! {
        spout numbers = Numbers::new(0..40);
        bolt address = Address("first");
        bolt first(executors = 3) = first.clone();
        bolt second = second.clone();
        numbers => address by shuffle;
        address => second by direct;
        address => first by direct;
    });
    assert_eq!(report.unwrap().acked, 40);
    assert_eq!(sorted(first.0.all()), sorted((0..30).map(|n| (n as usize % 3, n)).collect()));
    assert_eq!(second.tuples(), (30..40).collect::<Vec<_>>());
}

#[test]
fn direct_to_a_task_that_does_not_subscribe_ends_the_run() {
    let error = run(topology! {
        spout numbers = Numbers::new(0..1);
        bolt address = Address("numbers");
        bolt second = Sink;
        numbers => address by shuffle;
        address => second by direct;
    });
    assert!(error.unwrap_err().to_string().contains("named task 1, which does not subscribe"));
}
