//! Tasks, executors, streams and inputs.

use std::collections::HashMap;
use std::sync::{Arc, Barrier};

use storm_local::{Reliable, SubmitError};

use crate::support::*;

#[tuple]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Count {
    word: String,
    count: u64,
}

#[derive(Clone, Default)]
struct Counter(HashMap<String, u64>);

#[bolt]
impl Counter {
    fn execute(&mut self, word: String, out: &mut Out<Count>) {
        let count = self.0.entry(word.clone()).or_default();
        *count += 1;
        out.emit(Count { word, count: *count });
    }
}

#[test]
fn words_are_counted_by_field_and_tuples_globally() {
    #[derive(Clone)]
    struct Total(u64);

    #[bolt]
    impl Total {
        fn execute(&mut self, _word: String, out: &mut Out<u64>) {
            self.0 += 1;
            out.emit(self.0);
        }
    }

    let (counts, totals) = (Record::new(), Record::new());
    run(topology! {
        spout words = Reliable::iter(["rain", "wind", "hail", "rain"].map(String::from));
        bolt count(executors = 4) = Counter::default();
        bolt total(executors = 3) = Total(0);
        bolt counts = counts.clone();
        bolt totals = totals.clone();
        words => count by fields(self);
        words => total by global;
        count => counts by shuffle;
        total => totals by shuffle;
    })
    .unwrap();
    let expected = [("hail", 1), ("rain", 1), ("rain", 2), ("wind", 1)];
    assert_eq!(
        sorted(counts.tuples()),
        expected.map(|(word, count)| Count { word: word.into(), count })
    );
    assert_eq!(totals.tuples(), [1, 2, 3, 4]);
}

#[test]
fn tasks_are_split_among_executors_in_runs_with_the_longer_first() {
    let threads = Log::new();
    let log = threads.clone();
    let report = run(topology! {
        spout numbers(executors = 3) = Numbers::new(0..1);
        bolt split(executors = 3, tasks = 5) = each(move |_, ctx| {
            log.push((ctx.task_index(), ctx.task_id().number(), ctx.task_count(), std::thread::current().name().unwrap().to_owned()));
            Ok(())
        });
        numbers => split by all;
    })
    .unwrap();
    let executors = |name: &str| {
        report.metrics[name].tasks.iter().map(|task| task.executor).collect::<Vec<_>>()
    };
    assert_eq!((executors("numbers"), executors("split")), (vec![0, 1, 2], vec![0, 0, 1, 1, 2]));
    let mut threads = sorted(threads.take());
    threads.dedup();
    let expected = [(0, 4, 0), (1, 5, 0), (2, 6, 1), (3, 7, 1), (4, 8, 2)];
    assert_eq!(
        threads,
        expected.map(|(index, id, executor)| (index, id, 5, format!("split-{executor}")))
    );
}

#[test]
fn more_executors_than_tasks_is_refused_at_submit() {
    let executors = 8;
    let topology = topology! {
        spout numbers = Numbers::new(0..1);
        bolt sink(executors = executors, tasks = 2) = Sink;
        numbers => sink by shuffle;
    };
    let error = LocalCluster::new().submit("test", Config::default(), topology).unwrap_err();
    assert!(matches!(error, SubmitError::Invalid(_)));
    assert!(error.to_string().contains("`sink` has 8 executors but 2 tasks"), "{error}");
}

#[test]
fn blocked_executors_do_not_hold_each_other_up() {
    let all_inside = Arc::new(Barrier::new(8));
    let report = run(topology! {
        spout numbers = Numbers::new(0..8);
        bolt meet(executors = 8) = each(move |_, _| {
            all_inside.wait();
            Ok(())
        });
        numbers => meet by shuffle;
    });
    assert_eq!(report.unwrap().acked, 8);
}

#[derive(Clone)]
struct Sort;

#[bolt]
impl Sort {
    fn execute(
        &mut self,
        input: u64,
        even: &mut Out<u64>,
        odd: &mut Out<u64>,
        text: &mut Out<String>,
    ) {
        match input % 3 {
            2 => text.emit(input.to_string()),
            _ if input.is_multiple_of(2) => even.emit(input),
            _ => odd.emit(input),
        }
    }
}

#[test]
fn tuples_between_two_tasks_keep_their_order_across_streams() {
    #[derive(Clone)]
    struct Merge(Log<(u64, String, &'static str)>);

    #[bolt]
    impl Merge {
        #[input]
        fn number(&mut self, input: u64, source: &Source, ctx: &Context) {
            assert_eq!(ctx.component_of(source.task()), "sort");
            self.0.push((input, source.component().to_owned(), source.stream()));
        }

        #[input]
        fn text(&mut self, input: String, source: &Source, ctx: &Context) {
            self.number(input.parse().unwrap(), source, ctx);
        }
    }

    let merged = Log::new();
    run(topology! {
        spout numbers = Numbers::new(0..10_000);
        bolt sort = Sort;
        bolt merge = Merge(merged.clone());
        numbers => sort by shuffle;
        sort => merge by shuffle;
        sort.odd => merge by shuffle;
        sort.text => merge by shuffle;
    })
    .unwrap();
    let stream = |n: u64| if n % 3 == 2 { "text" } else { ["even", "odd"][n as usize % 2] };
    assert!(merged.take().into_iter().eq((0..10_000).map(|n| (n, "sort".to_owned(), stream(n)))));
}

#[test]
fn an_unwired_stream_is_refused_unless_discarded() {
    let topology = topology! {
        spout numbers = Numbers::new(0..1);
        bolt sort = Sort;
        numbers => sort by shuffle;
        sort => _;
        sort.text => _;
    };
    let error = LocalCluster::new().submit("test", Config::default(), topology).unwrap_err();
    assert!(error.to_string().contains("`sort.odd => _;`"), "{error}");
}

#[test]
fn tuples_are_serialised_only_between_workers() {
    #[tuple]
    struct Fragile {
        #[tuple(skip)]
        survives: bool,
    }

    let (near, far) = (Record::new(), Record::new());
    let topology = topology! {
        spout source = Reliable::iter([Fragile { survives: true }]);
        bolt far = far.clone();
        bolt near = near.clone();
        source => near by shuffle;
        source => far by shuffle;
    };
    submit(Config::default().workers(2), topology).wait().unwrap();
    assert!(near.tuples()[0].survives && !far.tuples()[0].survives);
}

#[test]
fn a_tuple_that_cannot_cross_workers_ends_the_run() {
    #[tuple]
    struct Chain(Option<Box<Chain>>);

    let chain = (0..300).fold(Chain(None), |rest, _| Chain(Some(Box::new(rest))));
    let topology = topology! {
        spout source = Reliable::iter([chain]);
        bolt sink = Sink;
        source => sink by shuffle;
    };
    let error = submit(Config::default().workers(2), topology).wait().unwrap_err();
    assert!(error.to_string().contains("could not be sent to `sink` in another worker"), "{error}");
}

#[test]
fn tasks_read_the_users_own_settings() {
    let seen = Log::new();
    let log = seen.clone();
    let topology = topology! {
        spout numbers = Numbers::new(0..1);
        bolt read = each(move |_, ctx| {
            log.push((ctx.topology_name().to_owned(), ctx.config().get::<u32>("limit")?));
            Ok(())
        });
        numbers => read by shuffle;
    };
    submit(Config::default().set("limit", 12), topology).wait().unwrap();
    assert_eq!(seen.take(), [("test".to_owned(), Some(12))]);
}
