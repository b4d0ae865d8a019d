//! Chooses lanes for staged tuples, and splits their runs' shares to match.

use super::lane::Lane;
use super::runs::{Roots, Runs};
use super::{Outbox, Shares, bundle};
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

/// Covers the tuples that were scattered to each lane. `counts` is all zeros, before and after.
pub fn scatter_runs(
    staged: &Runs,
    choices: &Choices,
    lanes: &mut [Lane],
    counts: &mut [usize],
    mut ledgering: Ledgering<'_>,
) {
    let (mut runs, mut firsts, mut extras) =
        (&staged.list[..], &choices.firsts[..], &choices.extras[..]);
    let may_bundle = extras.is_empty() && lanes.len() <= bundle::WIDTH;
    while let Some(run) = runs.first() {
        if may_bundle && let Some(bundled) = bundle::take_from(&mut runs) {
            bundle::scatter(bundled, &mut firsts, lanes, &mut ledgering);
            continue;
        }
        runs = &runs[1..];
        run.for_each_plain(|roots, share, len| {
            let mut touched = 0;
            let mut count = |lane: usize| {
                counts.get_mut(lane).into_iter().for_each(|count| *count += 1);
                touched |= 1 << (lane % Touched::BITS as usize);
            };
            firsts.split_off(..len).expect("chosen for").iter().copied().for_each(&mut count);
            while let [(of, lane), rest @ ..] = extras
                && *of < choices.firsts.len() - firsts.len()
            {
                count(*lane);
                extras = rest;
            }
            split_share(roots, share, touched, lanes, counts, &mut ledgering);
        });
    }
}

/// Divides a run's share among the lanes that were given its tuples.
#[inline(always)]
fn split_share(
    roots: &Roots,
    mut share: u64,
    mut touched: Touched,
    lanes: &mut [Lane],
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
