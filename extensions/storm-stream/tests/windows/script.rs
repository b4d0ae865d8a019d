//! Drives one key of a window by a line of text.

use storm_core::Tuple;
use storm_local::testkit::BoltHarness;
use storm_stream::window::WindowsOf;
use storm_stream::{Aggregate, Firing, WindowBolt, Windowed};

use crate::support::{Event, time};

pub fn event(at: i64) -> Event {
    Event { key: 0, at: time(at), id: 0 }
}

pub fn start<A: Aggregate<Event>, W: WindowsOf<Event>>(
    bolt: WindowBolt<u64, Event, A, W>,
) -> BoltHarness {
    BoltHarness::of(bolt).keyed_input("events", |event: &Event| event.key).start()
}

pub fn results<V: Tuple>(bolt: &mut BoltHarness) -> Vec<Windowed<u64, V>> {
    bolt.emitted("out")
}

pub trait Shown: Tuple {
    fn show(self) -> String;
}

impl Shown for Vec<Event> {
    fn show(self) -> String {
        let times: Vec<_> = self.iter().map(|event| event.at.millis().to_string()).collect();
        format!("{{{}}}", times.join(","))
    }
}

impl Shown for u64 {
    fn show(self) -> String {
        format!("={self}")
    }
}

impl<V: Shown> Shown for Firing<V> {
    fn show(self) -> String {
        match self {
            Self::Early(value) => value.show() + "early",
            Self::OnTime(value) => value.show(),
            Self::Late(value) => value.show() + "again",
        }
    }
}

/// In the script, `7` is an event, `W7` a watermark, and `+7` so many milliseconds on the clock.
/// In what comes back, `@` gives the step that caused a result.
pub fn play<A: Aggregate<Event>, W: WindowsOf<Event, Value<A::Output>: Shown>>(
    bolt: WindowBolt<u64, Event, A, W>,
    script: &str,
) -> String {
    let (mut bolt, mut output) = (start(bolt), Vec::new());
    for step in script.split(' ').chain(["end"]) {
        match step.split_at(1) {
            ("W", at) => bolt.watermark(time(at.parse().unwrap())),
            ("+", pause) => bolt.advance(crate::support::ms(pause.parse().unwrap())),
            ("e", _) => _ = bolt.finish().unwrap(),
            _ => _ = bolt.feed(event(step.parse().unwrap())),
        }
        for Windowed { start, end, value, .. } in results::<W::Value<A::Output>>(&mut bolt) {
            output.push(format!("[{},{}){}@{step}", start.millis(), end.millis(), value.show()));
        }
        let late = bolt.emitted::<Event>("late");
        output.extend(late.iter().map(|event| format!("late:{}", event.at.millis())));
    }
    output.join(" ")
}
