use super::*;

/// A key, and its name or a deletion.
type Name = (u64, Option<String>);

fn name(key: u64, name: &str) -> Name {
    (key, Some(name.into()))
}

#[test]
fn rows_are_replaced_and_deleted() {
    let join = Join::left().table(|&id: &u64| id % 10, |row: &Name| row.0);
    let join = join.delete_when(|row| row.1.is_none());
    let mut join = BoltHarness::of(join).input::<u64>("ids").table_input::<Name>("names").start();
    for row in [name(1, "old"), name(1, "new"), (1, None)] {
        join.feed(row);
        join.feed(11_u64);
    }
    let rows = [Some(name(1, "old")), Some(name(1, "new")), None];
    let expected = rows.map(|right| Enriched { left: 11, right });
    assert_eq!(join.emitted::<Enriched<u64, Option<Name>>>("out"), expected);
    assert!(join.table("rows", |rows: &mut SharedTable<u64, Name>| rows.is_empty()));
}

fn naming(tasks: usize, input: &[Event], counts: &Gather<Windowed<u64, u64>>) -> Topology {
    topology! {
        spout names(read_first = true) = replay((0..40).map(|key| name(key * 2, "even")));
        spout events(disorder = ms(5)) = replay(input.to_vec());
        bolt named(executors = tasks) = Join::inner().table(|it: &Event| it.key, |row: &Name| row.0);
        bolt count(executors = tasks) = Window::tumbling(ms(1_000_000)).offset(ms(500_000)).count();
        bolt counts = counts.clone();
        events => named by shuffle;
        names => named by all;
        named => count by fields(left.key);
        count => counts by global;
        count.late => _;
    }
}

#[test]
fn a_table_that_is_read_first_misses_nothing_through_crashes_and_a_window_can_follow() {
    for seed in 0..4 {
        let (input, counts) = (events(seed, 200, 80, 5), Gather::new());
        support::through_crashes(seed, |tasks| naming(tasks, &input, &counts));
        let keys = counts.result.all().into_iter().flat_map(|it| vec![it.key; it.value as usize]);
        let expected = input.iter().map(|it| it.key).filter(|key| key % 2 == 0);
        assert_eq!(sorted(keys.collect()), sorted(expected.collect()), "seed {seed}");
    }
}

#[test]
fn misses_are_counted() {
    let topology = naming(1, &[event(1, 0, 0), event(2, 0, 0), event(3, 0, 0)], &Gather::new());
    let simulation = Simulator::new(0).start(Config::default(), topology).unwrap();
    simulation.wait().unwrap();
    assert_eq!(simulation.metrics()["named"].tasks[0].total.counters["misses"], 2);
}
