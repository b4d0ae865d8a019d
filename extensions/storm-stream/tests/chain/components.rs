use storm_core::prelude::*;
use storm_grouping::All;
use storm_local::Reliable;
use storm_macros::bolt;
use storm_stream::Flow;

use crate::support::replay;
use crate::{collect, numbers, run};

struct Parity;

#[bolt]
impl Parity {
    fn execute(&mut self, number: u64, even: &mut Out<u64>, odd: &mut Out<String>) {
        if number.is_multiple_of(2) { even.emit(number) } else { odd.emit(number.to_string()) }
    }
}

#[derive(Clone)]
struct Double;

#[bolt]
impl Double {
    async fn execute(&self, number: u64, out: &mut Out<u64>) {
        out.emit(2 * number);
    }
}

#[derive(Clone)]
struct Total;

#[bolt]
impl Total {
    fn execute(&mut self, number: u64, total: &mut State<bool, u64>, out: &mut Out<u64>) {
        *total.or_default() += number;
        out.emit(*total.or_default());
    }
}

#[derive(Clone)]
struct Convert;

#[bolt]
impl Convert {
    #[input]
    fn rate(&mut self, (key, rate): (u64, u64), rates: &mut SharedTable<u64, u64>) {
        rates.insert(key, rate);
    }

    #[input]
    fn price(&mut self, number: u64, rates: &SharedTable<u64, u64>, out: &mut Out<u64>) {
        out.emit(number * rates.get(&(number % 2)).unwrap());
    }
}

#[test]
fn components_that_closures_build_may_have_several_streams() {
    let flow = Flow::new();
    let source = flow.spout_with("numbers", |ctx| Reliable::iter([ctx.task_index() as u64]));
    let parity = flow.bolt_with("parity", |_| Parity);
    parity.input(source.executors(4).output());
    let (even, odd) = (collect(parity.output()), collect(parity.stream(|streams| &streams.odd)));
    assert_eq!(run(flow).acked, 4);
    assert_eq!((even.sorted(), odd.sorted()), (vec![0, 2], vec!["1".to_owned(), "3".to_owned()]));
}

#[test]
fn async_and_stateful_bolts_are_steps() {
    let flow = Flow::new().executors(2);
    let doubled = numbers(&flow, 4).via("double", Double).concurrency(2);
    let totals = collect(doubled.key_by(|&n| n < 4).via("totals", Total));
    run(flow);
    assert_eq!(totals.sorted(), [0, 2, 4, 10]);
}

#[test]
fn a_bolt_may_have_several_inputs_and_a_shared_table() {
    let flow = Flow::new();
    let rates = flow.source("rates", replay([(0_u64, 10_u64), (1, 100)])).read_first();
    let convert = flow.bolt("convert", Convert).executors(3);
    let prices = collect(convert.input_by(rates, All::default()).input(numbers(&flow, 4)).output());
    run(flow);
    assert_eq!(prices.sorted(), [0, 20, 100, 300]);
}
