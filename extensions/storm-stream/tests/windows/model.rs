//! What each kind of window must give, worked out from all the events at once.

use std::collections::BTreeMap;

use crate::support::Event;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Sliding { size: i64, slide: i64, offset: i64 },
    Session { gap: i64 },
    Count { size: usize, slide: usize },
}

/// A key, a start and an end.
pub type Bounds = (u64, i64, i64);

/// The starts of the windows that have this time.
pub fn starts(at: i64, size: i64, slide: i64, offset: i64) -> impl Iterator<Item = i64> {
    (at - size + 1..=at).filter(move |start| (start - offset) % slide == 0)
}

/// Ties in time go by the tuples' encodings.
pub fn in_order(events: &mut [Event]) {
    events.sort_by_cached_key(|event| {
        let mut bytes = Vec::new();
        storm_core::codec::encode(event, &mut bytes).unwrap();
        (event.at, bytes)
    });
}

pub fn windows(kind: Kind, events: &[Event]) -> Vec<(Bounds, Vec<Event>)> {
    let (mut by_key, mut all) = (BTreeMap::<u64, Vec<Event>>::new(), Vec::new());
    events.iter().for_each(|&event| by_key.entry(event.key).or_default().push(event));
    for (key, mut events) in by_key {
        in_order(&mut events);
        let spanned = |run: &[Event], past| {
            ((key, run[0].at.millis(), run[run.len() - 1].at.millis() + past), run.to_vec())
        };
        match kind {
            Kind::Sliding { size, slide, offset } => {
                let mut windows = BTreeMap::<Bounds, Vec<Event>>::new();
                for event in events {
                    for start in starts(event.at.millis(), size, slide, offset) {
                        windows.entry((key, start, start + size)).or_default().push(event);
                    }
                }
                all.extend(windows);
            }
            Kind::Session { gap } => {
                let runs = events.chunk_by(|a, b| b.at.millis() - a.at.millis() <= gap);
                all.extend(runs.map(|run| spanned(run, gap)));
            }
            Kind::Count { size, slide } => {
                let ends = (slide..events.len() + slide).step_by(slide);
                let runs = ends
                    .filter_map(|end| events.get(end.saturating_sub(size)..end.min(events.len())));
                all.extend(runs.filter(|run| !run.is_empty()).map(|run| spanned(run, 1)));
            }
        }
    }
    all
}
