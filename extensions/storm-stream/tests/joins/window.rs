use super::*;

#[test]
fn case_35_a_window_joins_when_it_closes() {
    let mut join = harness!(Join::inner().window::<(), L, R, _, _>(Window::tumbling(ms(10))));
    play(&mut join, "L1 L2 R3 R12 L25 W8");
    assert_eq!(results::<L, R>(&mut join), "");
    play(&mut join, "W9 R4");
    assert_eq!(results::<L, R>(&mut join), "1,3@9 2,3@9");
    assert_eq!(late(&mut join), [Side::Right(R(time(4)))]);
    join.finish().unwrap();
    assert_eq!(results::<L, R>(&mut join), "");
}

#[test]
fn either_side_extends_a_session() {
    let mut join = harness!(Join::left().window::<(), L, R, _, _>(Window::session(ms(10))));
    play(&mut join, "L0 L18 R9 L50 R70 W100");
    assert_eq!(results::<L, Option<R>>(&mut join), "0,9@27 18,9@27 50,-@59");
}

#[test]
fn a_window_by_the_clock_takes_any_times_and_the_end_closes_it() {
    let window = Window::session(ms(60_000)).by_clock();
    let mut join = harness!(Join::right().window::<(), L, R, _, _>(window));
    let sides = |join: &mut BoltHarness| {
        let results = join.emitted::<Joined<(), Option<L>, R>>("out");
        Vec::from_iter(results.into_iter().map(|it| (it.left, it.right)))
    };
    play(&mut join, "L1 R900000");
    join.advance(ms(61_000));
    assert_eq!(sides(&mut join), [(Some(L(time(1))), R(time(900_000)))]);
    play(&mut join, "R2");
    join.finish().unwrap();
    assert_eq!(sides(&mut join), [(None, R(time(2)))]);
}

#[test]
fn a_co_group_has_each_side_in_order_of_time() {
    let mut join = harness!(Join::co_group::<(), L, R, _, _>(Window::tumbling(ms(10))));
    play(&mut join, "L2 R3 L1 R12 W19");
    let group =
        |start, value| Windowed { key: (), start: time(start), end: time(start + 10), value };
    let first = group(0, (vec![L(time(1)), L(time(2))], vec![R(time(3))]));
    let groups = join.emitted::<Windowed<(), (Vec<L>, Vec<R>)>>("out");
    assert_eq!(groups, [first, group(10, (vec![], vec![R(time(12))]))]);
}
