use storm_core::prelude::*;
use storm_macros::{bolt, tuple};
use storm_stream::{Flow, Partial, Stream, Window, Windowed};
use test_support::{Log, assert_mentions, ms, secs};

use crate::support::{self, Event, replay, time};
use crate::{collect, executed, numbers, run, try_run};

fn events(flow: &Flow, times: impl IntoIterator<Item = i64>) -> Stream<Event> {
    let events = times.into_iter().map(|at| Event { key: 0, at: time(at), id: at as u64 });
    flow.source("events", replay(events)).disorder(ms(0))
}

/// The source pauses after eight, so the last comes behind a watermark.
const LAST_IS_LATE: [i64; 9] = [1, 2, 3, 4, 5, 6, 7, 30, 8];

fn values<K: Send + 'static, V: Send + 'static, L>(results: Stream<Windowed<K, V>, L>) -> Log<V> {
    collect(results.map(|result| result.value))
}

#[test]
fn a_fraud_rule_is_a_few_lines() {
    #[tuple]
    struct Payment {
        card: String,
        cents: u64,
        #[time]
        at: Timestamp,
    }

    #[derive(Clone)]
    struct Alerts<T>(Log<T>);

    #[bolt]
    impl<T: Tuple> Alerts<T> {
        fn execute(&mut self, alert: T) {
            self.0.push(alert);
        }
    }

    let payments = [("a", 60_000, 0), ("b", 70_000, 1), ("a", 50_000, 2), ("b", 70_000, 300_000)];
    let payments =
        payments.map(|(card, cents, at)| Payment { card: card.into(), cents, at: time(at) });
    let (spout, five_minutes, alerts) = (replay(payments), secs(300), Log::new());

    let flow = Flow::new().disorder(secs(10));
    let (spend, _late) = flow
        .source("payments", spout)
        .filter(|p| p.cents > 0)
        .key_by(|p| p.card.clone())
        .window(Window::tumbling(five_minutes))
        .sum("spend", |p| p.cents)
        .with_late();
    spend.filter(|w| w.value > 100_000).sink("alerts", Alerts(alerts.clone()));

    run(flow);
    let alerts = alerts.all().into_iter().map(|alert| (alert.key, alert.start, alert.value));
    assert_eq!(Vec::from_iter(alerts), [("a".to_owned(), time(0), 110_000)]);
}

#[test]
fn a_window_has_every_aggregate() {
    let flow = Flow::new();
    let events = events(&flow, [1, 2, 4, 15]);
    let tens = || events.clone().key_by(|event| event.key).window(Window::tumbling(ms(10)));
    let id = |event: &Event| event.id;
    let ids = |events: Vec<Event>| Vec::from_iter(events.iter().map(|event| event.id));
    let numbers = [
        values(tens().count("count")),
        values(tens().min("min", id)),
        values(tens().max("max", id)),
        values(tens().fold("fold", 1, |product, event| *product *= event.id)),
    ];
    let tuples = [
        values(tens().min_by_key("first", id)),
        values(tens().max_by_key("last", id)),
        values(tens().reduce("reduce", |a, b| Event { id: a.id + b.id, ..a })),
    ];
    let lists = [values(tens().top("top", 2, id)), values(tens().collect("collect"))];
    let sessions = events.window(Window::session(ms(5)));
    let sessions = values(sessions.fold("sessions", 0, |n, _| *n += 1, |a: u64, b: u64| a + b));

    run(flow);
    assert_eq!(numbers.map(|log| log.all()), [[3, 1], [1, 15], [4, 15], [8, 15]]);
    assert_eq!(tuples.map(|log| ids(log.all())), [[1, 15], [4, 15], [7, 15]]);
    assert_eq!(lists.map(|log| ids(log.all().concat())), [vec![4, 2, 15], vec![1, 2, 4, 15]]);
    assert_eq!(sessions.all(), [3, 1]);
}

#[test]
fn windows_of_windows_and_of_tuples_with_no_time_work() {
    let flow = Flow::new().executors(2);
    let tens = events(&flow, 0..40).key_by(|it| it.id % 3).window(Window::tumbling(ms(10)));
    let twenties = tens.count("tens").map(|it| it).window(Window::tumbling(ms(20)));
    let twenties = values(twenties.sum("twenties", |ten| ten.value));
    let pairs = values(numbers(&flow, 4).window(Window::count(2)).sum("pairs", |&n| n));
    run(flow);
    assert_eq!((twenties.all(), pairs.all()), (vec![20, 20], vec![1, 5]));
}

#[test]
fn a_late_tuple_is_taken_or_discarded_or_ends_the_run() {
    let count = |flow| events(flow, LAST_IS_LATE).window(Window::tumbling(ms(10))).count("tens");
    let flows = [(); 3].map(|()| Flow::new());

    let (results, late) = count(&flows[0]).with_late();
    let (taken, late) = (values(results), collect(late.map(|event| event.id)));
    let discarded = values(count(&flows[1]).discard_late());
    count(&flows[2]).discard();

    let [first, second, third] = flows.map(try_run);
    assert!(first.is_ok() && second.is_ok());
    assert_eq!((taken.all(), late.all(), discarded.all()), (vec![7, 1], vec![8], vec![7, 1]));
    assert_mentions(third.unwrap_err(), &["id: 8", "too late for `tens`", "`discard_late`"]);
}

#[test]
fn a_window_with_no_watermarks_is_refused() {
    let flow = Flow::new();
    let events = flow.source("events", replay::<Event>([])).filter(|_| true);
    events.window(Window::tumbling(ms(10))).count("tens").discard();
    assert_mentions(flow.build().check().unwrap_err(), &["`tens`", "`events`", "`disorder`"]);
}

#[test]
fn combined_windows_give_the_same_results_from_fewer_tuples() {
    for seed in 0..6 {
        let flow = Flow::new().executors(1 + seed as usize % 3).disorder(ms(5));
        let source = flow.source("events", replay(support::events(seed, 400, 2, 5))).executors(2);
        let (keyed, id) = (source.key_by(|event| event.key), |event: &Event| event.id);
        let row = |it: Windowed<u64, u64>| (it.key, it.start, it.end, it.value);
        macro_rules! both {
            ($name:literal, $window:expr) => {{
                let windows = || keyed.clone().window($window);
                let combined = windows().combined().sum(concat!($name, "-combined"), id);
                [collect(windows().sum($name, id).map(row)), collect(combined.map(row))]
            }};
        }
        let all = [
            both!("tumbling", Window::tumbling(ms(50)).offset(ms(7))),
            both!("sliding", Window::sliding(ms(25), ms(10))),
            both!("hopping", Window::sliding(ms(10), ms(25))),
            both!("sessions", Window::session(ms(6))),
        ];
        let report = run(flow);
        for [plain, combined] in all {
            assert!(!plain.is_empty());
            assert_eq!(plain.sorted(), combined.sorted(), "seed {seed}");
        }
        assert!(2 * executed(&report, "tumbling-combined") < executed(&report, "tumbling"));
    }
}

#[test]
fn what_comes_late_to_combined_windows_is_a_partial() {
    let flow = Flow::new();
    let windows = events(&flow, LAST_IS_LATE).window(Window::tumbling(ms(10))).combined();
    let (results, late) = windows.count("tens").with_late();
    let (results, late) = (values(results), collect(late));
    run(flow);
    assert_eq!(results.all(), [7, 1]);
    assert_eq!(late.all(), [Partial { key: (), at: time(9), acc: 1 }]);
}
