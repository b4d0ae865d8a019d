//! Each operator against a batch computation, over random disorder, parallelism, crashes and rescales.

use std::collections::BTreeMap;
use std::time::Duration;

use storm_core::Timed;
use storm_macros::bolt;
use storm_stream::WindowSpec;
use storm_stream::join::Presence;

use super::support::through_crashes_on;
use super::*;

type Pair = (u64, Option<Event>, Option<Event>, i64);

/// Passes its input on, and ends the run if that is behind the watermark.
#[derive(Clone)]
struct OnTime<T>(std::marker::PhantomData<T>);

#[bolt]
impl<T: Timed> OnTime<T> {
    fn execute(&mut self, tuple: T, out: &mut Out<T>, ctx: &Context) -> Result<(), Fault> {
        if tuple.event_time() <= ctx.watermark() {
            return Err(Fault::permanent(format_args!("{tuple:?} is late")));
        }
        out.emit(tuple);
        Ok(())
    }
}

struct Input {
    seed: u64,
    disorder: Duration,
    lefts: Vec<Event>,
    rights: Vec<Event>,
}

fn input(seed: u64) -> Input {
    let (disorder, keys) = (seed * 7 % 25, 1 + seed % 5 * 3);
    let [lefts, rights] = [seed, !seed].map(|seed| events(seed, 100, keys, disorder));
    Input { seed, disorder: ms(disorder), lefts, rights }
}

/// The results of a join, some of whose calls fail and are undone. Its `late` ends the run.
macro_rules! joined {
    ($input:expr, $join:expr $(, $late:ident)?) => {{
        let (input, all, never) = (&$input, Gather::new(), Gather::<Side<Event, Event>>::new());
        let simulator = Simulator::new(input.seed).fail("join", (input.seed % 2) as f64 * 0.01);
        through_crashes_on(simulator, input.seed, |tasks| topology! {
            spout lefts(executors = 2, disorder = input.disorder) = replay(input.lefts.clone());
            spout rights(disorder = input.disorder) = replay(input.rights.clone());
            bolt join(executors = tasks) = $join;
            bolt on_time = OnTime(std::marker::PhantomData);
            bolt all = all.clone();
            lefts => join.left by fields(key);
            rights => join.right by fields(key);
            join => on_time by shuffle;
            on_time => all by global;
            $(bolt $late = never.clone(); join.$late => $late by global;)?
        });
        assert!(never.calls.is_empty(), "seed {}", input.seed);
        all.result.take()
    }};
}

fn pairs<A: Into<Option<Event>>, B: Into<Option<Event>>>(all: Vec<Joined<u64, A, B>>) -> Vec<Pair> {
    sorted(
        all.into_iter()
            .map(|it| (it.key, it.left.into(), it.right.into(), it.at.millis()))
            .collect(),
    )
}

/// A full join, by nested loops.
fn batch(lefts: &[Event], rights: &[Event], meet: impl Fn(i64) -> bool) -> Vec<Pair> {
    let meet = |l: &Event, r: &Event| l.key == r.key && meet(r.at.millis() - l.at.millis());
    let mut all = Vec::new();
    for &l in lefts {
        let partners = rights.iter().filter(|r| meet(&l, r));
        all.extend(partners.map(|&r| (l.key, Some(l), Some(r), l.at.max(r.at).millis())));
        if !rights.iter().any(|r| meet(&l, r)) {
            all.push((l.key, Some(l), None, l.at.millis()));
        }
    }
    let alone = rights.iter().filter(|r| !lefts.iter().any(|l| meet(l, r)));
    all.extend(alone.map(|&r| (r.key, None, Some(r), r.at.millis())));
    all
}

/// What one kind of join keeps of a full one.
fn of_kind<A: Presence, B: Presence>(_: Join<A, B>, mut all: Vec<Pair>) -> Vec<Pair> {
    all.retain(|it| (A::IS_OPTIONAL || it.1.is_some()) && (B::IS_OPTIONAL || it.2.is_some()));
    sorted(all)
}

macro_rules! each_kind {
    ($input:expr, $full:expr, $method:ident($argument:expr)) => {
        each_kind!($input, $full, $method($argument), 0 inner 1 left 2 right 3 full)
    };
    ($input:expr, $full:expr, $method:ident($argument:expr), $($turn:literal $kind:ident)*) => {$(
        if $input.seed / 2 % 4 == $turn {
            let results = pairs(joined!($input, Join::$kind().$method($argument), late));
            assert_eq!(results, of_kind(Join::$kind(), $full), "seed {}", $input.seed);
        }
    )*};
}

#[test]
fn interval_joins() {
    for input in (0..24).map(input) {
        let mut dice = fastrand::Rng::with_seed(input.seed);
        let least = dice.i64(-25..15);
        let most = least + dice.i64(0..25);
        let full = batch(&input.lefts, &input.rights, |gap| (least..=most).contains(&gap));
        each_kind!(input, full.clone(), interval(offset(least)..=offset(most)));
    }
}

#[test]
fn unbounded_joins() {
    for input in (2..5).map(input) {
        let expected = of_kind(Join::inner(), batch(&input.lefts, &input.rights, |_| true));
        assert_eq!(
            pairs(joined!(input, Join::inner().unbounded())),
            expected,
            "seed {}",
            input.seed
        );
    }
}

/// By key, start and end.
type Groups = BTreeMap<(u64, i64, i64), (Vec<Event>, Vec<Event>)>;

/// Sliding windows, which may tumble or have gaps, and sessions.
fn windows(input: &Input) -> (WindowSpec<storm_stream::window::Merging>, Groups) {
    let mut dice = fastrand::Rng::with_seed(input.seed);
    let (size, is_session) = (dice.i64(1..30), input.seed.is_multiple_of(3));
    let slide = if input.seed % 3 == 1 { size } else { dice.i64(4..20) };
    let spans = |event: &Event| -> Vec<(i64, i64)> {
        let at = event.at.millis();
        if !is_session {
            let starts = (at - size + 1..=at).filter(|start| start % slide == 0);
            return starts.map(|start| (start, start + size)).collect();
        }
        let peers = input.lefts.iter().chain(&input.rights).filter(|it| it.key == event.key);
        let times = sorted(peers.map(|it| it.at.millis()).collect());
        let session = times.chunk_by(|a, b| b - a <= size).find(|it| it.contains(&at)).unwrap();
        vec![(session[0], session[session.len() - 1] + size)]
    };
    let mut groups = Groups::new();
    for (is_left, side) in [(true, &input.lefts), (false, &input.rights)] {
        for event in sorted(side.clone()) {
            for (start, end) in spans(&event) {
                let group = groups.entry((event.key, start, end)).or_default();
                if is_left { group.0.push(event) } else { group.1.push(event) }
            }
        }
    }
    let [size, slide] = [size, slide].map(|it| ms(it as u64));
    (if is_session { Window::session(size) } else { Window::sliding(size, slide) }, groups)
}

#[test]
fn window_joins() {
    for input in (0..24).map(input) {
        let (window, groups) = windows(&input);
        let full = groups.iter().flat_map(|(&(key, _, end), (lefts, rights))| {
            batch(lefts, rights, |_| true).into_iter().map(move |it| (key, it.1, it.2, end - 1))
        });
        each_kind!(input, full.clone().collect(), window(window.clone()));
    }
}

#[test]
fn co_groups() {
    for input in (0..6).map(input) {
        let (window, groups) = windows(&input);
        let results = joined!(input, Join::co_group(window.clone()), late).into_iter();
        let results = results.map(|it| ((it.key, it.start.millis(), it.end.millis()), it.value));
        assert_eq!(sorted(results.collect()), Vec::from_iter(groups), "seed {}", input.seed);
    }
}

#[test]
fn deduplication() {
    for Input { seed, disorder, lefts, .. } in (0..12).map(input) {
        let span = [ms(0), ms(3), ms(25), Duration::MAX][seed as usize % 4];
        let mut expected = sorted(lefts.clone());
        expected.dedup_by(|next, kept| next.key == kept.key && next.at <= kept.at + span);
        let (timed, ever) = (Gather::new(), Gather::<Event>::new());
        through_crashes_on(Simulator::new(seed).fail("dedup", 0.01), seed, |tasks| {
            topology! {
                spout events(executors = 3, disorder = disorder) = replay(lefts.clone());
                bolt dedup(executors = tasks) = Dedup::within(span);
                bolt first(executors = tasks) = Dedup::forever();
                bolt on_time = OnTime(std::marker::PhantomData);
                bolt timed = timed.clone();
                bolt ever = ever.clone();
                events => dedup by fields(key);
                events => first by fields(key);
                dedup => on_time by shuffle;
                dedup.late => on_time by shuffle;
                on_time => timed by global;
                first => ever by global;
            }
        });
        assert_eq!(timed.result.sorted(), expected, "seed {seed}");
        expected.dedup_by_key(|it| it.key);
        let keys = |events: Vec<Event>| Vec::from_iter(events.iter().map(|it| it.key));
        assert_eq!(keys(ever.result.sorted()), keys(expected), "seed {seed}");
    }
}
