//! Timers and expiry in event time. Numbers are those of cases that were run on Flink 2.3.

use storm_local::testkit::BoltHarness;

use super::time::time;
use super::*;

#[tuple]
enum Order {
    Set(i64),
    Cancel(i64),
    OnClock,
    ExpireAt(i64),
}

/// Emits the time of each timer with the watermark that it saw, and whether its key had a value.
#[derive(Clone)]
struct Alarm(fn(i64) -> Option<i64>);

#[bolt]
impl Alarm {
    fn execute(&mut self, order: Order, alarm: &mut State<(), ()>) {
        alarm.set(());
        match order {
            Order::Set(at) => alarm.wake_at(time(at)),
            Order::Cancel(at) => alarm.cancel_timer(time(at)),
            Order::OnClock => alarm.wake_after(secs(60)),
            Order::ExpireAt(at) => alarm.expire_at(time(at)),
        }
    }

    fn timer(
        &mut self,
        at: Timestamp,
        alarm: &mut State<(), ()>,
        out: &mut Out<(i64, i64)>,
        kept: &mut Out<bool>,
        ctx: &Context,
    ) {
        out.emit((if ctx.is_clock_timer() { -1 } else { at.millis() }, ctx.watermark().millis()));
        kept.emit(alarm.get().is_some());
        self.0(at.millis()).into_iter().for_each(|next| alarm.wake_at(time(next)));
    }
}

fn alarm(follows: fn(i64) -> Option<i64>, orders: impl IntoIterator<Item = Order>) -> BoltHarness {
    let mut harness = BoltHarness::of(Alarm(follows)).keyed_input("orders", |_: &Order| ()).start();
    orders.into_iter().for_each(|order| _ = harness.feed(order));
    harness
}

fn fired(harness: &mut BoltHarness) -> Vec<(i64, i64)> {
    harness.emitted("out")
}

#[test]
fn case_27_timers_fire_once_each_and_in_order() {
    use Order::*;
    let mut harness = alarm(|_| None, [Set(7), Set(5), Set(5), Set(6), Cancel(6)]);
    harness.watermark(time(4));
    assert_eq!(fired(&mut harness), []);
    harness.watermark(time(7));
    assert_eq!(fired(&mut harness), [(5, 7), (7, 7)]);
}

/// Flink would wait for the next watermark.
#[test]
fn case_28_a_timer_in_the_past_fires_at_once() {
    let mut harness = alarm(|_| None, []);
    harness.watermark(time(10));
    harness.feed(Order::Set(5));
    assert_eq!(fired(&mut harness), [(5, 10)]);
}

#[test]
fn case_29_a_timer_that_a_timer_sets_keeps_its_place() {
    let mut harness = alarm(|at| (at == 100).then_some(105), [Order::Set(100), Order::Set(110)]);
    harness.watermark(time(200));
    assert_eq!(fired(&mut harness), [(100, 200), (105, 200), (110, 200)]);
}

#[test]
fn case_30_the_end_of_the_input_fires_timers_in_event_time_only() {
    let mut harness = alarm(|at| (at < 70).then_some(at + 10), [Order::Set(50), Order::OnClock]);
    harness.finish().unwrap();
    assert_eq!(fired(&mut harness), [(50, i64::MAX), (60, i64::MAX), (70, i64::MAX)]);
}

#[test]
fn a_timer_knows_which_time_it_goes_by() {
    let mut harness = alarm(|_| None, [Order::OnClock]);
    harness.watermark(time(3));
    harness.advance(secs(61));
    assert_eq!(fired(&mut harness), [(-1, 3)]);
}

#[test]
fn a_value_expires_between_the_timers_around_it_however_far_the_watermark_jumps() {
    use Order::*;
    let mut harness = alarm(|_| None, [Set(10), Set(20), Set(21), ExpireAt(5), ExpireAt(20)]);
    harness.watermark(time(1_000));
    assert_eq!(harness.emitted::<bool>("kept"), [true, true, false]);
}

#[test]
fn a_value_expires_when_the_watermark_reaches_its_time() {
    let mut harness = alarm(|_| None, [Order::ExpireAt(20), Order::Set(10)]);
    harness.watermark(time(15));
    assert_eq!(harness.state("alarm", (), |it: &mut State<(), ()>| it.key_count()), 1);
    harness.watermark(time(20));
    assert_eq!(harness.state("alarm", (), |it: &mut State<(), ()>| it.key_count()), 0);
}

#[test]
fn timers_that_never_stop_setting_others_end_the_run() {
    let error = alarm(|at| Some(at + 60_000), [Order::Set(0)]).finish().unwrap_err();
    assert_mentions(&error.to_string(), &["each of its timers sets another"]);
}

#[test]
fn a_timer_that_no_watermark_could_fire_ends_the_run() {
    let error = error_of(
        Config::default(),
        topology! {
            spout orders = storm_local::Reliable::iter([Order::Set(1)]);
            bolt alarm = Alarm(|_| None);
            orders => alarm by global;
            alarm => _;
            alarm.kept => _;
        },
    );
    assert_mentions(&error, &["`alarm`", "no watermarks reach it"]);
}
