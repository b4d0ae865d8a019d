//! Each kind of state, and each kind of key.

use serde::{Deserialize, Serialize};
use storm_core::TopologyBuilder;
use storm_core::topology::Options;
use storm_grouping::{Fields, Global, Shuffle, field};

use super::*;

#[test]
fn a_key_has_its_own_value_on_real_threads_and_with_no_store() {
    let sums = Record::new();
    let mut builder = TopologyBuilder::new();
    let numbers = builder.spout("numbers", Options::default(), Count { end: 50_000, pause: ms(0) });
    let keyed = builder.bolt("keyed", Options::default().executors(2), ByRemainder);
    let sum = builder.bolt("sum", Options::default().executors(2).tasks(5), Sum);
    let record = builder.bolt("sums", Options::default(), sums.clone());
    builder.connect(numbers.output().to(&keyed), Shuffle::default());
    builder.connect(keyed.output().to(&sum), Fields::new(field("0", |it: &(u64, u64)| &it.0)));
    builder.connect(sum.output().to(&record), Global);
    run(builder.build()).unwrap();
    assert_eq!(sorted(sums.tuples()), sums_of(0..50_000));
}

#[tuple(key)]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Parity {
    Even,
    Odd,
}

#[tuple]
struct Visit {
    site: CompactString,
    parity: Parity,
    digit: u8,
    number: u64,
}

#[derive(Clone)]
struct Visits;

#[bolt]
impl Visits {
    fn execute(&mut self, number: u64, out: &mut Out<Visit>) {
        let parity = if number.is_multiple_of(2) { Parity::Even } else { Parity::Odd };
        let (site, digit) = (format!("site {}", number % 7).into(), (number % 10) as u8);
        out.emit(Visit { site, parity, digit, number });
    }
}

/// It is neither a tuple nor `Clone`.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    visits: u64,
}

type Wide = (String, Parity, u8);

#[derive(Clone)]
struct ByThree;

#[bolt]
impl ByThree {
    fn execute(&mut self, visit: Visit, tally: &mut State<Wide, Tally>) {
        assert_eq!(*tally.key(), (visit.site.into(), visit.parity, visit.digit));
        tally.or_default().visits += 1;
    }

    fn finish(&mut self, end: End, tally: &State<Wide, Tally>, out: &mut Out<u64>) {
        tally.iter().filter(|_| end == End::InputEnded).for_each(|(_, it)| out.emit(it.visits));
    }
}

#[derive(Clone)]
struct Total;

#[bolt]
impl Total {
    fn execute(&mut self, visit: Visit, total: &mut State<(), u64>) {
        total.set(total.get().unwrap_or(&0) + visit.number);
    }

    fn finish(&mut self, end: End, total: &State<(), u64>, out: &mut Out<u64>) {
        total.iter().filter(|_| end == End::InputEnded).for_each(|(_, &it)| out.emit(it));
    }
}

#[test]
fn keys_of_several_fields_and_the_global_key_find_their_tasks_after_a_rescale() {
    let (store, tallies, totals) = (MemoryStore::new(), Record::<u64>::new(), Record::<u64>::new());
    let topology = |tasks| {
        topology! {
            spout numbers = count(21_000);
            bolt visits = Visits;
            bolt by_three(executors = tasks) = ByThree;
            bolt total(executors = tasks) = Total;
            bolt tallies = tallies.clone();
            bolt totals = totals.clone();
            numbers => visits by shuffle;
            visits => by_three by fields(site, parity, digit);
            visits => total by global;
            by_three => tallies by shuffle;
            total => totals by shuffle;
        }
    };
    for tasks in [3, 7, 2] {
        let simulation = simulate(stored(&store), topology(tasks));
        simulation.advance(ms(550));
        simulation.crash();
    }
    simulate(stored(&store), topology(5)).wait().unwrap();
    assert_eq!(tallies.tuples(), [300; 70]);
    assert_eq!(totals.tuples(), [(0..21_000).sum::<u64>()]);
}

#[derive(Clone)]
struct Rates {
    is_read: bool,
}

#[spout]
impl Rates {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<(String, u64)>) -> Next {
        assert!(!self.is_read || **next == 10, "it is read again");
        if **next == 10 {
            return Next::Done;
        }
        out.emit((format!("digit {}", **next), **next * 100));
        **next += 1;
        Next::Sleep(ms(30))
    }
}

#[derive(Clone)]
struct Price;

#[bolt]
impl Price {
    #[input]
    fn rate(&mut self, (name, rate): (String, u64), rates: &mut SharedTable<String, u64>) {
        rates.insert(name, rate);
    }

    #[input]
    fn number(&mut self, number: u64, rates: &SharedTable<String, u64>, out: &mut Out<(u64, u64)>) {
        out.emit((number, *rates.get(format!("digit {}", number % 10).as_str()).unwrap()));
    }
}

#[test]
fn a_table_that_is_read_first_is_whole_in_every_task_and_survives_a_rescale() {
    let (store, priced) = (MemoryStore::new(), Record::<(u64, u64)>::new());
    for (tasks, end, is_read) in [(2, 3_000, false), (5, 6_000, true), (1, 7_000, true)] {
        let topology = topology! {
            spout rates(read_first = true) = Rates { is_read };
            spout numbers = count(end);
            bolt price(executors = tasks) = Price;
            bolt priced = priced.clone();
            rates => price by all;
            numbers => price by shuffle;
            price => priced by shuffle;
        };
        assert_eq!(simulate(stored(&store), topology).wait().unwrap().panics, 0);
    }
    assert_eq!(sorted(priced.tuples()), Vec::from_iter((0..7_000).map(|it| (it, it % 10 * 100))));
}
