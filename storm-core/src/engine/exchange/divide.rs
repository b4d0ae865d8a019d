//! Chooses lanes for staged tuples, and splits their runs' shares to match.

use std::slice::from_ref;

use super::bundle::Neighbours;
use super::channel::Channel;
use crate::engine::lineage::sizes::{Sizes, WIDTH};
use crate::engine::lineage::span::{Roots, Span, Spans};
use crate::engine::{Outbox, Shares};
use crate::grouping::Chosen;

pub const NOWHERE: usize = usize::MAX;

/// What dividing needs besides tuples.
pub struct Ledgering<'a> {
    pub shares: &'a mut Shares,
    pub outbox: &'a mut Outbox,
}

/// The lanes chosen for some tuples.
///
/// Choosing and moving are separate passes. In one, each store would wait for its key's hash.
#[derive(Default)]
pub struct Choices {
    /// One lane per tuple, or [`NOWHERE`].
    pub firsts: Vec<usize>,
    /// Further lanes, each after the index of its tuple.
    pub extras: Vec<(usize, usize)>,
}

impl Choices {
    #[inline]
    pub fn fill<I>(&mut self, items: &[I], mut choose: impl FnMut(&I, &mut Chosen)) {
        self.begin(items.len());
        let (firsts, mut at) = (&mut self.firsts[..items.len()], 0);
        while at < items.len() {
            let mut chosen = Chosen { first: None, tuple: at, extras: &mut self.extras };
            choose(&items[at], &mut chosen);
            firsts[at] = chosen.first.unwrap_or(NOWHERE);
            at += 1;
        }
    }

    fn begin(&mut self, tuples: usize) {
        self.firsts.resize(tuples, NOWHERE);
        self.extras.clear();
    }
}

/// Bit `n` says that a lane whose position is `n` modulo 64 may have been given a tuple. Looking at
/// every lane instead would take branches as unpredictable as the keys.
type Touched = u64;

/// Room to count tuples by lane. It is all zeros between uses.
pub struct Tallies {
    counts: Vec<usize>,
    rows: Vec<Sizes>,
}

impl Tallies {
    pub fn new(lanes: usize) -> Self {
        Self { counts: vec![0; lanes], rows: vec![Sizes::default(); lanes + 1] }
    }
}

/// Covers the tuples that were scattered to each lane.
pub fn scatter_runs(
    staged: &Spans,
    choices: &Choices,
    lanes: &mut [Channel],
    tallies: &mut Tallies,
    ledgering: Ledgering<'_>,
) {
    let (firsts, extras) = (&choices.firsts[..], &choices.extras[..]);
    let mut divider = Divider { chosen: firsts.len(), firsts, extras, lanes, tallies, ledgering };
    if !extras.is_empty() {
        return divider.one_by_one(&staged.list);
    }
    let mut runs = &staged.list[..];
    while let Some(run) = runs.first() {
        if let Some(neighbours) = Neighbours::among(runs) {
            divider.together(&neighbours);
            runs = &runs[neighbours.runs.len()..];
        } else {
            divider.alone(run);
            runs = &runs[1..];
        }
    }
}

struct Divider<'a, 'b> {
    /// How many tuples there are, and the choices for those that have yet to be covered.
    chosen: usize,
    firsts: &'a [usize],
    extras: &'a [(usize, usize)],
    lanes: &'a mut [Channel],
    tallies: &'a mut Tallies,
    ledgering: Ledgering<'b>,
}

impl Divider<'_, '_> {
    fn together(&mut self, neighbours: &Neighbours<'_>) {
        if neighbours.are_worth_bundling(self.lanes.len()) {
            let Self { firsts, lanes, tallies, ledgering, .. } = self;
            neighbours.scatter(firsts, lanes, &mut tallies.rows, ledgering);
        } else {
            self.one_by_one(neighbours.runs);
        }
    }

    /// A run with no neighbours. If it is a long series, its parts may still be bundled.
    fn alone(&mut self, run: &Span) {
        if !run.is_series {
            return self.one_by_one(from_ref(run));
        }
        let mut rest = run.clone();
        while rest.len() > 0 {
            let front = rest.split_front(rest.len().min(WIDTH), self.ledgering.shares);
            self.together(&Neighbours::among(from_ref(&front)).expect("it is short"));
        }
    }

    fn one_by_one(&mut self, runs: &[Span]) {
        let Self { chosen, firsts, extras, lanes, tallies: Tallies { counts, .. }, ledgering } =
            self;
        for run in runs {
            run.for_each_plain(|roots, share, len| {
                if len == 1 && extras.is_empty() {
                    return match lanes.get_mut(*firsts.split_off_first().expect("chosen for")) {
                        Some(lane) => lane.runs.cover(roots, share, 1),
                        None => ledgering.outbox.ack(roots, share),
                    };
                }
                let mut touched = 0;
                let mut count = |lane: usize| {
                    counts.get_mut(lane).into_iter().for_each(|count| *count += 1);
                    touched |= 1 << (lane % Touched::BITS as usize);
                };
                firsts.split_off(..len).expect("chosen for").iter().copied().for_each(&mut count);
                while let [(of, lane), rest @ ..] = *extras
                    && *of < *chosen - firsts.len()
                {
                    count(*lane);
                    *extras = rest;
                }
                split_share(roots, share, touched, lanes, counts, ledgering);
            });
        }
    }
}

/// Divides a run's share among the lanes that were given its tuples.
#[inline(always)]
fn split_share(
    roots: &Roots,
    mut share: u64,
    mut touched: Touched,
    lanes: &mut [Channel],
    counts: &mut [usize],
    ledgering: &mut Ledgering<'_>,
) {
    let mut last = NOWHERE;
    while touched != 0 {
        let mut position = touched.trailing_zeros() as usize;
        touched &= touched - 1;
        while let Some((lane, count)) = lanes.get_mut(position).zip(counts.get_mut(position)) {
            if *count > 0 {
                let part = ledgering.shares.draw();
                lane.runs.cover(roots, part, std::mem::take(count));
                (share, last) = (share ^ part, position);
            }
            position += Touched::BITS as usize;
        }
    }
    match lanes.get_mut(last).and_then(|lane| lane.runs.list.last_mut()) {
        Some(run) => run.share ^= share,
        None => ledgering.outbox.ack(roots, share),
    }
}
