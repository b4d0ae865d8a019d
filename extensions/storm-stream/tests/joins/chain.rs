//! The same bolts as steps of the fluent chain.

use storm_stream::{Flow, Keyed, Stream};

use super::*;

fn source(flow: &Flow, name: &str, events: &[Event]) -> Keyed<u64, Event> {
    flow.source(name, replay(events.to_vec())).disorder(ms(10)).key_by(|it| it.key)
}

fn gather<T: Tuple, Late>(name: &str, stream: Stream<T, Late>, all: &Gather<T>) {
    stream.key_by(|_| ()).sink(name, all.clone()).executors(1);
}

fn run(flow: Flow) -> Result<(), String> {
    let simulation = Simulator::new(0).start(Config::default(), flow.build()).unwrap();
    simulation.wait().map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_stream_is_deduplicated_and_joined_with_itself_and_a_window_follows() {
    for seed in 0..4 {
        let (input, counts) = (events(seed, 120, 3, 10), Gather::new());
        support::through_crashes(seed, |tasks| {
            let flow = Flow::new().executors(tasks);
            let unique = source(&flow, "events", &input).dedup("unique", Dedup::within(ms(0)));
            let unique = unique.key_by(|it| it.key);
            let next = Join::left().interval(offset(1)..=offset(4));
            let alone = unique.clone().join("next", unique, next).filter(|it| it.right.is_none());
            let windows = alone.key_by(|it| it.key).window(Window::tumbling(ms(1)));
            gather("counts", windows.count("alone"), &counts);
            flow.build()
        });
        let mut expected = sorted(input.iter().map(|it| (it.key, it.at)).collect());
        expected.dedup();
        expected.retain(|&(key, at)| {
            !input.iter().any(|it| it.key == key && at < it.at && it.at <= at + ms(4))
        });
        let counts = counts
            .result
            .all()
            .into_iter()
            .flat_map(|it| vec![(it.key, it.start); it.value as usize]);
        assert_eq!(sorted(counts.collect()), expected, "seed {seed}");
    }
}

#[test]
fn every_other_form_is_a_step() {
    let (flow, [a, b, c]) = (Flow::new(), [event(1, 1, 0), event(1, 2, 1), event(1, 50, 2)]);
    let (lefts, rights) = (source(&flow, "lefts", &[a]), source(&flow, "rights", &[b, c]));
    let ids = flow.source("ids", replay([1_u64, 2])).read_first();
    let (pairs, groups, all, rows) = (Gather::new(), Gather::new(), Gather::new(), Gather::new());
    let tens = || Window::tumbling(ms(10));
    gather(
        "pairs",
        lefts.clone().join("window", rights.clone(), Join::inner().window(tens())),
        &pairs,
    );
    gather("groups", lefts.clone().co_group("group", rights.clone(), tens()), &groups);
    gather("all", lefts.join("unbounded", rights.clone(), Join::inner().unbounded()), &all);
    let table = Join::inner().table(|it: &Event| it.id, |&id: &u64| id);
    gather("rows", rights.dedup("first", Dedup::forever()).join_table("table", ids, table), &rows);
    run(flow).unwrap();

    assert_eq!(pairs.result.all(), [Joined { key: 1, left: a, right: b, at: time(9) }]);
    let groups = groups.result.all().into_iter().map(|it| it.value);
    assert_eq!(Vec::from_iter(groups), [(vec![a], vec![b]), (vec![], vec![c])]);
    assert_eq!(sorted(all.result.all().iter().map(|it| it.right).collect()), [b, c]);
    assert_eq!(rows.result.all(), [Enriched { left: b, right: 1 }]);
}

#[test]
fn a_late_tuple_ends_the_run_unless_it_is_taken() {
    let joined = |flow: &Flow| {
        let input = Vec::from_iter((100..140).chain([0]).map(|at| event(0, at, 0)));
        let (lefts, rights) = (source(flow, "lefts", &input), source(flow, "rights", &[]));
        lefts.join("pairs", rights, Join::inner().interval(offset(0)..=offset(0)))
    };
    let flow = Flow::new();
    joined(&flow).discard();
    assert_mentions(run(flow).unwrap_err(), &["pairs", "late"]);

    let (flow, all) = (Flow::new(), Gather::new());
    let (pairs, late) = joined(&flow).with_late();
    pairs.discard();
    gather("all", late, &all);
    run(flow).unwrap();
    assert_eq!(all.result.all(), [Side::Left(event(0, 0, 0))]);
}
