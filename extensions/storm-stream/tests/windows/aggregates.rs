//! The edges of the aggregates: overflow, floats, and closures that panic.

use storm_stream::{Window, Windowed};
use test_support::assert_mentions;

use crate::script::{event, results, start};
use crate::support::{Event, ms, time};

fn numbered(id: usize) -> Event {
    Event { id: id as u64, ..event(0) }
}

#[test]
fn a_sum_may_pass_its_types_limit_on_the_way_but_not_end_there() {
    let summing = |numbers: &'static [i8]| {
        let mut bolt =
            start(Window::tumbling(ms(10)).sum(move |it: &Event| numbers[it.id as usize]));
        (0..numbers.len()).for_each(|id| _ = bolt.feed(numbered(id)));
        bolt.finish().map(|_| results::<i8>(&mut bolt)[0].value)
    };
    assert_eq!(summing(&[100, 100, -90]).unwrap(), 110);
    assert_mentions(
        summing(&[100, 100]).unwrap_err(),
        &["`bolt`", "does not fit in `i8`", "wider"],
    );
}

#[test]
fn floats_are_summed_exactly_and_rounded_once() {
    let cases: [(&[f64], f64); 5] = [
        (&[0.1; 10], 1.0),
        (&[1e100, 1.0, -1e100], 1.0),
        (&[1e16, 1.0, 1e-16], 1e16 + 2.0),
        (&[1.0, f64::INFINITY, 2.0], f64::INFINITY),
        (&[f64::INFINITY, 1.0, f64::NEG_INFINITY], f64::NAN),
    ];
    for (numbers, sum) in cases {
        let mut bolt =
            start(Window::tumbling(ms(10)).sum(move |it: &Event| numbers[it.id as usize]));
        (0..numbers.len()).for_each(|id| _ = bolt.feed(numbered(id)));
        bolt.finish().unwrap();
        assert_eq!(results::<f64>(&mut bolt)[0].value.to_string(), sum.to_string());
    }
}

#[test]
fn a_nan_ranks_last() {
    let mut bolt =
        start(Window::tumbling(ms(10)).top(3, |it: &Event| [f64::NAN, 1.0, 2.0][it.id as usize]));
    (0..3).for_each(|id| _ = bolt.feed(numbered(id)));
    bolt.finish().unwrap();
    assert_eq!(results::<Vec<Event>>(&mut bolt)[0].value, [2, 1, 0].map(numbered));
}

#[test]
fn a_set_has_every_tuple_that_ties_whatever_their_order() {
    let key = |it: &Event| [f64::NAN, 2.0, 1.0, 3.0, 1.0, 3.0][it.id as usize % 6];
    let window = || Window::sliding(ms(20), ms(10));
    let (mut least, mut greatest) =
        (start(window().min_set_by_key(key)), start(window().max_set_by_key(key)));
    // Two panes, the later first.
    let events = (0..600).map(|id| Event { id, ..event(id as i64 / 30) });
    for event in events.clone().rev() {
        _ = (least.feed(event), greatest.feed(event));
    }
    least.finish().unwrap();
    greatest.finish().unwrap();
    for (bolt, extreme) in [(&mut least, 1.0), (&mut greatest, 3.0)] {
        let mut ties = results::<Vec<Event>>(bolt).remove(1).value;
        assert!(ties.is_sorted_by_key(|it| it.at));
        ties.sort_by_key(|it| it.id);
        assert_eq!(ties, Vec::from_iter(events.clone().filter(|it| key(it) == extreme)));
    }
}

#[test]
fn a_fold_that_panics_halfway_is_undone_however_large_it_is() {
    let is_poison = |id: u64| id % 97 == 5;
    let mut bolt =
        start(Window::tumbling(ms(10)).fold(Vec::new(), move |ids: &mut Vec<u64>, it: Event| {
            ids.push(it.id);
            if is_poison(it.id) {
                std::panic::resume_unwind(Box::new("poison"));
            }
        }));
    (0..600).for_each(|id| _ = bolt.feed(numbered(id)));
    bolt.advance(ms(120_000));
    bolt.finish().unwrap();
    assert_eq!(bolt.dead_letters::<Event>().len(), 7);
    assert_eq!(
        results::<Vec<u64>>(&mut bolt)[0].value,
        Vec::from_iter((0..600).filter(|&id| !is_poison(id)))
    );
}

#[test]
fn a_result_has_four_fields_in_json() {
    let result =
        Windowed { key: "c1".to_owned(), start: time(0), end: time(300_000), value: 7_u64 };
    let text =
        r#"{"key":"c1","start":"1970-01-01T00:00:00Z","end":"1970-01-01T00:05:00Z","value":7}"#;
    assert_eq!(serde_json::to_string(&result).unwrap(), text);
}
