use std::rc::Rc;

use storm_core::prelude::*;
use storm_local::Reliable;
use storm_stream::{Flow, Side};
use test_support::{Log, ms};

use crate::{collect, numbers, run};

#[test]
fn each_step_does_what_its_namesake_does_to_an_iterator() {
    let (flow, seen) = (Flow::new(), Log::new());
    let kept = seen.clone();
    let steps = numbers(&flow, 20)
        .filter(|n| n % 2 == 0)
        .map(|n| n + 1)
        .inspect(move |&n| kept.push(n))
        .filter_map(|n| n.checked_sub(10))
        .flat_map(|n| [n, 100 * n])
        .expand(|n, out| n.to_string().chars().take(2).for_each(|digit| out.emit(digit)))
        .try_map(|digit| digit.to_string().parse::<u8>());
    let results = collect(steps);

    assert_eq!(run(flow).acked, 20);
    assert_eq!(seen.all(), [1, 3, 5, 7, 9, 11, 13, 15, 17, 19]);
    assert_eq!(results.all(), [1, 1, 0, 3, 3, 0, 5, 5, 0, 7, 7, 0, 9, 9, 0]);
}

#[test]
fn pairs_keep_their_keys() {
    let flow = Flow::new();
    let pairs = numbers(&flow, 2).map(|n| (n, n)).map_values(|n| n + 1).flat_map_values(|n| 0..n);
    let results = collect(pairs);
    run(flow);
    assert_eq!(results.all(), [(0, 0), (1, 0), (1, 1)]);
}

#[test]
fn values_between_fused_steps_need_no_traits() {
    struct Bare(Rc<u64>);

    let flow = Flow::new();
    let (small, large) = numbers(&flow, 4).map(|n| Bare(Rc::new(n))).split(|bare| *bare.0 < 2);
    let small = collect(small.map(|bare| *bare.0));
    let large = collect(large.key_by(|bare| *bare.0 % 2).at_end().sum("sums", |bare| *bare.0));
    run(flow);
    assert_eq!((small.all(), large.sorted()), (vec![0, 1], vec![(0, 2), (1, 3)]));
}

#[test]
fn each_side_gets_a_stream_of_its_own_type() {
    let flow = Flow::new();
    let side = |n| if n < 2 { Side::Left(n) } else { Side::Right(format!("{n}")) };
    let (lefts, rights) = numbers(&flow, 4).map(side).sides();
    let (lefts, rights) = (collect(lefts), collect(rights));
    run(flow);
    assert_eq!(lefts.all(), [0, 1]);
    assert_eq!(rights.all(), ["2", "3"]);
}

#[test]
fn branches_divide_a_stream_and_a_union_merges_them() {
    let flow = Flow::new();
    let [zero, one, two] = numbers(&flow, 9).branch(|&n| n as usize % 3);
    two.discard();
    let results = collect(zero.map(|n| n + 100).union(one));
    assert_eq!(run(flow).acked, 9);
    assert_eq!(results.sorted(), [1, 4, 7, 100, 103, 106]);
}

#[test]
fn a_stream_that_is_used_twice_runs_its_steps_once() {
    let (flow, calls) = (Flow::new(), Log::new());
    let kept = calls.clone();
    let source = numbers(&flow, 3);
    let doubled = collect(source.clone().union(source.clone()));
    let steps = source.inspect(move |&n| kept.push(n));
    let (plain, both) = (collect(steps.clone()), collect(steps.clone().union(steps)));

    assert_eq!(run(flow).acked, 3);
    assert_eq!((calls.all(), plain.all()), (vec![0, 1, 2], vec![0, 1, 2]));
    assert_eq!(doubled.sorted(), [0, 0, 1, 1, 2, 2]);
    assert_eq!(both.sorted(), doubled.sorted());
}

#[test]
fn async_steps_overlap_and_keep_their_order() {
    let flow = Flow::new();
    let slow = numbers(&flow, 10).map_async(|n| async move {
        tokio::time::sleep(ms(1_000 - 10 * n)).await;
        n.to_string()
    });
    let results = collect(slow.concurrency(10).try_map_async(async |text| text.parse::<u64>()));
    assert!(run(flow).elapsed < ms(3_000));
    assert_eq!(results.all(), Vec::from_iter(0..10));
}

#[test]
fn a_stream_can_be_routed_by_any_grouping() {
    #[derive(Clone)]
    struct Evens;

    impl Grouping<u64> for Evens {
        fn choose(&mut self, number: &u64, chosen: &mut Chosen) {
            if number.is_multiple_of(2) {
                chosen.add(0);
            }
        }
    }

    let flow = Flow::new().executors(3);
    let source = flow.source("numbers", Reliable::iter(0..4_u64));
    let copies = collect(source.clone().broadcast());
    let spread = collect(source.clone().repartition(2).map(|n| n + 1).global());
    let evens = collect(source.partition_by(Evens));
    run(flow);
    assert_eq!(copies.sorted(), [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]);
    assert_eq!((spread.sorted(), evens.all()), (vec![1, 2, 3, 4], vec![0, 2]));
}
