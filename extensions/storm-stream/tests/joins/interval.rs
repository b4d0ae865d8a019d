use std::ops::Bound::Excluded;
use std::time::Duration;

use storm_stream::join::{Optional, Required};

use super::*;

fn inner(least: i64, most: i64) -> BoltHarness {
    harness!(Join::inner().interval::<(), L, R>(offset(least)..=offset(most)))
}

fn held(harness: &mut BoltHarness) -> [usize; 2] {
    type Held<T> = MapState<(), (Timestamp, u64), (T, bool)>;
    [
        harness.state("lefts", (), |it: &mut Held<L>| it.len() + it.key_count()),
        harness.state("rights", (), |it: &mut Held<R>| it.len() + it.key_count()),
    ]
    .map(|entries| entries.checked_sub(1).inspect(|&tuples| assert!(tuples > 0)).unwrap_or(0))
}

#[test]
fn case_31_pairs_come_at_once_with_the_later_time() {
    let mut join = inner(-1, 2);
    play(&mut join, "L10 R8 R9 R10 R12 R13");
    assert_eq!(results::<L, R>(&mut join), "10,9@10 10,10@10 10,12@12");
}

#[test]
fn case_32_bounds_may_be_open() {
    let open = (Excluded(offset(-1)), Excluded(offset(2)));
    let mut join = harness!(Join::inner().interval::<(), L, R>(open));
    play(&mut join, "L10 R9 R10 R11 R12");
    assert_eq!(results::<L, R>(&mut join), "10,10@10 10,11@11");
}

/// Flink takes R12, although the watermark promised nothing more at 12. Its result is then late downstream.
#[test]
fn case_33_a_tuple_at_or_behind_the_watermark_is_late_though_its_partner_is_held() {
    let mut join = inner(-5, 5);
    play(&mut join, "L10 W12 R11 R12 R13");
    assert_eq!(results::<L, R>(&mut join), "10,13@13");
    assert_eq!(late(&mut join), [Side::Right(R(time(11))), Side::Right(R(time(12)))]);
}

/// In Flink the second R15 is not late, and so misses its partner without a word.
#[test]
fn case_34_a_tuple_whose_partner_has_gone_is_late() {
    let mut join = inner(0, 5);
    play(&mut join, "L10 W14 R15 W15 R15");
    assert_eq!(results::<L, R>(&mut join), "10,15@15");
    assert_eq!(late(&mut join), [Side::Right(R(time(15)))]);
}

#[test]
fn bounds_between_milliseconds_are_exact() {
    let micros = Duration::from_micros;
    let interval = Offset::before(micros(1_500))..Offset::after(micros(1_001));
    let mut join = harness!(Join::inner().interval::<(), L, R>(interval));
    play(&mut join, "R8 R9 R11 R12 L10");
    assert_eq!(results::<L, R>(&mut join), "10,9@10 10,11@11");
}

#[test]
fn a_tuple_is_unmatched_and_gone_once_the_watermark_has_passed_its_last_partner() {
    let mut join = harness!(Join::full().interval::<(), L, R>(offset(-2)..=offset(5)));
    let results = results::<Option<L>, Option<R>>;
    play(&mut join, "L30 L10 L10 R20 R31 W14");
    assert_eq!((results(&mut join), held(&mut join)), ("30,31@31".into(), [3, 2]));
    play(&mut join, "W15");
    assert_eq!((results(&mut join), held(&mut join)), ("10,-@10 10,-@10".into(), [1, 2]));
    play(&mut join, "W22");
    assert_eq!((results(&mut join), held(&mut join)), ("-,20@20".into(), [1, 1]));
    play(&mut join, "W35");
    assert_eq!((results(&mut join), held(&mut join)), (String::new(), [0, 0]));
    play(&mut join, "L40");
    join.finish().unwrap();
    assert_eq!(results(&mut join), "40,-@40");
}

#[test]
fn times_at_the_ends_of_their_range_do_not_overflow() {
    let mut join = harness!(Join::full().interval::<(), L, R>(offset(-5)..=offset(5)));
    let (least, most) = (i64::MIN + 1, i64::MAX - 1);
    play(&mut join, &format!("L{least} R{most}"));
    join.finish().unwrap();
    assert_eq!(
        results::<Option<L>, Option<R>>(&mut join),
        format!("{least},-@{least} -,{most}@{most}")
    );
}

#[test]
fn what_cannot_work_is_refused() {
    use storm_stream::join::IntervalJoin;
    let error = |join: IntervalJoin<u64, Event, Event, Required, Optional>| {
        let topology = topology! {
            spout a(disorder = ms(0)) = replay([event(0, 0, 0)]);
            spout b(disorder = ms(0)) = replay([event(0, 0, 0)]);
            bolt pairs = join;
            a => pairs.left by fields(key);
            b => pairs.right by fields(key);
            pairs => _;
            pairs.late => _;
        };
        error_of(Config::default(), topology)
    };
    assert_mentions(
        error(Join::left().interval(offset(1)..offset(1))),
        &["pairs", "no millisecond"],
    );
    assert_mentions(error(Join::left().interval(offset(1)..)), &["pairs", "give both bounds"]);

    let topology = topology! {
        spout timed(disorder = ms(0)) = replay([event(0, 0, 0)]);
        spout untimed = replay([event(0, 0, 0)]);
        bolt pairs = Join::inner().interval(offset(0)..=offset(1));
        bolt windows = Join::inner().window(Window::tumbling(ms(10)));
        bolt unique = Dedup::within(ms(10));
        timed => pairs.left by fields(key);
        untimed => pairs.right by fields(key);
        timed => windows.left by fields(key);
        untimed => windows.right by fields(key);
        untimed => unique by fields(key);
        pairs => _; pairs.late => _;
        windows => _; windows.late => _;
        unique => _; unique.late => _;
    };
    let error = Simulator::new(0).start(Config::default(), topology).err().unwrap();
    assert_mentions(error, &["`pairs`", "`windows`", "`unique`", "`untimed`", "disorder"]);
}

#[test]
fn the_builder_finds_the_sides_by_type_or_by_name() {
    use storm_core::TopologyBuilder;
    use storm_core::topology::Options;
    use storm_grouping::Global;

    let (mut builder, all) = (TopologyBuilder::new(), Gather::<Joined<(), L, R>>::new());
    let timed = Options::default().disorder(ms(0));
    let lefts = builder.spout("lefts", timed.clone(), replay([L(time(1))]));
    let rights = builder.spout("rights", timed, replay([R(time(2))]));
    let join = Join::inner().interval::<(), L, R>(offset(0)..=offset(1));
    let join = builder.bolt("join", Options::default(), join);
    let sink = builder.bolt("all", Options::default(), all.clone());
    builder.connect(lefts.output().to(&join), Global);
    builder.connect(rights.output().to_input(&join, |inputs| inputs.right()), Global);
    builder.connect(join.output().to(&sink), Global);
    builder.discard(join.stream(|streams| &streams.late));
    Simulator::new(0).start(Config::default(), builder.build()).unwrap().wait().unwrap();
    assert_eq!(
        all.result.all(),
        [Joined { key: (), left: L(time(1)), right: R(time(2)), at: time(2) }]
    );
}
