use storm_stream::DedupByArrival;

use super::*;

fn within(span: u64) -> BoltHarness {
    let dedup = Dedup::within::<u64, Event>(ms(span));
    BoltHarness::of(dedup).keyed_input("events", |it: &Event| it.key).start()
}

fn by_arrival(dedup: DedupByArrival<u64, Event>) -> BoltHarness {
    BoltHarness::of(dedup).keyed_input("events", |it: &Event| it.key).start()
}

fn ids(harness: &mut BoltHarness, stream: &str) -> Vec<u64> {
    harness.emitted::<Event>(stream).iter().map(|it| it.id).collect()
}

#[test]
fn what_is_kept_goes_by_time_and_content_and_not_by_arrival() {
    let mut input = [(0, 1), (0, 2), (10, 3), (11, 4), (15, 5), (22, 6)];
    for seed in 0..20 {
        fastrand::Rng::with_seed(seed).shuffle(&mut input);
        let mut dedup = within(10);
        input.iter().for_each(|&(at, id)| _ = dedup.feed(event(7, at, id)));
        assert!(ids(&mut dedup, "out").is_empty());
        dedup.watermark(time(seed as i64));
        dedup.finish().unwrap();
        assert_eq!(ids(&mut dedup, "out"), [1, 4, 6], "{input:?}");
    }
}

#[test]
fn a_key_is_forgotten_after_its_span_and_its_repeats_are_then_late() {
    let mut dedup = within(10);
    let keys = |dedup: &mut BoltHarness| {
        dedup.state("kept", 7, |it: &mut State<u64, Timestamp>| it.key_count())
            + dedup.state("waiting", 7, |it: &mut MapState<u64, Timestamp, Event>| it.key_count())
    };
    dedup.feed(event(7, 5, 1));
    dedup.watermark(time(14));
    dedup.feed(event(7, 5, 2));
    dedup.feed(event(7, 4, 3));
    assert_eq!(keys(&mut dedup), 1);
    dedup.watermark(time(15));
    dedup.feed(event(7, 5, 4));
    assert_eq!(keys(&mut dedup), 0);
    assert_eq!([ids(&mut dedup, "out"), ids(&mut dedup, "late")], [vec![1], vec![3, 4]]);
}

#[test]
fn by_the_clock_a_duplicate_does_not_prolong_the_span() {
    let mut dedup = by_arrival(Dedup::within_clock(ms(10_000)));
    for id in 0..4 {
        dedup.feed(event(7, 0, id));
        dedup.advance(ms(6_000));
    }
    assert_eq!(ids(&mut dedup, "out"), [0, 2]);
    assert_eq!(dedup.state("seen", 7, |it: &mut State<u64, ()>| it.key_count()), 0);
}

#[test]
fn for_ever_means_any_time() {
    let mut dedup = by_arrival(Dedup::forever());
    for (key, id) in [(7, 0), (8, 1), (7, 2)] {
        dedup.feed(event(key, 0, id));
        dedup.advance(ms(60_000));
    }
    assert_eq!(ids(&mut dedup, "out"), [0, 1]);
}

#[test]
fn duplicates_are_counted() {
    let topology = topology! {
        spout events(disorder = ms(5)) = replay([3, 1, 1, 9].map(|at| event(7, at, 0)));
        bolt timed = Dedup::within(ms(2));
        bolt ever = Dedup::forever();
        events => timed by fields(key);
        events => ever by fields(key);
        timed => _;
        timed.late => _;
        ever => _;
    };
    let simulation = Simulator::new(0).start(Config::default(), topology).unwrap();
    simulation.wait().unwrap();
    let counted = |name| simulation.metrics()[name].tasks[0].total.counters["duplicates"];
    assert_eq!(["timed", "ever"].map(counted), [2, 3]);
}
